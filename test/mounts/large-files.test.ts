/** A change to part of a large file costs that part. */
import { hash, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { globSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test, vi } from 'vitest';
import { LIMITS } from '../../services/core/base/limits.ts';
import { scratch, startBox, User } from '../support/box.ts';
import { CHECKOUT, cli } from '../support/cli.ts';
import { eventually, freePort, mount, shellIn } from '../support/mount.ts';
import { relayTo } from '../support/relay.ts';
import { smb } from '../support/smb.ts';

vi.setConfig({ testTimeout: 180_000 });

const MIB = 2 ** 20;
const sha256 = (bytes) => hash('sha256', bytes);

async function start(files, settings) {
  const box = await startBox(settings);
  await box.byOwner(async (on) => {
    for (const [path, bytes] of Object.entries(files)) await box.owner.put(path, bytes, on);
  });
  const agent = await box.agent();
  return { box, agent };
}

/** What some work took from the lease's budgets. */
async function costOf(agent, work) {
  const left = async () => (await agent.call('leases/show')).budgets;
  const before = await left();
  await work();
  const after = await left();
  return { read: before.read_bytes - after.read_bytes, written: before.write_bytes - after.write_bytes };
}

/** A program that has a file open as `fd`, has run some code, and runs more when it is told to. */
async function holding(path, first) {
  const script = `const fd = fs.openSync(process.argv[1], 'r+'); ${first}; console.log('open');
    process.stdin.once('data', (code) => { try { eval(String(code)); console.log('ok') } catch (error) { console.log(error.errno) } })`;
  const child = execa(process.execPath, ['-e', script, path]);
  await once(child.stdout, 'data');
  return async (code) => (child.stdin.end(code), (await child).stdout.split('\n').at(-1));
}

test('a row costs a large SQLite database what it costs a small one, with a journal or in WAL mode', async () => {
  const local = shellIn(scratch());
  const databases = { small: 1500, large: 24_000 };
  const files = {};
  for (const [name, rows] of Object.entries(databases)) {
    await local.sh(`sqlite3 ${name} 'CREATE TABLE t AS SELECT randomblob(1000) AS b FROM generate_series(1, ${rows})'`);
    files[`/${name}`] = readFileSync(join(local.dir, name));
  }
  const { box, agent } = await start(files);
  const relay = await relayTo(box);
  const { sh } = await mount(new User(() => relay.url, agent.token));
  const insert = async (name, mode) => {
    const sql = `PRAGMA journal_mode = ${mode}; INSERT INTO t VALUES (randomblob(1000))`;
    const before = relay.sent;
    return { ...(await costOf(agent, () => sh(`sqlite3 ${name} '${sql}'`))), sent: relay.sent - before };
  };
  for (const mode of ['DELETE', 'WAL']) {
    const [small, large] = [await insert('small', mode), await insert('large', mode)];
    for (const cost of ['sent', 'written', 'read']) {
      expect(large[cost], `${cost}, ${mode}`).toBeLessThanOrEqual(2 * small[cost]);
      expect(large[cost], `${cost}, ${mode}`).toBeLessThan(200_000);
    }
  }
  await box.merge(agent);
  for (const [name, rows] of Object.entries(databases)) {
    writeFileSync(join(local.dir, name), await box.owner.bytes(`/${name}`));
    expect(await local.sh(`sqlite3 ${name} 'PRAGMA integrity_check; SELECT count(*) FROM t'`)).toBe(`ok\n${rows + 2}`);
  }
  await box.owner.expectClean();
});

test('appending, truncating, writing past the end or through a mapping fetches and sends little', async () => {
  const old = randomBytes(9 * MIB);
  const local = shellIn(scratch());
  writeFileSync(join(local.dir, 'big'), old);
  const { box, agent } = await start({ '/big': old });
  const relay = await relayTo(box);
  const { sh } = await mount(new User(() => relay.url, agent.token));
  const mapped = "import mmap; f = open('big', 'r+b'); m = mmap.mmap(f.fileno(), 0); m[5000000] = 7; m.flush()";
  const past = (name) => `printf end | dd of=${name} bs=1M seek=12 conv=notrunc status=none`;
  for (const [script, written, read] of [
    ['echo line >>big', 5, 0],
    ['truncate -s 8M big', 0, 0],
    [past('big'), 4 * MIB + 3, 0],
    [past('new'), 12 * MIB + 3, 0],
    [`python3 -c "${mapped}"`, 4096, 8 * MIB],
  ]) {
    const before = relay.sent;
    const cost = await costOf(agent, () => sh(script));
    expect(cost.written, script).toBe(written);
    expect(cost.read, script).toBeLessThanOrEqual(read && read + 4 * MIB);
    expect(relay.sent - before, script).toBeLessThan(20_000);
    await local.sh(script);
  }
  for (const name of ['big', 'new'])
    expect(sha256(await agent.bytes(`/${name}`))).toBe(sha256(readFileSync(join(local.dir, name))));
});

test('random writes, truncations and syncs leave the mount, the branch and an ordinary file alike', async () => {
  const old = randomBytes(6 * MIB);
  const plain = join(scratch(), 'big');
  writeFileSync(plain, old);
  const { box, agent } = await start({ '/big': old });
  const { dir, sh } = await mount(agent);
  for (let seed = 1; seed <= (process.env.NAS_LONG ? 20 : 1); seed++) {
    await execa(process.execPath, [join(CHECKOUT, 'test/support/random-writes.ts'), seed, 250, `${dir}/big`, plain]);
    await box.merge(agent);
    const expected = sha256(readFileSync(plain));
    expect([sha256(await box.owner.bytes('/big')), await sh('sha256sum <big')]).toEqual([expected, `${expected}  -`]);
  }
});

test.runIf(process.env.NAS_LONG)('more scattered writes than one patch holds go in two', async () => {
  const expected = randomBytes(2 * MIB);
  const { agent } = await start({ '/big': expected });
  const { errno } = await mount(agent);
  const count = LIMITS.patchRanges + 10;
  const script = `const fd = fs.openSync('big', 'r+'); for (let at = 0; at < ${count}; at++) fs.writeSync(fd, 'x', 2 * at); fs.closeSync(fd)`;
  const cost = await costOf(agent, async () => expect(await errno(script)).toBe('ok'));
  for (let at = 0; at < count; at++) expected.write('x', 2 * at);
  expect([cost, (await agent.stat('/big')).sha256]).toEqual([{ read: 0, written: count }, sha256(expected)]);
});

test('an open file is delivered when idle, outlasts its name, and leaves a patch if it never arrives', async () => {
  const old = randomBytes(3 * MIB);
  const { box, agent } = await start({ '/idle': old, '/gone': old, '/last': old });
  const { dir, sh, child, home } = await mount(agent);
  const changed = Buffer.from(old).fill('new', 100, 103);
  const write = "fs.writeSync(fd, 'new', 100)";
  const [idle, gone] = [await holding(`${dir}/idle`, write), await holding(`${dir}/gone`, write)];
  await sh('rm gone');
  const reads = `assert.equal(crypto.hash('sha256', fs.readFileSync(fd)), '${sha256(changed)}')`;
  await eventually(async () => (await agent.stat('/idle')).sha256).toBe(sha256(changed));
  const withCrypto = `const crypto = require('node:crypto'); ${reads}`;
  expect([await gone(withCrypto), await idle(withCrypto)]).toEqual(['ok', 'ok']);

  const last = await holding(`${dir}/last`, write);
  await box.owner.call('operator/leases/revoke', { lease_id: agent.lease.lease_id });
  expect((await child).stderr).toMatch(/\/last was not delivered.*nas apply-patch/);
  await last('0');
  const [patch] = globSync(`${home}/agent-nas/spool/undelivered/*/last.nas-patch`);
  const copy = join(scratch(), 'copy');
  writeFileSync(copy, changed);
  expect((await cli()('apply-patch', patch, copy)).stderr).toContain(`SHA-256 is ${sha256(old)}`);
  writeFileSync(copy, old);
  expect(sha256(readFileSync((await cli().json('apply-patch', patch, copy)).file))).toBe(sha256(changed));
});

test("a lease's SMB share sends only what is written to a large file", async () => {
  const old = randomBytes(3 * MIB);
  const { box, agent } = await start({ '/log': old }, { smbPort: await freePort() });
  await box.owner.call('operator/shares/agents', { smb: 'on' });
  const client = smb(await agent.call('leases/share'));
  const longer = Buffer.concat([old, Buffer.from('one more line\n')]);
  client.local('log', longer);
  expect(await costOf(agent, () => client.run('reput log'))).toEqual({ read: 0, written: 14 });
  // smbclient sends only the new line, but writes it at the file's start. A release that mends that will append it.
  const overwritten = Buffer.from(old).fill('one more line\n', 0, 14);
  expect([sha256(overwritten), sha256(longer)]).toContain((await agent.stat('/log')).sha256);
});
