import { expect, test } from 'vitest';
import { accidents, chores } from '../../../../bench/replay/accidents.ts';
import { logOf, noise, snapshot } from '../../../../bench/replay/originals.ts';
import { play } from '../../../../bench/replay/play.ts';
import { DAY, EVERYTHING, startBox } from '../../../../test/support/box.ts';
import { cli } from '../../../../test/support/cli.ts';
import { connectMcp } from '../../../../test/support/mcp.ts';

const many = (count, text, first = 0) =>
  Object.fromEntries(Array.from({ length: count }, (_, at) => [`/notes/${first + at}.md`, text(first + at)]));
const report = (day) =>
  `${noise(300, `day ${day}`).toString('hex').replace(/.{6}/g, '$& ').replace(/.{70}/g, '$&\n')}\n`;

test('every accident stops at a gate, and no chore does', { timeout: 180_000 }, async () => {
  const { client } = (await startBox()).owner;
  const misjudged = [];
  for (const story of await accidents())
    if (!(await play(client, story))) misjudged.push(`${story.kind}: ${story.name}`);
  for (const story of await chores()) if (await play(client, story)) misjudged.push(story.name);
  expect(misjudged).toEqual([]);
});

test('the first page of a long file, written back, is warned of at the write, and stops at a gate that shows it', async () => {
  const box = await startBox();
  await box.save({ '/docs/home.log': logOf(9000) });
  const agent = await box.agent();
  const { client, use } = await connectMcp(box.url(), agent.token);
  const page = await use('nas_read', { path: '/docs/home.log' });
  expect(page.truncated).toBe(true);
  const written = await use('nas_write', { path: '/docs/home.log', content: page.content.replace('door', 'gate') });
  expect(JSON.stringify(written)).toMatch(/home.log loses \d\d% of its content.*use edit.*use append/);
  const refusal = await use('nas_propose');
  expect(JSON.stringify(refusal)).toMatch(/gate_required.*home.log loses \d\d% of its content.*use edit/);
  await client.close();

  const [{ gate_id, reason_codes }] = (await box.owner.call('operator/gates/list')).gates;
  expect(reason_codes).toEqual(['loses_content']);
  const { stdout } = await cli(box.url(), box.owner.token)('gate', 'show', gate_id);
  const [lead] = stdout.split(/^.*\bmodified\b/m);
  expect(lead).toMatch(/home.log loses \d\d% of its content[^]*door opened/);
  expect(await box.owner.bytes('/docs/home.log')).toHaveLength(logOf(9000).length);
});

test('an entry written over a log that was never read stops, and one appended to it merges', async () => {
  const box = await startBox();
  await box.save({ '/docs/home.log': logOf(600) });
  const [careless, careful] = [await box.agent(), await box.agent()];
  await careless.write({ '/docs/home.log': '- new entry\n' });
  expect((await careless.gated()).losses).toMatchObject([{ path: '/docs/home.log' }]);
  await careful.call('files/append', { path: '/docs/home.log', content: '- new entry\n' });
  expect(await careful.propose()).toMatchObject({ status: 'merged' });
  expect(String(await box.owner.bytes('/docs/home.log'))).toBe(`${logOf(600)}- new entry\n`);
});

test("small steps add up over a lease's family, for a day", async () => {
  const box = await startBox();
  await box.import(
    many(70, (at) => `The cat slept until ${at} past nine, and then it went out to see about the birds.`),
  );
  const parent = await box.agent({ ttl: '7d' });
  const replace = async (first, count) => {
    const child = box.as((await parent.call('leases/attenuate', { grants: EVERYTHING })).token);
    const text = (at) => `The dog slept until ${at} past nine, and then it went out to see about the birds.`;
    return child.write(many(count, text, first));
  };
  await (await replace(0, 45)).propose();
  const gate = await (await replace(45, 10)).gated();
  expect(gate.reason_codes).toEqual(['many_files']);
  expect(gate.reasons[0]).toContain('after 45 others within a day');
  await box.wait(DAY + 1000);
  expect(await (await replace(55, 10)).propose()).toMatchObject({ status: 'merged' });
});

