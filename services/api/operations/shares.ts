import { z } from 'zod';
import { invalid, NasError } from '../../core/base/errors.ts';
import { LIMITS } from '../../core/base/limits.ts';
import type { Share } from '../../core/features/mounts/shares.ts';
import { isMember, isOwner, type Lease } from '../../core/trust/leases.ts';
import { nfsClient, timeMachineShare } from '../../protocol/verbs.ts';
import type { Call } from '../call.ts';
import { checkoutState, checkoutStateOf } from './checkouts.ts';
import * as field from '../fields.ts';
import { operation } from '../operation.ts';

const protocol = z.enum(['smb', 'nfs']);
const share = z.object({
  share_id: field.count,
  protocol,
  name: z.string().describe('The share and its SMB user, or the last part of the NFS path'),
  port: field.count.optional(),
  lease_id: z.string().optional(),
  person: z.string().optional(),
  clients: z.array(z.string()),
  encrypted: z.boolean().optional(),
  login: z.string().optional().describe("The person's own SMB user, which opens this lease's share too"),
  time_machine: z.object({ name: z.string(), quota_bytes: field.count }).optional(),
  ...checkoutState,
});
const opened = {
  ...share.shape,
  user: z.string().optional(),
  password: z.string().optional().describe('Shown once'),
  connect: z.object({ macos: z.string(), windows: z.string().optional(), linux: z.string() }),
};

const WARNINGS = {
  person: 'An agent that can reach this share on your computer acts as you: it has no lease, and passes no gate.',
  nfs: 'NFS identifies a machine, not an agent: every program and user on those addresses gets this access.',
};

async function describe(
  { box, host, caller }: Call,
  { id, lease_id, encrypted, ...rest }: Share,
): Promise<z.input<typeof share>> {
  const lease = box.leases.get(lease_id);
  const backups = box.timeMachines.specOf(lease_id);
  return {
    share_id: id,
    time_machine: backups && { name: timeMachineShare(rest.name), quota_bytes: backups.quota },
    ...rest,
    port: host.sharing?.ports()[rest.protocol],
    ...(rest.protocol === 'smb' && {
      encrypted,
      login: caller.kind === 'operator' ? box.shares.giverOf({ lease_id }) : undefined,
    }),
    ...(isOwner(lease)
      ? { person: lease.principal, ...checkoutStateOf(await box.checkouts.state(lease_id)) }
      : { lease_id }),
  };
}

function instructions(host: string, { protocol, name, port }: z.input<typeof share>): z.input<typeof opened.connect> {
  const option = [445, 2049].includes(port ?? 0) ? '' : `,port=${port}`;
  if (protocol === 'nfs') {
    return {
      macos: `sudo mount -t nfs -o vers=4${option} ${host}:/${name} DIR`,
      linux: `sudo mount -t nfs4 -o soft${option} ${host}:/${name} DIR`,
    };
  }
  return {
    macos: `smb://${encodeURIComponent(name)}@${host}${option && `:${port}`}/${encodeURIComponent(name)}`,
    windows: `net use * \\\\${host}\\${name} /user:${name} *${option && ` /tcpport:${port}`}`,
    linux: `sudo mount -t cifs -o username=${name},uid=$UID${option} //${host}/${name} DIR`,
  };
}

async function open(
  call: Call,
  lease: Lease,
  kind: Share['protocol'],
  clients?: string[],
): Promise<z.input<z.ZodObject<typeof opened>>> {
  const { sharing } = call.host;
  if (!sharing?.ports()[kind])
    throw new NasError(
      'invalid_request',
      `This box does not serve ${kind.toUpperCase()}. Use nas mount, or the appliance.`,
      { problem: 'share_kind_missing', kind: kind.toUpperCase() },
    );
  const { shares } = call.box;
  const existed = shares.list().some((each) => each.lease_id === lease.id && each.protocol === kind);
  const { share: made, password } = await shares.open(lease, kind, clients);
  if (isOwner(lease)) await call.box.checkouts.provide(lease);
  await sharing.sync().catch((error: unknown) => {
    if (!existed) shares.close(made.id);
    throw error;
  });
  if (kind === 'nfs' || isOwner(lease)) call.notices.push(WARNINGS[kind === 'nfs' ? kind : 'person']);
  const shown = await describe(call, made);
  if (shown.state === 'filling')
    call.notices.push('The share opens once it is filled. List the shares to follow that.');
  return {
    ...shown,
    user: password && made.name,
    password,
    connect: instructions(call.hostname, shown),
  };
}

