/** How a lease gets in by Git and S3. */
import { z } from 'zod';
import { MAIN } from '../../core/branches/branches.ts';
import { NasError } from '../../core/base/errors.ts';
import { rfc3339 } from '../../core/base/time.ts';
import { LIMITS } from '../../core/base/limits.ts';
import { bucketOf } from '../../core/features/s3/buckets.ts';
import type { Lease } from '../../core/trust/leases.ts';
import type { Call } from '../call.ts';
import { operation } from '../operation.ts';
import * as field from '../fields.ts';

export function agentLease({ caller }: Call): Lease {
  if (caller.kind === 'lease') return caller.lease;
  throw new NasError('invalid_request', "This is for a lease. Create one, and call with the lease's token.");
}

const keys = { fingerprints: z.array(z.string()).describe("Of the lease's keys") };

function keysOf({ box, lease }: Call): z.input<z.ZodObject<typeof keys>> {
  return { fingerprints: box.gitKeys.list().flatMap(({ id, lease_id }) => (lease_id === lease.id ? id : [])) };
}

export const projectionOperations = {
  'leases/s3_credentials': operation({
    summary: 'Get temporary S3 credentials, which stand for your lease and end with it',
    writes: true,
    input: { branch: field.branch, ttl: field.duration(LIMITS.leaseTtl).optional() },
    output: {
      endpoint: z.string(),
      https_endpoint: z.string().optional(),
      region: z.string(),
      bucket: z.string().describe('Of the branch'),
      main_bucket: z.string(),
      access_key_id: z.string(),
      secret_access_key: z.string(),
      session_token: z.string(),
      expiration: field.time,
    },
    async run(call, input) {
      const { s3, s3Https } = call.host.ports;
      const [plain, secure] = [s3 && `http://${call.hostname}:${s3}`, s3Https && `https://${call.hostname}:${s3Https}`];
      const endpoint = (call.browser?.secure && secure) || plain || secure;
      if (!endpoint)
        throw new NasError('invalid_request', 'This box does not serve S3. Its owner can start it with --s3-port.');
      const lease = agentLease(call);
      const { branch } = await call.reader(input.branch);
      const { expires_at, ...credentials } = call.box.idempotency.step('credentials', () =>
        call.box.s3Credentials.issue(lease, input.ttl),
      );
      return {
        endpoint,
        https_endpoint: secure || undefined,
        region: 'us-east-1',
        bucket: bucketOf(lease.tree, branch?.name ?? MAIN),
        main_bucket: bucketOf(lease.tree, MAIN),
        ...credentials,
        expiration: rfc3339(expires_at),
      };
    },
  }),

  'leases/add_key': operation({
    summary: 'Let an SSH key use Git as your lease, until the lease ends',
    writes: true,
    input: { public_key: z.string().max(20_000).describe('The text of a .pub file') },
    output: {
      url: z.string(),
      fingerprint: z.string(),
      known_hosts: z.string().describe('A line for ~/.ssh/known_hosts'),
      ...keys,
    },
    async run(call, input) {
      const { ssh } = call.host;
      if (!ssh)
        throw new NasError(
          'invalid_request',
          'This box does not serve Git over SSH. Use HTTP, or start it with --ssh-port.',
        );
      const lease = agentLease(call);
      const { id } = await call.box.gitKeys.add(lease, input.public_key);
      await ssh.sync();
      const bare = call.hostname.replace(/^\[|\]$/g, '');
      return {
        url: `ssh://${ssh.user}@${call.hostname}:${ssh.port}/${lease.tree}.git`,
        fingerprint: id,
        known_hosts: `${ssh.port === 22 ? bare : `[${bare}]:${ssh.port}`} ${ssh.hostKey}`,
        ...keysOf(call),
      };
    },
  }),

  'leases/remove_key': operation({
    summary: 'Take an SSH key from your lease',
    writes: true,
    input: { fingerprint: field.id },
    output: keys,
    async run(call, input) {
      call.box.gitKeys.remove(agentLease(call), input.fingerprint);
      await call.host.ssh?.sync();
      return keysOf(call);
    },
  }),
};