test('fifty files that each become a space do not merge, however short they were', async () => {
  const box = await startBox();
  await box.import(many(50, (at) => `note ${at}`));
  const agent = await (await box.agent()).write(many(50, () => ' '));
  expect((await agent.gated()).reason_codes).toContain('loses_content');
});

test('a run may rewrite what it made, and a later one may not', async () => {
  const box = await startBox();
  const maker = await box.agent();
  for (const day of [1, 2]) await (await maker.write({ '/docs/draft.md': report(day) })).propose();
  const later = await (await box.agent()).write({ '/docs/draft.md': report(3) });
  expect((await later.gated()).reason_codes).toEqual(['loses_content']);
});

test('a file that is moved and replaced at once, or deleted and made anew, is judged by what it held', async () => {
  const box = await startBox();
  await box.save({ '/docs/a.log': logOf(300), '/docs/b.log': logOf(200) });
  const [mover, remaker] = [await box.agent(), await box.agent()];
  await mover.move('/docs/a.log', '/docs/c.log');
  await mover.write({ '/docs/c.log': 'short' });
  await remaker.delete('/docs/b.log');
  await remaker.write({ '/docs/b.log': 'short' });
  for (const agent of [mover, remaker]) expect((await agent.gated()).reason_codes).toContain('loses_content');
});

test('filing and adding merge by themselves, however many files they touch', async () => {
  const box = await startBox();
  await box.import(many(120, (at) => `note ${at}`));
  const agent = await box.agent();
  for (let at = 0; at < 120; at++) await agent.move(`/notes/${at}.md`, `/notes/by-month/${at % 12}/${at}.md`);
  await agent.write(many(60, (at) => `new ${at}`, 200));
  expect(await agent.propose()).toMatchObject({ status: 'merged' });
});

test("a deletion's gate says where an identical copy stays, and not of one that goes too", async () => {
  const box = await startBox();
  const [twin, pair] = [await snapshot('twin'), await snapshot('pair')];
  await box.save({ '/photos/a.jpg': twin, '/inbox/a.jpg': twin, '/inbox/b.jpg': pair, '/inbox/c.jpg': pair });
  const agent = await box.agent();
  await agent.delete('/inbox');
  const { gate_id, reasons } = await agent.gated();
  expect(reasons[0]).toContain('An identical copy of 1 stays');
  const { changes } = (await box.owner.call('operator/gates/show', { gate_id })).proposal;
  expect(changes.flatMap(({ path, copy_at }) => (copy_at ? [[path, copy_at]] : []))).toEqual([
    ['/inbox/a.jpg', '/photos/a.jpg'],
  ]);
});

test('an approval that is remembered lets that role rewrite that file, and nothing more', async () => {
  const box = await startBox();
  await box.save({ '/reports/daily.md': report(0), '/reports/yearly.md': report(365) });
  const rewrite = async (role, name, day) =>
    (await box.agent({ role })).write({ [`/reports/${name}.md`]: report(day) });
  const { gate_id } = await (await rewrite('reporter', 'daily', 1)).gated();
  const { commit } = await box.owner.call('operator/gates/show', { gate_id });
  await box.owner.call('operator/gates/approve', { gate_id, commit, remember: true });
  expect((await box.owner.call('operator/policy/show')).policy.rules).toEqual([
    { path: '/reports/daily.md', roles: ['reporter'], allow: ['loses_content'] },
  ]);
  expect(await (await rewrite('reporter', 'daily', 2)).propose()).toMatchObject({ status: 'merged' });
  await (await rewrite('reporter', 'yearly', 3)).gated();
  await (await rewrite('other', 'daily', 4)).gated();
});
