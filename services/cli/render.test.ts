import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parsePatch } from 'diff';
import { expect, test } from 'vitest';
import { startBox } from '../../test/support/box.ts';
import { CHECKOUT, cli } from '../../test/support/cli.ts';
import { render } from './render.ts';

test("a patch's header shows the real name, which cannot forge a line or reach the terminal", async () => {
  const readable = ['/taxes/🧾領収書.md', '/taxes/👩‍👧 año.md'];
  const odd = ['/taxes/é\n+forged', '/taxes/é\u001b[2J\u009b2J', '/taxes/é\u202edm.exe\u2028', '/taxes/"é\\303\\251 '];
  const names = [...readable, ...odd];
  const box = await startBox({ files: Object.fromEntries(names.map((name) => [name, `${names.indexOf(name)}\n`])) });
  const agent = await box.agent();
  for (const name of names) await agent.delete(name);
  const { gate_id } = await agent.gated();
  const { stdout } = await cli(box.url(), box.owner.token)('gate', 'show', gate_id);
  for (const name of readable) expect(stdout).toContain(`\n--- ${name}\n+++ /dev/null\n`);
  expect(stdout).toContain('\n--- "/taxes/é\\n+forged"\n');
  expect(stdout.replaceAll('\n', '')).not.toMatch(/[\p{Cc}\p{Bidi_Control}\p{Zl}]/u);
  expect(stdout).not.toMatch(/^\+forged/m);
  const headers = stdout.match(/^--- .*\n\+\+\+ .*\n/gm);
  expect(headers.map((header) => parsePatch(header)[0].oldFileName).sort()).toEqual(names.toSorted());
});

test('replies about many files give one name to a line, and say what was left out', async () => {
  const notes = Object.fromEntries(Array.from({ length: 30 }, (_, at) => [`/n/${at}, old.md`, 'tax withheld\n']));
  const photo = readFileSync(join(CHECKOUT, 'test/samples/media/photo.jpg'));
  const box = await startBox({
    files: { ...notes, '/n/\u001b[2J.md': Buffer.from([0, 1, 2, 0, 0, 255]), '/p/a.jpg': photo, '/e.md': 'e\u001b[2J' },
  });
  const agent = await box.agent();
  const shown = async (name, request) => render(await agent.call(name, request));

  expect(await shown('files/search', { query: 'tax', path: '/n', paths_only: true, limit: 2 })).toMatch(
    /^(\/n\/\d+, old\.md\n){2}\.\.\. and 28 more\n\nNot searched: 1\n {2}\/n\/\\u001b\[2J\.md: \w[^\n]+$/,
  );
  expect(await shown('files/search', { query: 'how much tax was withheld in 2025?' })).toMatch(
    /^\/n\/\d+, old\.md +\[partial\] tax withheld$/m,
  );
  expect(await shown('files/search', { query: 'zebra', path: '/e.md' })).toBe('Nothing was found.');
  expect(await shown('files/list', { path: '/p', fields: ['location'] })).toMatch(/a\.jpg +-33\.8568, -70\.6483$/m);
  expect(
    (await cli(box.url(), agent.token)('cat', '--paths', '/n/0, old.md', '--paths', '/e.md', '--paths', '/none'))
      .stdout,
  ).toMatch(/^==> \/n\/0, old\.md <==\ntax withheld\n\n==> \/e\.md <==\ne\\u001b\[2J\n\n==> \/none <==\n\(.+\)$/);
  expect(await shown('files/replace', { path: '/n', old_text: 'tax', new_text: 'levy', glob: '*.md' })).toMatch(
    /^count +30$[^]*\n\n(\/n\/\d+, old\.md\n)+\.\.\. and \d+ more\n\nSkipped: 1\n {2}\/n\/\\u001b\[2J\.md: it is not plain text$/m,
  );
  expect(await shown('files/move', { from: '/p', to: '/{year}', glob: '*' })).toContain('\n/p/a.jpg -> /2024/a.jpg');
});
