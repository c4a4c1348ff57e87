import { expect, test } from 'vitest';
import { startWithGateways } from '../support/clients.ts';
import { expectRefusedEverywhere, expectSameBytesEverywhere, interfacesOf } from '../support/interfaces.ts';
import { freePort } from '../support/mount.ts';

async function connected() {
  const smb = await freePort();
  const box = await startWithGateways({ files: { '/docs/a.md': 'a' }, smbPort: smb });
  await box.owner.call('operator/shares/agents', { smb: 'on' });
  const agent = await box.agent();
  const { content: ca } = await box.owner.call('system/certificate');
  return { box, agent, interfaces: await interfacesOf(agent, { smb }, ca) };
}

test('a file written through any interface has the same bytes through every other', { timeout: 180_000 }, async () => {
  await expectSameBytesEverywhere((await connected()).interfaces);
});

test('every interface refuses a revoked lease', { timeout: 180_000 }, async () => {
  const { box, agent, interfaces } = await connected();
  await agent.write({ '/docs/json': 'x' });
  for (const { read } of Object.values(interfaces))
    await expect.poll(() => read('json').then(String), { timeout: 20_000 }).toBe('x');
  await box.owner.call('operator/leases/revoke', { lease_id: agent.lease.lease_id });
  await expectRefusedEverywhere(interfaces);
  expect(await box.owner.names('/docs', { branch: agent.lease.branch })).toEqual(['a.md', 'json']);
});
