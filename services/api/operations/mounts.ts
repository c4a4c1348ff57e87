/** What a mount's process asks of the box, besides listings and bytes. */
import { z } from 'zod';
import { ACTIONS } from '../../core/trust/scope.ts';
import { operation } from '../operation.ts';
import * as field from '../fields.ts';

const { count, id: mount_id } = field;
const strings = z.array(z.string());

const state = {
  mount_id: z.string(),
  tree: z.string(),
  branch: z.string(),
  signature: z.string().describe('Of all the rest but room_bytes'),
  revision: z.string().describe('Changes when somebody else changes its files'),
  expired: z.boolean(),
  paused: z.boolean(),
  grants: z.array(z.object({ path: z.string(), actions: z.array(z.enum(ACTIONS)) })),
  frozen: strings,
  frozen_folders: strings.describe('Those of them beneath which all is frozen too'),
  pending: z.string().describe('The text of /.nas/pending'),
  settle: count.describe('Rises when the box waits for its writes'),
  room_bytes: count,
  quota_bytes: count,
};

export const mountOperations = {
  'mounts/open': operation({
    summary: 'Bind a mount to a branch',
    writes: true,
    input: { branch: field.branch },
    output: state,
    async run(call, input) {
      const { box, lease } = call;
      const { branch } = await call.reader(input.branch);
      return box.mountStates.of(lease, box.mounts.open(lease, branch?.id ?? null));
    },
  }),

  'mounts/poll': operation({
    summary: "Give a mount's state, once it differs from the signature, or after 10 seconds",
    input: { mount_id, signature: z.string().max(100).optional() },
    output: state,
    run: ({ box, lease }, input) => box.mountStates.poll(lease, input.mount_id, input.signature),
  }),

  'mounts/report': operation({
    summary: 'Tell the box what a mount refused by itself, and what it has delivered',
    input: {
      mount_id,
      refused: z
        .array(z.object({ path: field.path, action: z.enum(ACTIONS) }))
        .max(200)
        .default([]),
      settled: count.optional(),
      commit: z.boolean().optional().describe('A program has called fsync'),
      wanted_bytes: count.optional(),
    },
    output: { room_bytes: count },
    async run({ box, lease }, input) {
      return { room_bytes: await box.mountReports.take(lease, input.mount_id, input) };
    },
  }),

  'mounts/close': operation({
    summary: 'End a mount',
    writes: true,
    input: { mount_id },
    output: {},
    run({ box, lease }, input) {
      box.mounts.close(box.mounts.get(lease, input.mount_id));
      return {};
    },
  }),
};
