/** The owner writes rules, and sees what they cover, in Chromium. Each test's rules stay for the next. */
import { expect, test } from 'vitest';
import { statement } from '../../bench/replay/originals.ts';
import { lines } from '../support/box.ts';
import { sharedRoom } from './room.ts';

const room = sharedRoom();
const lastRule = () => room.page.locator('section', { has: room.page.getByLabel(/^Folder/) }).last();
const rules = async () => (await room.owner.call('operator/policy/show')).policy.rules;

async function openPolicy() {
  await room.page.visit('/');
  await room.page.see('Done today without asking');
  await room.page.visit('/policy');
  await room.page.see('Add a rule');
}

async function addRule(path, roles = '') {
  await openPolicy();
  await room.page.use('Add a rule');
  await lastRule()
    .getByLabel(/^Folder/)
    .fill(path);
  await lastRule()
    .getByLabel(/^Agents/)
    .fill(roles);
}

async function save() {
  const reloaded = room.page.waitForResponse(/policy\/show/);
  await room.page.use('Save');
  await reloaded;
}

test('a rule typed in other capitals protects its folder from its agent, and follows the folder when it moves', async () => {
  await room.save({ '/taxes/2025.md': lines(9) });
  const agent = await room.agent('taxbot');
  await addRule('/Taxes', 'Taxbot');
  await save();
  await expect
    .poll(() =>
      lastRule()
        .getByLabel(/^Folder/)
        .inputValue(),
    )
    .toBe('/taxes');

  await room.byOwner((on) => room.owner.call('files/move', { from: '/taxes', to: '/Returns', ...on }));
  await openPolicy();
  expect(
    await lastRule()
      .getByLabel(/^Folder/)
      .inputValue(),
  ).toBe('/Returns');
  expect(await lastRule().locator('.note').count()).toBe(0);
  await agent.write({ '/Returns/2026.md': 'new\n' });
  await room.openGate(agent);
  await room.page.see('that you always review');
});

test('a rule that covers nothing is marked for as long as it does', async () => {
  await addRule('/Pension', 'adviser');
  await save();
  await room.page.see('Saved, but a rule names something that does not exist.');
  await openPolicy();
  expect(await lastRule().locator('.note').allInnerTexts()).toEqual([
    expect.stringMatching(/covers nothing.* \/Pension$/),
    expect.stringMatching(/^No agent has this name.* adviser$/),
  ]);
  await room.page.inspect('policy-gaps');

  await room.save({ '/Pension/plan.md': 'plan\n' });
  await room.agent('adviser');
  await openPolicy();
  expect(await lastRule().locator('.note').count()).toBe(0);
});

test("a trial replays what agents proposed: not the part that was approved, nor the owner's own edits", async () => {
  const { page, owner } = room;
  const { proposals: earlier } = await owner.call('operator/policy/dry_run', { policy: { rules: await rules() } });
  await room.save({ '/Music/old.txt': 'old\n', '/Health/doctor.md': 'doctor\n' });
  const agent = await room.agent('helper');
  await (await agent.write({ '/Health/dentist.md': 'dentist\n' })).propose({ intent: 'Note the dentist' });
  await agent.write({ '/Music/new.txt': 'new\n' });
  await agent.delete('/Music/old.txt');
  await room.openGate(agent);
  await page.tick('Include old.txt');
  await room.answer('Approve 1 of 2');

  await addRule('/Health');
  await page.use('Try it on past changes');
  await page.see(
    `Of ${earlier + 2} past changes, 1 more would have waited for you, and 0 more would have gone through.`,
  );
  expect(await room.card('Try it on past changes').getByRole('listitem').allInnerTexts()).toEqual([
    expect.stringContaining('Note the dentist'),
  ]);
});

test('"approve, and do not ask again" writes a rule for that file and that agent alone', async () => {
  const path = '/Reports/daily.csv';
  await room.save({ [path]: statement(60, '01') });
  const agent = await room.agent('reporter');
  await room.openGate(await agent.write({ [path]: statement(60, '02') }));
  await room.answer('Approve, and do not ask again');
  expect((await rules()).at(-1)).toEqual({ path, roles: ['reporter'], allow: ['loses_content'] });
  await openPolicy();
  expect(await lastRule().getByLabel('Rewriting or cutting files').isChecked()).toBe(true);

  expect((await (await agent.write({ [path]: statement(60, '03') })).propose()).status).toBe('merged');
  await (await (await room.agent('stranger')).write({ [path]: statement(60, '04') })).gated();
});
