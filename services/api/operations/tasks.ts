/** A2A: tasks, deliverables, handoffs and Agent Cards. */
import { z } from 'zod';
import { parseTask } from '../../core/features/a2a/tasks.ts';
import { invalid } from '../../core/base/errors.ts';
import { LIMITS } from '../../core/base/limits.ts';
import { isOwner } from '../../core/trust/leases.ts';
import type { Call } from '../call.ts';
import * as field from '../fields.ts';
import { operation } from '../operation.ts';
import { unmerged } from './files.ts';
import { issued, issuedBy, terms } from './leases.ts';
import { agentLease } from './projections.ts';

const json = z.record(z.string(), z.unknown());
const task = json.describe('An A2A 1.0 Task');
const role = field.word.optional().describe("Defaults to the lease's own");
const strings = z.array(field.prose).max(50);
const skills = z
  .array(
    z.strictObject({
      id: field.id,
      name: field.id,
      description: field.prose,
      tags: strings.default([]),
      examples: strings.optional(),
    }),
  )
  .min(1)
  .max(100);

function roleOf({ lease }: Call, given: string | undefined): string {
  if (given === undefined && isOwner(lease)) throw invalid('role', 'it is required.', { problem: 'required' });
  return given ?? lease.role;
}

export const taskOperations = {
  'tasks/submit': operation({
    summary: "Store an incoming A2A task in a role's inbox",
    writes: true,
    input: { task, role, branch: field.branch },
    output: { path: z.string(), merged: z.boolean() },
    async run(call, input) {
      const { branch } = await call.reader(input.branch);
      const { path, held } = await call.box.tasks.submit(
        call.lease,
        branch,
        roleOf(call, input.role),
        parseTask(input.task),
      );
      if (held !== undefined) call.notices.push(`It is on the branch only, until you propose. ${held}`);
      return { path, merged: held === undefined };
    },
  }),

  'tasks/deliver': operation({
    summary: "Store a task's status and artifacts in your role's outbox",
    writes: true,
    input: { task, branch: field.branch },
    output: { path: z.string() },
    async run(call, input) {
      const { branch } = await call.reader(input.branch);
      return unmerged(call, { path: await call.box.tasks.deliver(agentLease(call), branch, parseTask(input.task)) });
    },
  }),

  'tasks/handoff': operation({
    summary: 'Pass work to another role: a child lease, and a task with your notes and pointers',
    writes: true,
    input: {
      role: field.word.describe('The next role'),
      notes: z.string().min(1).max(LIMITS.noteBytes),
      pointers: z
        .array(z.string().max(4 * LIMITS.pathBytes))
        .max(LIMITS.grants)
        .default([]),
      context_id: field.id.optional(),
      ...terms,
      branch: field.branch,
    },
    output: { ...issued, path: z.string(), task },
    async run(call, input) {
      const { branch } = await call.reader(input.branch);
      const { issued, ...made } = await call.box.tasks.handOff(agentLease(call), branch, input);
      return { ...issuedBy(call, issued), ...made };
    },
  }),

  'roles/card': operation({
    summary: "Make a role's A2A Agent Card, for its runtime to publish",
    input: {
      endpoint: z.url().max(2000).describe("The runtime's A2A address"),
      binding: z.enum(['JSONRPC', 'HTTP+JSON', 'GRPC']).default('JSONRPC'),
      role,
    },
    output: { card: json },
    run(call, { endpoint: url, binding, ...input }) {
      const { box, lease, host } = call;
      return {
        card: box.roles.card(lease, roleOf(call, input.role), { version: host.status().version, url, binding }),
      };
    },
  }),

  'operator/roles/describe': operation({
    summary: "Set the description and skills on a role's Agent Card",
    writes: true,
    input: { role: field.word, description: field.prose.optional(), skills: skills.optional() },
    output: { description: z.string().optional(), skills: skills.optional() },
    run: ({ box }, input) => box.roles.describe(input.role, input),
  }),
};
