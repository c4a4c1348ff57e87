import { expect, test, vi } from 'vitest';
import { cli } from '../../test/support/cli.ts';
import { startLockedBox } from '../../test/support/locked-box.ts';
import { Bridge } from '../cli/bridge.ts';
import { newToken } from '../core/base/ids.ts';
import { LEASE_TOKEN } from '../core/trust/leases.ts';
import { freePorts } from '../../test-vm/machine.ts';
import { HttpsOnlyCopy } from './outage.ts';

vi.setConfig({ testTimeout: 120_000 });

const password = 'correct horse battery';
const suspension = { since: Date.UTC(2027, 0, 2, 3, 4), absent: ['Elements (WX1)'] };
const WORDS = 'lost contact with its disks';

async function suspended(more) {
  const box = await startLockedBox(more);
  const owner = box.as((await box.as().call('system/claim', { password, code: box.account.setupCode })).token);
  await box.restart(() => Object.assign(box.facts, { pool: 'suspended', suspension }));
  return { box, owner };
}

test('with the pool suspended, every interface gives the cause, and says to try again', async () => {
  const [s3Port] = await freePorts(1);
  const { box, owner } = await suspended({ s3Port });
  const token = newToken(LEASE_TOKEN.replace(/_$/, ''));
  expect(await box.as().call('box/status')).toMatchObject({ state: 'storage_suspended' });
  const error = { code: 'storage_unavailable', retryable: true, details: { problem: 'pool_suspended' } };
  expect(await box.as(token).fails('files/list', {}, error.code)).toMatchObject(error);

  const bridge = new Bridge(box.url(), token);
  expect((await bridge.call({ name: 'nas_list' }, new AbortController().signal)).structuredContent).toMatchObject({
    error,
  });
  await bridge.end();
  const headers = { authorization: `Bearer ${token}` };
  for (const [address, method] of [
    [`http://127.0.0.1:${s3Port}/home`, 'GET'],
    [`${box.url()}/data/home/a`, 'GET'],
    [`${box.url()}/mcp`, 'POST'],
  ]) {
    const response = await fetch(address, { method, headers });
    expect([response.status, await response.text()], address).toEqual([503, expect.stringContaining(WORDS)]);
  }
  const nas = cli(box.url(), token);
  expect((await nas('ls', '/')).stderr).toContain(WORDS);
  expect((await nas('doctor')).stdout).toContain(WORDS);

  expect((await box.as().call('session/show')).suspension).toEqual({ since: '2027-01-02T03:04:00.000Z' });
  await box.as().fails('operator/system/power', { action: 'reboot' }, 'unauthenticated');
  await owner.call('operator/system/power', { action: 'poweroff' });
  expect(box.powered).toEqual(['poweroff']);
});

test('a pool that has resumed is not called missing while its ledger cannot be opened yet', async () => {
  const { box } = await suspended();
  const log = vi.spyOn(console, 'error').mockImplementation(() => undefined);
  box.facts.pool = 'missing';
  await box.as().call('system/setup');
  expect(await box.as().call('box/status')).toMatchObject({ state: 'storage_suspended' });
  // This keeper has no datasets, so the opening fails.
  box.facts.pool = 'online';
  await vi.waitFor(() => expect(log).toHaveBeenCalled(), 30_000);
  expect(await box.as().call('box/status')).toMatchObject({ state: 'storage_suspended' });
  box.facts.pool = 'locked';
  await vi.waitFor(async () => expect(await box.as().call('box/status')).toMatchObject({ state: 'locked' }), 30_000);
  log.mockRestore();
});

test.each(['suspended', 'locked', 'missing'])('HTTPS only still holds with the pool %s', async (pool) => {
  const { box } = await suspended({ httpsPort: 0 });
  await box.restart(() => {
    new HttpsOnlyCopy(box.data).keep(true);
    box.facts.pool = pool;
  });
  expect((await box.as().fails('system/login', { password }, 'forbidden')).details.problem).toBe('use_https');
  await box.restart(() => (box.facts.pool = 'none'));
  await box.as().call('system/login', { password });
});
