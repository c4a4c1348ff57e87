import { expect, test } from 'vitest';
import { lines } from '../support/box.ts';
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

test('a file that is cut short through any interface stops at a gate', { timeout: 180_000 }, async () => {
  const { box, agent, interfaces } = await connected();
  const writers = Object.entries(interfaces).filter(([, { write }]) => write);
  const textOf = (name) => lines(200).replaceAll('line', name);
  await box.save(Object.fromEntries(writers.map(([name]) => [`/docs/${name}`, textOf(name)])));
  await agent.call('branches/update');
  for (const [name, { read, write }] of writers) {
    await expect.poll(() => read(name).then(String), { timeout: 20_000 }).toBe(textOf(name));
    await write(name, Buffer.from(textOf(name).slice(0, 100)));
  }
  const { reason_codes, losses } = await agent.gated();
  expect(reason_codes).toEqual(['loses_content']);
  expect(losses.map(({ path }) => path).sort()).toEqual(writers.map(([name]) => `/docs/${name}`).sort());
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
