/** What a mount's process asks of the box, besides listings and bytes. */
import { z } from 'zod';
import type { Branch } from '../../core/branches/branches.ts';
import { NasError } from '../../core/errors.ts';
import { sha256 } from '../../core/ids.ts';
import { DEFAULTS, LIMITS } from '../../core/limits.ts';
import type { Mount } from '../../core/mounts/mounts.ts';
import { keyOf } from '../../core/paths.ts';
import { isOwner } from '../../core/trust/leases.ts';
import { ACTIONS } from '../../core/trust/scope.ts';
import type { Call } from '../call.ts';
import * as field from '../fields.ts';
import { operation } from '../operation.ts';

const { count, id: mount_id } = field;
const strings = z.array(z.string());
const POLL_MS = 10_000;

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
  pending: z.string().describe('The text of /.nas/pending'),
  settle: count.describe('Rises when the box waits for its writes'),
  room_bytes: count,
  quota_bytes: count,
};

export function branchOf({ box }: Call, { branch }: Mount): Branch | undefined {
  const found = branch === null ? undefined : box.branches.get(branch);
  if (!found || found.state === 'active') return found;
  throw new NasError('not_found', `The branch ${found.name} has ended. Mount again.`, { mount_ended: true });
}

/** The least of what the quota, the budget and the disks allow. It is exact if `wanted` would not fit a quick estimate. */
export async function roomOf({ box, lease }: Call, branch: Branch | undefined, wanted = 0): Promise<number> {
  if (!branch) return 0;
  const onBox = await box.quota.roomOnBox(isOwner(lease));
  return Math.max(0, Math.min(box.quota.room(branch, wanted), box.meter.remaining(lease).write_bytes, onBox));
}

function factsOf(
  call: Call,
  mount: Mount,
): Pick<
  z.input<z.ZodObject<typeof state>>,
  'signature' | 'revision' | 'expired' | 'paused' | 'grants' | 'pending' | 'settle'
> {
  const { trust, leases, mounts, proposals, gates } = call.box;
  const lease = trust.withGrace(leases.get(mount.lease_id));
  const { grants, memory, exclude } = lease.terms;
  const waiting = proposals
    .openOn(branchOf(call, mount)?.id ?? 0)
    .flatMap(({ gate_id }) => gates.find(gate_id ?? '') ?? []);
  const { revision, asked } = mounts.presence(mount);
  const facts = {
    revision: sha256(JSON.stringify([revision, grants, exclude])),
    ...{ expired: lease.inGrace ?? false, paused: trust.paused && !isOwner(lease), settle: asked },
    grants: [...grants, ...(memory ? [{ path: memory, actions: ['write' as const] }] : [])],
    pending: waiting
      .map(({ id, reasons }) => `Gate ${id} waits for a person. ${reasons.map(({ message }) => message).join(' ')}\n`)
      .join(''),
  };
  return { ...facts, signature: sha256(JSON.stringify(facts)) };
}

async function stateOf(call: Call, mount: Mount): Promise<z.input<z.ZodObject<typeof state>>> {
  const branch = branchOf(call, mount);
  const room_bytes = await roomOf(call, branch);
  const frozen = branch ? [...call.box.freeze.of(branch).keys()] : [];
  const facts = factsOf(call, mount);
  const advice = 'Until it is answered, these paths cannot be changed. Do not retry; other work can go on.';
  return {
    ...{ ...facts, mount_id: mount.id, tree: call.lease.tree, branch: branch?.name ?? 'main', frozen, room_bytes },
    pending: facts.pending && `${facts.pending}${advice}\n${frozen.map((key) => `${key}\n`).join('')}`,
    quota_bytes: branch?.quota_bytes ?? 0,
  };
}

export const mountOperations = {
  'mounts/open': operation({
    summary: 'Bind a mount to a branch',
    writes: true,
    input: { branch: field.branch },
    output: state,
    async run(call, input) {
      const { box, caller, lease } = call;
      const isShare = caller.kind === 'operator' && caller.via === 'share';
      const branch = isShare ? await box.personal.open(lease) : (await call.reader(input.branch)).branch;
      return stateOf(call, box.mounts.open(lease, branch?.id ?? null));
    },
  }),

  'mounts/poll': operation({
    summary: "Give a mount's state, once it differs from the signature, or after 10 seconds",
    input: { mount_id, signature: z.string().max(100).optional() },
    output: state,
    async run(call, input) {
      const { mounts, runs, clock } = call.box;
      const mount = mounts.get(call.lease, input.mount_id);
      const branch = branchOf(call, mount);
      // Polling is no use of the branch, so an idle one still moves up to main.
      if (branch && clock.now() - branch.touched_at >= DEFAULTS.moveUpAfterIdle)
        await runs.open(call.lease, branch.name, () => undefined);
      const presence = mounts.presence(mount);
      presence.polls++;
      try {
        await mounts.wait(POLL_MS, () => factsOf(call, mounts.get(call.lease, mount.id)).signature !== input.signature);
      } finally {
        presence.polls--;
      }
      if (mounts.isDraining) throw new NasError('storage_unavailable', 'The box is stopping. Try again.');
      return stateOf(call, mount);
    },
  }),

  'mounts/report': operation({
    summary: 'Tell the box what a mount refused by itself, is still writing, and has delivered',
    input: {
      mount_id,
      refused: z
        .array(z.object({ path: field.path, action: z.enum(ACTIONS) }))
        .max(200)
        .default([]),
      writing: z.array(field.path).max(LIMITS.pageEntries).optional(),
      settled: count.optional(),
      commit: z.boolean().optional().describe('A program has called fsync'),
      wanted_bytes: count.optional(),
    },
    output: { room_bytes: count },
    async run(call, input) {
      const { mounts, audit } = call.box;
      const { id, scope } = call.lease;
      const mount = mounts.get(call.lease, input.mount_id);
      const presence = mounts.presence(mount);
      for (const { path, action } of input.refused) {
        const isVisible = scope.allows('list', keyOf(path)) || scope.leadsIn(keyOf(path));
        if (action !== 'list' || !isVisible)
          audit.record(id, 'refusal', { code: isVisible ? 'forbidden' : 'not_found', action, path, mount: true });
      }
      presence.writing = input.writing?.map(keyOf) ?? presence.writing;
      presence.settled = Math.max(presence.settled, Math.min(presence.asked, input.settled ?? 0));
      if (input.commit && mount.branch !== null) call.box.workspace.sealSoon(mount.branch);
      mounts.wake();
      return { room_bytes: await roomOf(call, branchOf(call, mount), input.wanted_bytes) };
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
