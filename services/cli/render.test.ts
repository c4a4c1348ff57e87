import { parsePatch } from 'diff';
import { expect, test } from 'vitest';
import { startBox } from '../../test/support/box.ts';
import { cli } from '../../test/support/cli.ts';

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
