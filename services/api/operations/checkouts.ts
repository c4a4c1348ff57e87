/** What only a person's share has: its state, its encryption, and Time Machine. */
import { z } from 'zod';
import { invalid, NasError } from '../../core/base/errors.ts';
import { rfc3339 } from '../../core/base/time.ts';
import { CAUSES, type ShareState } from '../../core/features/checkouts/state.ts';
import type { Share } from '../../core/features/mounts/shares.ts';
import type { Lease } from '../../core/trust/leases.ts';
import { timeMachineShare } from '../../protocol/verbs.ts';
import type { Call } from '../call.ts';
import * as field from '../fields.ts';
import { operation } from '../operation.ts';

const { count } = field;
const person = field.personName.optional().describe('By default, the caller');
const password = field.password.optional();

export const checkoutState = {
  state: z
    .enum(['filling', 'in_step', 'on_its_way', 'stuck'])
    .optional()
    .describe("Of a person's share, which opens once it is filled"),
  to_main: count.optional().describe('The files and folders on their way from the share'),
  to_share: count.optional(),
  open: count.optional().describe('Of both, the files that wait to be closed'),
  stuck_count: count.optional(),
  stuck: z
    .array(
      z.object({
        path: z.string(),
        cause: z.enum(Object.keys(CAUSES) as (keyof typeof CAUSES)[]),
        message: z.string(),
        count: count.describe('With the others that the same gate or conflict holds'),
        proposal_id: z.string().optional(),
        gate_id: z.string().optional(),
      }),
    )
    .optional()
    .describe('The first twenty'),
};

export function checkoutStateOf(found: ShareState | undefined): z.input<z.ZodObject<typeof checkoutState>> {
  if (!found) return {};
  const { isAttacked, stuck, ...rest } = found;
  return { ...rest, stuck: stuck.map(({ since_age, ...each }) => ({ ...each, message: CAUSES[each.cause] })) };
}

const timeMachine = z.object({
  person: z.string(),
  name: z.string().optional().describe('The share to back up to, while it is on'),
  quota_bytes: count,
  used_bytes: count,
  last_backup_at: field.time.optional(),
});

async function timeMachinesOf({ box, lease }: Call): Promise<z.input<typeof timeMachine>[]> {
  const all = await box.timeMachines.list();
  return all
    .filter(({ lease_id }) => box.trust.oversees(lease, lease_id))
    .map(({ lease_id, served, quota_bytes, used_bytes, last_backup_at }) => {
      const share = box.shares.list().find((each) => each.lease_id === lease_id);
      return {
        person: box.leases.get(lease_id).principal,
        name: served && share ? timeMachineShare(share.name) : undefined,
        quota_bytes,
        used_bytes,
        last_backup_at: last_backup_at === undefined ? undefined : rfc3339(last_backup_at),
      };
    });
}

function shareOf({ box, caller }: Call, name = caller.id): { lease: Lease; share: Share } {
  const lease = box.people.leaseOf(name === caller.id ? name : box.people.named(name).name);
  const share = box.shares.list().find(({ lease_id }) => lease_id === lease.id);
  if (share) return { lease, share };
  throw new NasError('not_found', `${name} has no share. Open one first.`, { problem: 'share_gone' });
}

export const checkoutOperations = {
  'operator/shares/encryption': operation({
    summary: "Require encryption on a person's share, as is the default, or leave it to the client",
    writes: true,
    input: { turn: z.enum(['on', 'off']), person, password },
    output: { encrypted: z.boolean() },
    async run(call, input) {
      await call.confirmPerson(input.password);
      call.box.shares.setEncrypted(shareOf(call, input.person).share.id, input.turn === 'on');
      await call.host.sharing?.sync();
      return { encrypted: input.turn === 'on' };
    },
  }),

  'operator/shares/rebuild': operation({
    summary: "Fill a person's share afresh, after its folder was lost; files that it still has are kept",
    writes: true,
    input: { person },
    output: checkoutState,
    async run(call, input) {
      const { checkouts } = call.box;
      const { lease } = shareOf(call, input.person);
      await checkouts.rebuild(lease);
      await checkouts.provide(lease);
      await call.host.sharing?.sync();
      return checkoutStateOf(await checkouts.state(lease.id));
    },
  }),

  'operator/shares/time_machines': operation({
    summary: "Show the size and the last backup of each person's Time Machine",
    members: true,
    input: {},
    output: { time_machines: z.array(timeMachine) },
    run: async (call) => ({ time_machines: await timeMachinesOf(call) }),
  }),

  'operator/shares/time_machine': operation({
    summary: 'Give a person room for Time Machine, turn it off, or erase its backups',
    writes: true,
    input: {
      turn: z.enum(['on', 'off', 'erase']),
      person: field.personName.or(field.word).optional().describe('As the list of Time Machines names them'),
      quota_bytes: field.size.optional().describe('Needed to turn it on'),
      password,
    },
    output: { time_machines: z.array(timeMachine) },
    async run(call, { turn, person: name = call.caller.id, quota_bytes, password: given }) {
      const { timeMachines, people } = call.box;
      await (turn === 'erase' ? call.requirePassword(given) : call.confirmPerson(given));
      // Somebody who has been removed may still have backups.
      const isKnown = (await timeMachinesOf(call)).some((each) => each.person === name);
      const lease = isKnown && turn !== 'on' ? people.leaseOf(name) : shareOf(call, name).lease;
      if (turn === 'on' && quota_bytes === undefined)
        throw invalid('quota_bytes', 'say how much room it may take, such as 500GB.', { problem: 'bad_size' });
      if (turn === 'on') await timeMachines.set(lease, quota_bytes ?? 0);
      else timeMachines.turnOff(lease);
      await call.host.sharing?.sync();
      if (turn === 'erase') await timeMachines.erase(lease);
      return { time_machines: await timeMachinesOf(call) };
    },
  }),
};
