/** A server while its ledger is being migrated. */
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { execa } from 'execa';
import { expect, onTestFinished, test, vi } from 'vitest';
import { newToken } from '../../services/core/base/ids.ts';
import { Ledger } from '../../services/core/ledger/ledger.ts';
import { startOnZfs } from '../../services/nasd/on-zfs.ts';
import { serveKeeper } from '../../services/protocol/socket.ts';
import { scratch, startBox, User } from '../support/box.ts';
import { inChromium } from '../support/browser.ts';
import { CHECKOUT } from '../support/cli.ts';
import { freePort } from '../support/mount.ts';
import { expectLivedInWhole } from './lived-in-proof.ts';
import { addBallast } from './old-ledger.ts';

vi.setConfig({ testTimeout: 300_000 });

const { open } = inChromium();

test('a server that is stopped, and then killed, in its migration says how far it is, and loses nothing', async () => {
  const data = scratch();
  await execa('tar', ['-xzf', join(import.meta.dirname, 'format-3-lived-in.tar.gz'), '-C', data]);
  const facts = JSON.parse(readFileSync(join(data, 'facts.json'), 'utf8'));
  const tokens = [facts.leases.reader.token, newToken('nas_operator')];
  writeFileSync(join(data, 'operator.token'), tokens[1]);
  addBallast(join(data, 'ledger.db'), 60_000);

  let reached = 0;
  for (const [signal, exitCode] of [
    ['SIGTERM', 0],
    ['SIGKILL', undefined],
  ]) {
    const words = [join(CHECKOUT, 'dist/cli/main.js'), 'serve', '--data', data, '--port', '0'];
    const server = execa(process.execPath, words, { reject: false });
    onTestFinished(() => server.kill('SIGKILL'));
    let url;
    for await (const line of createInterface(server.stderr)) if ((url = /http:\S+/.exec(line)?.[0])) break;
    const { state, migration } = await new User(() => url).call('box/status');
    expect(state).toBe('migrating');
    expect(migration.progress).toBeGreaterThan(reached);
    reached = migration.progress;
    for (const token of tokens) {
      const error = await new User(() => url, token).fails('files/list', {}, 'storage_unavailable');
      expect(error).toMatchObject({ retryable: true, message: expect.stringMatching(/migrating .* \d+% done/) });
    }
    server.kill(signal);
    const ended = await server;
    expect([ended.exitCode, ended.stderr]).toEqual([exitCode, expect.stringMatching(/Migrating the ledger.* \d+%/)]);
  }
  const box = await startBox({ prepare: (into) => execa('cp', ['-a', `${data}/.`, into]), now: facts.time + 1000 });
  await expectLivedInWhole(box, facts);
});

/** Makes each opening of a ledger a migration that the test moves on, fails or ends. */
function heldMigration() {
  const [opened, held] = [Ledger.open, { attempts: 0 }];
  const spy = vi.spyOn(Ledger, 'open').mockImplementation(async (file, onProgress, signal) => {
    const { promise, resolve, reject } = Promise.withResolvers();
    Object.assign(held, { attempts: held.attempts + 1, advance: onProgress, finish: resolve, fail: reject });
    signal.addEventListener('abort', () => reject(signal.reason));
    onProgress(0.42);
    await promise;
    return opened(file);
  });
  onTestFinished(() => spy.mockRestore());
  return held;
}

test('the control room shows the progress, in each language, and opens by itself', async () => {
  const [held, port] = [heldMigration(), await freePort()];
  const url = `http://127.0.0.1:${port}`;
  const starting = startBox({ ports: { port } });
  await vi.waitFor(() => new User(() => url).call('box/status'), 20_000);
  const [page, spanish] = [await open(url), await open(url, { locale: 'es-ES' })];
  await page.see('42% done');
  await page.inspect('migrating');
  held.advance(0.999);
  await spanish.see(/99\s% completado/);
  await spanish.inspect('migrating-es');
  held.finish();
  await starting;
  await page.getByText('Finishing the update').waitFor({ state: 'detached' });
  await page.see('Sign in');
});

test("an update's trial is extended only while its migration makes headway, and one that fails is tried again", async () => {
  const [held, root] = [heldMigration(), scratch()];
  const status = {
    appliance: true,
    name: 'box',
    claimed: true,
    claimNeedsCode: false,
    pool: 'online',
    onTrial: true,
    alerts: [],
    jobs: [],
    root,
  };
  const [extendTrial, keepUpdate] = [vi.fn(), vi.fn()];
  const socket = join(root, 'keeper');
  const handlers = { status: () => status, extendTrial, keepUpdate, settle: vi.fn(), checkIn: vi.fn() };
  const keeper = await serveKeeper(socket, process.getuid(), handlers);
  onTestFinished(() => void keeper.close());
  const running = await startOnZfs({
    data: join(root, 'data'),
    keeper: socket,
    host: '127.0.0.1',
    port: 0,
    name: 'box',
  });
  onTestFinished(() => running.stop());
  const stranger = new User(() => running.url);
  const shown = async () => (await stranger.call('box/status')).migration;
  await expect.poll(shown).toEqual({ progress: 0.42, failed: false });
  // This asks the keeper afresh, which must not wait for the migration.
  expect(await stranger.call('system/setup')).toMatchObject({ pool: 'online' });
  expect(extendTrial).not.toHaveBeenCalled();
  await expect.poll(() => (held.advance(0.5), extendTrial.mock.calls.length), { timeout: 60_000 }).toBe(1);

  status.pool = 'missing';
  status.onTrial = false;
  await stranger.call('system/setup');
  held.fail(Object.assign(new Error('database or disk is full'), { code: 'SQLITE_FULL' }));
  await expect.poll(shown).toEqual({ progress: 0.5, failed: true });
  const page = await open(running.url);
  await page.see('It is held up');
  await page.inspect('migration-failed');
  status.pool = 'online';
  status.onTrial = true;
  await expect.poll(shown).toEqual({ progress: 0.42, failed: false });
  await running.stop();
  expect([held.attempts, extendTrial.mock.calls.length, keepUpdate.mock.calls.length]).toEqual([2, 1, 0]);
});