async function close(call: Call, found: Share | undefined, free = false): Promise<{ share_id: number }> {
  if (!found) throw new NasError('not_found', 'There is no such share. List the shares.', { problem: 'share_gone' });
  call.box.shares.close(found.id);
  if (free) call.box.checkouts.release(call.box.leases.get(found.lease_id));
  await call.host.sharing?.sync();
  return { share_id: found.id };
}

function overseenShares({ box, lease }: Call): Share[] {
  return box.shares.list().filter(({ lease_id }) => box.trust.oversees(lease, lease_id));
}

export const shareOperations = {
  'leases/share': operation({
    summary: 'Get an SMB share of your branch, with a password of its own',
    writes: true,
    input: {},
    output: opened,
    run(call) {
      if (call.caller.kind !== 'lease')
        throw new NasError('invalid_request', 'A person opens theirs with operator/shares/open.');
      if (call.box.shares.forAgents) return open(call, call.lease, 'smb');
      throw new NasError('forbidden', 'The owner has not turned on SMB for agents. Ask them to, or use nas mount.');
    },
  }),

  'leases/unshare': operation({
    summary: 'Close your SMB share',
    writes: true,
    input: {},
    output: { share_id: field.count },
    run: (call) =>
      close(
        call,
        call.box.shares.list().find((each) => each.lease_id === call.lease.id && each.protocol === 'smb'),
      ),
  }),

  'operator/shares/list': operation({
    summary: 'List the SMB shares and NFS exports',
    members: true,
    input: {},
    output: {
      shares: z.array(share),
      served: z.array(protocol),
      agents_may_ask: z.boolean(),
    },
    run: async (call) => ({
      shares: await Promise.all(overseenShares(call).map((each) => describe(call, each))),
      served: protocol.options.filter((each) => call.host.sharing?.ports()[each]),
      agents_may_ask: call.box.shares.forAgents,
    }),
  }),

  'operator/shares/open': operation({
    summary:
      "Open your own SMB share, a person's or a lease's, or with clients export a lease over NFS; again for a new password",
    writes: true,
    members: true,
    input: {
      person: field.personName.optional(),
      lease_id: field.id.optional(),
      clients: z
        .array(z.string().trim().pipe(nfsClient))
        .min(1)
        .max(LIMITS.grants)
        .optional()
        .describe('Addresses, for NFS'),
      password: field.password.optional(),
    },
    output: opened,
    async run(call, { person = call.caller.id, lease_id, clients, password }) {
      const { people, trust } = call.box;
      await call.confirmPerson(password);
      if (isMember(call.lease) && (clients || person !== call.caller.id))
        throw new NasError('forbidden', "Only the box's owner may do this.", { problem: 'owner_only' });
      if (lease_id)
        return open(
          call,
          trust.reconfirm(call.box.oversight.lease(call.lease, lease_id)),
          clients ? 'nfs' : 'smb',
          clients,
        );
      if (clients)
        throw invalid('clients', "NFS is for a lease. A person's share is SMB.", { problem: 'nfs_for_agents' });
      return open(call, people.leaseOf(person === call.caller.id ? person : people.named(person).name), 'smb');
    },
  }),

  'operator/shares/close': operation({
    summary: 'Close a share, and cut its connections',
    writes: true,
    members: true,
    input: {
      share_id: field.count,
      free: z
        .boolean()
        .optional()
        .describe("Also drop a person's checkout, with its Finder tags and Previous Versions"),
    },
    output: { share_id: field.count },
    run: (call, { share_id, free }) =>
      close(
        call,
        overseenShares(call).find(({ id }) => id === share_id),
        free,
      ),
  }),

  'operator/shares/agents': operation({
    summary: 'Let leases ask for SMB shares, or not; those that are open stay',
    writes: true,
    input: { smb: z.enum(['on', 'off']) },
    output: { agents_may_ask: z.boolean() },
    run: ({ box }, { smb }) => ({ agents_may_ask: (box.shares.forAgents = smb === 'on') }),
  }),
};
