/** Real programs on a mount. What they wrote is checked through the API too, since the mount has a cache. */
import { hash } from 'node:crypto';
import { cpSync, mkdirSync, symlinkSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { scratch, startBox } from '../support/box.ts';
import { CHECKOUT, cli, fingerprint } from '../support/cli.ts';
import { mount, shellIn } from '../support/mount.ts';

vi.setConfig({ testTimeout: 300_000 });

async function mounted(settings) {
  const box = await startBox(settings);
  const agent = await box.agent();
  return { box, agent, ...(await mount(agent)) };
}

const GIT = 'git -c user.name=t -c user.email=t@example.invalid';

test('git clone, commit and fsck', async () => {
  const source = scratch();
  cpSync(join(CHECKOUT, 'services/core'), source, { recursive: true });
  await shellIn(source).sh(`git init -q; git add .; ${GIT} commit -qm one`);
  const { sh, agent } = await mounted();
  await sh(
    `git clone -q ${source} r; cd r; echo more >>box.ts; git mv base/text.ts words.ts; ${GIT} commit -qam two; git gc -q; git fsck --strict`,
  );
  expect(await sh('cd r; git status --short')).toBe('');
  await agent.call('branches/diff');
  expect(await (await mount(agent)).sh('cd r; git fsck --strict; git status --short; git log --format=%s')).toBe(
    'two\none',
  );
});

test('npm ci', async () => {
  const project = scratch();
  writeFileSync(join(project, 'package.json'), JSON.stringify({ dependencies: { yaml: '2.9.1', diff: '10.0.1' } }));
  await shellIn(project).sh('npm install --package-lock-only --prefer-offline --no-audit');
  const { sh, agent } = await mounted();
  await sh(`cp ${project}/* .; for round in 1 2; do npm ci --prefer-offline --no-audit; done`);
  await agent.call('branches/diff');
  expect(await (await mount(agent)).sh(`echo 'a: [1]' | node_modules/.bin/yaml --json --single`)).toBe('{"a":[1]}');
});

test('tar x and rsync -a keep bytes, modes, times, links and empty folders', async () => {
  const source = scratch();
  cpSync(join(CHECKOUT, 'services/api'), join(source, 'api'), { recursive: true });
  mkdirSync(join(source, 'empty'), 0o700);
  writeFileSync(join(source, 'menú 50%.sh'), '#!/bin/sh', { mode: 0o755 });
  writeFileSync(join(source, 'large'), Buffer.alloc(5e6, 'abc'));
  symlinkSync('../nowhere', join(source, 'link'));
  await shellIn(source).sh('find . -exec touch -h -d @1300000000.125 {} +');
  utimesSync(join(source, 'large'), 1, 1);
  const { sh, agent, box } = await mounted();
  await sh(`mkdir t; tar -C ${source} --format=posix -c . | tar -C t -x; rsync -a ${source}/ r`);
  expect(await sh(`rsync -aic ${source}/ r; rsync -aic ${source}/ t`)).toBe('');
  await agent.propose();
  for (const folder of ['/t', '/r']) {
    const copy = scratch();
    await cli(box.url(), box.owner.token).json('export', folder, copy);
    expect(fingerprint(copy)).toEqual(fingerprint(source));
  }
});

test('a SQLite database in WAL mode, with two writers', async () => {
  const { sh, agent } = await mounted();
  await sh(`sqlite3 d.db 'PRAGMA journal_mode = WAL; CREATE TABLE t (n)'
    write() { for n in $(seq 40); do echo "INSERT INTO t VALUES ($n);"; done | sqlite3 -bail -cmd '.timeout 60000' d.db; }
    write & write; wait $!`);
  await agent.call('branches/diff');
  const copy = scratch();
  writeFileSync(join(copy, 'd.db'), await agent.bytes('/d.db'));
  for (const run of [sh, shellIn(copy).sh])
    expect(await run(`sqlite3 d.db 'PRAGMA integrity_check; SELECT sum(n) FROM t'`)).toBe('ok\n1640');
});

test('fio verifies random writes, from a second mount too', async () => {
  const { sh, agent } = await mounted();
  const fio =
    'fio --name=f --size=24m --bsrange=1k-96k --rw=randwrite --verify=crc32c --verify_state_save=0 --verify_fatal=1 --randseed=1';
  await sh(`${fio} --numjobs=2 --fsync=200; ${fio} --name=m --ioengine=mmap --bs=4k --size=2m --end_fsync=1`);
  await (await mount(agent)).sh(`${fio} --numjobs=2 --verify_only`);
});

test('a file past 4 GiB', async () => {
  const { sh, agent } = await mounted();
  const at = 2 ** 32 + 5;
  await sh(`{ printf start; printf end | dd bs=1 seek=${at - 5} conv=notrunc status=none; } >big`);
  expect((await agent.stat('/big')).size).toBe(at + 3);
  expect(await (await mount(agent)).sh('head -c5 big; tail -c3 big; stat -c %s big')).toBe(`startend${at + 3}`);
});

test('nas run mounts a fresh branch, shows the diff and proposes, unless the command fails', async () => {
  const box = await startBox({ files: { '/a.md': 'one\n' } });
  const agent = await box.agent();
  const run = (script, user = agent) =>
    cli(box.url(), user.token).run(['run', '--', 'sh', '-c', script], {
      env: { NAS_URL: box.url(), NAS_TOKEN: user.token, XDG_STATE_HOME: scratch() },
    });
  const first = await run('sed -i s/one/two/ a.md; printf %s "$NAS_TOKEN" | sha256sum');
  expect([first.exitCode, first.stderr]).toEqual([0, expect.stringMatching(/-one\n\+two[^]*merged/)]);
  expect(first.stdout).not.toContain(hash('sha256', agent.token));
  expect(await run('echo three >a.md; exit 7', box.owner)).toMatchObject({
    exitCode: 7,
    stderr: expect.stringContaining('Not proposed'),
  });
  expect(await run('rm a.md')).toMatchObject({ exitCode: 1, stderr: expect.stringContaining('gate_required') });
  expect(await box.main()).toEqual({ '/a.md': 'two\n' });
});

test('mv moves a folder as one change, and its gate makes all of it read-only', async () => {
  const { box, sh, agent } = await mounted({ files: { '/album/2020/a': 'a', '/old': 'o' } });
  await sh('mv album pictures; rm old');
  expect(await agent.diff()).toEqual(['deleted /old', 'renamed /album /pictures']);
  const gate = await agent.gated();
  await expect.poll(() => sh('(true >>pictures/2020/a) 2>/dev/null || echo frozen')).toBe('frozen');
  await box.approve(gate);
  expect([await box.main(), await sh('cat pictures/2020/a')]).toEqual([{ '/pictures/2020/a': 'a' }, 'a']);
});
