import { randomBytes } from 'node:crypto';
import { chmodSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { describe, expect, test } from 'vitest';
import { LIMITS } from '../../services/core/base/limits.ts';
import { DAY, lines } from '../support/box.ts';
import { gitFor, startWithGateways } from '../support/clients.ts';

const FILES = { '/docs/a.md': lines(20), '/docs/b.md': 'b', '/notes/n.md': 'n', '/secret/s': 'hidden' };
const grants = [
  { path: '/docs', actions: ['write', 'propose'] },
  { path: '/notes', actions: ['read'] },
];

async function cloned(transport, terms = { grants }) {
  const box = await startWithGateways({ files: FILES });
  const agent = await box.agent({ ttl: '900d', ...terms });
  return { box, agent, git: await (await gitFor(agent, transport)).clone() };
}

describe.each(['http', 'ssh'])('over %s', (transport) => {
  test('a clone shows the lease its paths, a push is a commit of the branch, and the reverse', async () => {
    const { box, agent, git } = await cloned(transport);
    expect(await git('ls-files')).toBe('docs/a.md\ndocs/b.md\nnotes/n.md');
    expect((await git('branch', '-r', '--format=%(refname:lstrip=3)')).split('\n')).toEqual([
      'HEAD',
      agent.lease.branch,
      'main',
    ]);

    await git.commit({ 'docs/c.md': 'c' });
    await git('push');
    await git.commit({ 'docs/d.md': 'd' });
    await git('push');
    expect(await agent.diff()).toEqual(['added /docs/c.md', 'added /docs/d.md']);
    await git('pull', '--ff-only');
    expect(await git('log', '-1', '--format=%(trailers)')).toBe(
      `Run: ${agent.lease.run_id}\nLease: ${agent.lease.lease_id}\nPrincipal: owner\n`,
    );

    await agent.write({ '/docs/e.md': 'e' });
    await git('pull', '--ff-only');
    expect(String(git.read('docs/e.md'))).toBe('e');
    await agent.propose();
    await git('pull', '--ff-only');
    await git('switch', 'main');
    await git('pull', '--ff-only');
    expect(await git('ls-files', 'docs')).toBe(['a', 'b', 'c', 'd', 'e'].map((name) => `docs/${name}.md`).join('\n'));
    expect(Object.keys(await box.main())).toContain('/secret/s');
    await git('fsck', '--strict');
  });

  test("an object outside the lease cannot be fetched by id, though another lease's repository has it", async () => {
    const { box, git } = await cloned(transport);
    const wide = await (await gitFor(await box.agent({ role: 'wide' }), transport)).clone();
    for (const id of (await wide('rev-parse', 'HEAD', 'HEAD:secret', 'HEAD:secret/s')).split('\n'))
      for (const version of [0, 2])
        expect(await git.fails('-c', `protocol.version=${version}`, 'fetch', 'origin', id)).toMatch(
          /not our ref|unadvertised/,
        );
  });

  test('a refused push says why and what to do, and changes nothing', async () => {
    const { box, agent, git } = await cloned(transport, { grants, quota_bytes: 100_000 });
    const other = await box.agent({ role: 'other' });
    const start = await git('rev-parse', 'HEAD');
    await git.commit({ 'docs/c.md': 'c' });
    expect(await git.fails('push', 'origin', 'HEAD:main')).toMatch(/only by a merge[^]*nas propose/);
    expect(await git.fails('push', 'origin', `HEAD:refs/heads/${other.lease.branch}`)).toContain(
      'not a branch of this lease',
    );
    expect(await git.fails('push', 'origin', `:${agent.lease.branch}`)).toContain('nas branch discard');
    for (const [files, message, reason] of [
      [{ 'notes/n.md': 'x' }, 'Edit', /may not write \/notes\/n\.md/],
      [{ 'secret/s': 'x' }, 'Edit', /may not write \/secret\/s/],
      [{ 'docs/big': randomBytes(200_000) }, 'Add', /has room for 100000 more[^]*Propose what is finished/],
      [{ 'docs/c.md': 'c' }, 'Add\n\nPrincipal: somebody', /only the box may write/],
    ]) {
      await git('reset', '--hard', start);
      await git.commit(files, message);
      expect(await git.fails('push')).toMatch(reason);
    }
    expect(await agent.diff()).toEqual([]);
  });
});

test('an SSH key runs only git', async () => {
  const { git } = await cloned('ssh');
  const { username, port } = new URL(git.url);
  const [ssh, ...flags] = git.env.GIT_SSH_COMMAND.split(' ');
  const run = (...words) =>
    execa(ssh, [...flags, '-p', port, `${username}@127.0.0.1`, ...words], { reject: false, all: true, input: '' });
  expect((await run('id')).all).toContain('runs only git');
  expect((await run()).all).toContain('runs only git');
  expect((await run("git-upload-archive '/home.git'")).all).toContain('only fetches from and pushes');
});

test('git works over HTTPS', async () => {
  const { box, agent, git } = await cloned('http');
  const ca = join(git.dir, '../ca.pem');
  writeFileSync(ca, (await box.owner.call('system/certificate')).content);
  const url = `https://any:${agent.token}@127.0.0.1:${box.ports.httpsPort}/git/home.git`;
  Object.assign(git.env, { GIT_SSL_CAINFO: ca });
  expect(await git('ls-remote', url)).toContain('refs/heads/main');
});

test('history starts at the grant, and its ids outlast a restart and thinning', async () => {
  const box = await startWithGateways({ files: { ...FILES, '/docs/gone': 'gone' } });
  await box.change((other) => other.delete('/docs/gone'));
  const agent = await box.agent({ grants, ttl: '900d' });
  const git = await (await gitFor(agent)).clone();
  for (const text of ['1', '2']) await box.seed({ '/docs/b.md': text });
  await box.seed({ '/secret/s': 'changed' });
  await git('fetch');
  const history = await git('log', '--format=%H', 'origin/main');
  expect(history.split('\n')).toHaveLength(3);
  expect(await git('log', '--all', '--name-only')).not.toMatch(/gone|secret/);
  await box.restart();
  await box.wait(400 * DAY);
  await box.seed({ '/docs/b.md': '3' });
  await git('fetch');
  expect(await git('log', '--format=%H', 'origin/main~')).toBe(history);
});

test('a push behind the box is refused, and a merge of main is not taken for its own work', async () => {
  const { box, agent, git } = await cloned('http');
  await git.commit({ 'docs/a.md': lines(20, { 2: 'mine' }) });
  await agent.write({ '/docs/mcp.md': 'm' });
  await git.fails('push');
  await git('pull', '--no-rebase', '--no-edit');
  await git('push');
  await box.seed({ '/docs/a.md': lines(20, { 18: 'theirs' }), '/notes/n.md': 'new' });
  await git('pull', '--no-rebase', '--no-edit', 'origin', 'main');
  await git('push');
  expect(await agent.diff()).toEqual(['modified /docs/a.md', 'added /docs/mcp.md']);
  await agent.propose();
  expect((await box.main())['/docs/a.md']).toBe(lines(20, { 2: 'mine', 18: 'theirs' }));
  await git('pull', '--ff-only');
  await git('commit', '--amend', '-m', 'Rewritten');
  await git('reset', '--hard', 'HEAD~');
  await git.commit({ 'docs/z': 'z' });
  expect(await git.fails('push', '--force')).toContain('never rewritten');
});

test('renames, modes, links and deletions arrive as such, and a gate shows the real name', async () => {
  const { box, agent, git } = await cloned('http', {});
  const { policy } = await box.owner.call('operator/policy/show');
  await box.owner.call('operator/policy/edit', {
    policy: { ...policy, rules: [{ path: '/taxes', review: 'always' }] },
  });
  await git('mv', 'docs/a.md', 'docs/moved.md');
  chmodSync(join(git.dir, 'docs/b.md'), 0o755);
  symlinkSync('../up', join(git.dir, 'docs/link'));
  await git.commit({ 'taxes/🧾領収書.md': 'paid', 'docs/"odd"\\ name': 'o' });
  await git('push');
  const { gate_id } = await agent.gated();
  expect(JSON.stringify((await box.owner.call('operator/gates/show', { gate_id })).reasons)).toContain(
    '/taxes/🧾領収書.md',
  );
  await box.approve({ gate_id });
  expect(await box.trash()).toEqual([]);
  expect((await agent.stat('/docs/b.md')).mode).toBe(0o755);
  expect(await box.main()).toMatchObject({
    '/docs/link': '../up',
    '/docs/moved.md': lines(20),
    '/docs/"odd"\\ name': 'o',
  });
  await git('pull', '--ff-only');
  await git('rm', '-r', 'notes');
  await git.commit({});
  await git('push');
  expect(await agent.diff()).toContain('deleted /notes/n.md');
});

test('empty folders, nested repositories and huge files are never taken for deletions', async () => {
  const box = await startWithGateways({
    files: { '/docs/app/.git/HEAD': 'ref', '/docs/app/x': 'x', '/docs/empty/x': 'x' },
  });
  await box.change(async (other) => {
    await other.delete('/docs/empty/x');
    await other.put('/docs/film', Buffer.alloc(LIMITS.gitFileBytes + 1));
  });
  const agent = await box.agent();
  const git = await (await gitFor(agent)).clone();
  expect(await git('ls-files')).toBe('docs/app/x\ndocs/film');
  expect(String(git.read('docs/film'))).toContain('placeholder');
  await git('rm', 'docs/app/x');
  await git.commit({ 'docs/new': 'new' });
  await git('push');
  expect(await agent.diff()).toEqual(['deleted /docs/app/x', 'added /docs/new']);
  expect(await agent.names('/docs')).toEqual(['app', 'empty', 'film', 'new']);
  rmSync(join(git.dir, 'docs/film'));
  await git.commit({});
  expect(await git.fails('push')).toContain('placeholder for a large file');
  await git('fsck', '--strict');
});

test('a fetch counts as reading: it taints, and spends the budget', async () => {
  const box = await startWithGateways({ files: FILES });
  await box.owner.call('operator/labels/set', { path: '/notes', labels: ['external'] });
  const agent = await box.agent({ grants });
  await (await gitFor(agent)).clone();
  await agent.write({ '/docs/c.md': 'c' });
  const { gate_id } = await agent.gated();
  expect(JSON.stringify(await box.owner.call('operator/gates/show', { gate_id }))).toContain('/notes/n.md');
  const poor = await gitFor(await box.agent({ grants, budgets: { read_bytes: 50 } }));
  expect(await poor.fails('clone', poor.url, '.')).toContain('read_bytes');
});

test('a folder that moves is a rename of each file to Git, on a branch and when its grant follows it', async () => {
  const { box, agent, git } = await cloned('http');
  const renames = () => git('diff', '--name-status', '--find-renames', 'HEAD@{1}', 'HEAD');
  await agent.write({ '/docs/in/c.md': 'c' });
  await git('pull', '--ff-only');
  await agent.move('/docs/in', '/docs/out');
  await git('pull', '--ff-only');
  expect(await renames()).toBe('R100\tdocs/in/c.md\tdocs/out/c.md');

  await box.change((other) => other.move('/docs', '/papers'));
  await git.commit({ 'docs/d.md': 'd' });
  await git('push');
  await git('switch', 'main');
  await git('pull', '--ff-only');
  expect(await renames()).toBe('R100\tdocs/a.md\tpapers/a.md\nR100\tdocs/b.md\tpapers/b.md');
  await agent.propose();
  await git('pull', '--ff-only');
  expect(await git('ls-files', 'papers')).toBe('papers/a.md\npapers/b.md\npapers/d.md\npapers/out/c.md');
});
