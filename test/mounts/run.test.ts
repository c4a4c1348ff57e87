/** nas run, in a repository that ignores node_modules. */
import { expect, test, vi } from 'vitest';
import { scratch, startBox } from '../support/box.ts';
import { cli } from '../support/cli.ts';

vi.setConfig({ testTimeout: 120_000 });

test('the diff is what will be proposed, says when it is cut, and leaves no false alarm', async () => {
  const box = await startBox();
  await box.import({
    '/app/.git/HEAD': 'ref: refs/heads/main\n',
    '/app/.gitignore': 'node_modules\n',
    '/app/src/index.js': 'one\n',
    '/package.json': '{}',
    '/tax/a': 'a',
  });
  const agent = await box.agent({ grants: [{ path: '/app', actions: ['write', 'propose'] }] });
  const env = { NAS_URL: box.url(), NAS_TOKEN: agent.token, XDG_STATE_HOME: scratch() };
  const run = (script, ...flags) =>
    cli(box.url(), agent.token).run(['run', ...flags, '--', 'sh', '-c', script], { env });
  const fill = (folder) => `mkdir -p ${folder}; for n in $(seq 210); do echo $n >${folder}/$n.js; done`;

  const lookUps = 'ls package.json node_modules .browserslistrc tax 2>/dev/null';
  const installed = await run(`${lookUps}; ${fill('app/node_modules/pad')}; echo two >>app/src/index.js`);
  expect(installed.stderr).toMatch(
    /^modified +\/app\/src\/index.js\n[^]*\+two\s+Left out.*: \/app\/node_modules\.\n[^]*merged/,
  );
  expect(installed.stderr).not.toMatch(/node_modules\/pad|is cut/);
  expect((await box.owner.call('branches/list')).branches.filter(({ unmerged }) => unmerged)).toEqual([]);
  expect((await agent.call('leases/start_run')).notice).toBeUndefined();
  const logged = async (event) =>
    (await box.owner.call('operator/audit/list', { event })).entries.map(({ details }) => details.path).sort();
  expect(await logged('refusal')).toEqual(['/tax']);
  expect(await logged('lookup')).toEqual(
    expect.arrayContaining(['/.browserslistrc', '/node_modules', '/package.json']),
  );

  const many = await run(fill('app/src/made'), '--no-propose');
  expect(many.stderr).toContain('The diff is cut after 200 changes. In all: 210 added.');
});
