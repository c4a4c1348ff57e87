import { expect, test } from 'vitest';
import { DAY, lines, startBox } from '../../../test/support/box.ts';

const show = async (box, { gate_id }, choice) => box.owner.call('operator/gates/show', { gate_id, ...choice });

async function inConflict(path, [base, mains, branchs], more = {}) {
  const box = await startBox({ files: { [path]: base, ...more } });
  const agent = await (await box.agent()).write({ [path]: branchs });
  await box.save({ [path]: mains });
  return { box, agent };
}

test("a conflict is settled hunk by hunk, and both sides' other edits stay", async () => {
  const sides = [{}, { 2: 'main', 7: 'main', 10: 'ten' }, { 2: 'branch', 7: 'branch', 19: 'nineteen' }];
  const { box, agent } = await inConflict(
    '/d/a.md',
    sides.map((edits) => lines(20, edits)),
  );
  const { proposal_id } = await agent.conflicted();
  const [{ hunks }] = (await box.owner.call('proposals/show', { proposal_id, patch: true })).conflicts;
  expect(hunks).toMatchObject([2, 7].map((line) => ({ line, main: 'main\n', branch: 'branch\n' })));
  const answer = { proposal_id, path: '/d/a.md', take: 'branch', hunks: ['main', 'branch'], reason: 'Mine is newer' };
  await box.owner.call('operator/proposals/resolve', answer);
  expect(await box.owner.read('/d/a.md')).toBe(lines(20, { 2: 'main', 7: 'branch', 10: 'ten', 19: 'nineteen' }));
  expect((await agent.call('leases/show')).not_landed).toMatchObject([{ path: '/d/a.md', reason: 'Mine is newer' }]);
});

test("an answer to a conflict is refused once main's side is no longer the one that was shown", async () => {
  const { box, agent } = await inConflict('/d/a.md', ['base', 'main', 'branch']);
  const { proposal_id } = await agent.conflicted();
  const [{ against }] = (await box.owner.call('proposals/show', { proposal_id })).conflicts;
  await box.save({ '/d/a.md': 'newer' });
  const resolving = box.owner.call('operator/proposals/resolve', {
    proposal_id,
    path: '/d/a.md',
    take: 'branch',
    against,
  });
  await expect(resolving).rejects.toThrow(/changed/);
  expect(await box.owner.read('/d/a.md')).toBe('newer');
});

test('both sides of a conflict are kept under a name that is as long as one can be', async () => {
  const path = `/d/${'é'.repeat(123)}.txt`;
  const { box, agent } = await inConflict(path, ['base', 'main', 'branch']);
  await box.resolve(await agent.conflicted(), path, 'both');
  const kept = await box.main();
  expect(Object.values(kept).sort()).toEqual(['branch', 'main']);
  for (const name of Object.keys(kept)) expect(name).toMatch(/^\/d\/é+.*\.txt$/);
});

test('a partial choice lasts through a conflict and a restart, and the agent is told what stayed out', async () => {
  const box = await startBox({ files: { '/d/a': 'a', '/d/keep': 'k', '/d/go': 'g' } });
  const agent = await (await box.agent()).write({ '/d/a': 'branch' });
  for (const path of ['/d/keep', '/d/go']) await agent.delete(path);
  const gate = await agent.gated();
  const { commit } = await show(box, gate);
  await box.save({ '/d/a': 'main' });
  const partly = { gate_id: gate.gate_id, commit, except: ['/d/keep'], reason: 'I need it' };
  await box.owner.fails('operator/gates/approve', partly, 'merge_conflict');
  await box.restart();
  const resolved = await box.resolve(gate, '/d/a', 'branch');
  if (resolved.status !== 'merged') await box.approve(resolved);
  expect(await box.main()).toEqual({ '/d/a': 'branch', '/d/keep': 'k' });
  expect((await agent.call('proposals/show', { proposal_id: gate.proposal_id })).not_landed).toMatchObject([
    { path: '/d/keep' },
  ]);
});

test('a conflict in what a person had left out can be settled, and the rest of the choice stands', async () => {
  const box = await startBox({ files: { '/d/a': lines(20), '/d/b': lines(20), '/d/keep': 'k' } });
  const edited = (text) => ({ '/d/a': lines(20, { 2: text }), '/d/b': lines(20, { 2: text }) });
  const agent = await (await box.agent()).write(edited('branch'));
  await agent.delete('/d/keep');
  const { gate_id, proposal_id } = await agent.gated();
  const { commit } = await show(box, { gate_id });
  await box.save(edited('main'));
  await box.owner.fails('operator/gates/approve', { gate_id, commit, except: ['/d/b', '/d/keep'] }, 'merge_conflict');

  const answer = { proposal_id, path: '/d/b', take: 'main', hunks: ['branch'] };
  const { text } = await box.owner.call('operator/proposals/resolve', { ...answer, dry_run: true });
  expect(text).toBe(lines(20, { 2: 'branch' }));
  await box.owner.call('operator/proposals/resolve', answer);
  await box.resolve({ proposal_id }, '/d/a', 'branch');
  expect((await box.owner.call('proposals/show', { proposal_id })).choice.except).toEqual(['/d/b', '/d/keep']);
  await box.owner.call('operator/gates/approve', { gate_id, commit, except: ['/d/keep'] });
  expect(await box.main()).toEqual({ ...edited('branch'), '/d/keep': 'k' });
});

test('an agent is told why a proposal was sent back or denied', async () => {
  const box = await startBox({ files: { '/d/a': 'a' } });
  const agent = await box.agent();
  await agent.delete('/d/a');
  await box.owner.call('proposals/withdraw', { proposal_id: (await agent.gated()).proposal_id, reason: 'Not yet' });
  await box.owner.call('operator/gates/deny', { gate_id: (await agent.gated()).gate_id, reason: 'Never' });
  expect((await agent.call('leases/show')).not_landed.map(({ reason }) => reason).sort()).toEqual(['Never', 'Not yet']);
});

test('an approval is refused when it would no longer do what was shown', async () => {
  const box = await startBox({ files: { '/d/a': lines(20), '/d/b': 'b' } });
  const agent = await (await box.agent()).write({ '/d/a': lines(20, { 2: 'two' }) });
  await agent.delete('/d/b');
  const gate = await agent.gated();
  const { commit, proposal } = await show(box, gate);
  await box.save({ '/d/a': lines(20, { 15: 'fifteen' }) });
  const approving = box.owner.call('operator/gates/approve', {
    gate_id: gate.gate_id,
    commit,
    preview: proposal.preview,
  });
  await expect(approving).rejects.toThrow('Look at it again');
  expect(await box.owner.read('/d/b')).toBe('b');
});

test("a trial of a policy replays what agents proposed, and none of a person's own edits", async () => {
  const box = await startBox();
  await box.save({ '/d/a': 'a', '/d/b': 'b' });
  const agent = await (await box.agent()).write({ '/d/a': 'A' });
  await agent.delete('/d/b');
  const gate = await agent.gated();
  const { commit } = await show(box, gate);
  await box.owner.call('operator/gates/approve', { gate_id: gate.gate_id, commit, except: ['/d/b'] });
  const trial = await box.owner.call('operator/policy/dry_run', { content: 'rules: [{path: /d, review: always}]' });
  expect(trial).toMatchObject({ proposals: 1, newly_gated: 0, newly_merged: 0 });
});

test("a rule's near miss is matched, and one that covers nothing is marked for as long as it does", async () => {
  const box = await startBox({ files: { '/taxes/a': 'a' } });
  const agent = await box.agent({ role: 'taxbot' });
  const content = 'rules: [{path: /Taxes, roles: Taxbot, review: always}, {path: /wills, review: always}]';
  await box.owner.call('operator/policy/edit', { content });
  expect((await (await agent.write({ '/taxes/b': 'b' })).gated()).reason_codes).toEqual(['policy']);
  const gaps = async () => (await box.owner.call('operator/policy/show')).gaps;
  expect(await gaps()).toEqual([{ rule: 1, paths: ['/wills'], roles: [] }]);
  await box.save({ '/wills/mine': 'all to the cat' });
  expect(await gaps()).toEqual([]);
});

test('a run that was undone is marked so, cannot be undone twice, and leaves nothing in the trash', async () => {
  const box = await startBox();
  await box.save({ '/d/a': 'a', '/d/b': 'b' });
  const agent = await box.agent();
  await (await agent.write({ '/d/c': 'c' })).propose({ intent: 'Add c' });
  expect((await box.owner.call('operator/commits/unasked')).runs).toMatchObject([
    { role: 'cleo', intent: 'Add c', within: '/d/c', undone: false },
  ]);
  await agent.delete('/d/a');
  const { commit } = await box.merge(agent);
  const undo = await box.owner.call('operator/commits/revert', { commit, whole_run: true });
  expect(await box.main()).toEqual({ '/d/a': 'a', '/d/b': 'b' });
  expect(await box.owner.call('operator/commits/show', { commit })).toMatchObject({ undone_by: undo.commit });
  expect((await box.owner.call('operator/commits/show', undo)).intent).toMatch(/cleo/);
  expect((await box.owner.call('operator/commits/unasked')).runs).toMatchObject([{ undone: true }]);
  expect((await box.trash()).map(({ path }) => path)).toEqual(['/d/c']);
  await box.owner.fails('operator/commits/revert', { commit }, 'invalid_request');
});

test('the version that was just replaced can be read and restored, however old it was', async () => {
  const box = await startBox();
  await box.save({ '/d/a': 'first' });
  await box.save({ '/d/other': 'x' });
  await box.wait(40 * DAY);
  await box.owner.call('operator/trash/empty');
  await box.save({ '/d/a': 'second' });
  const story = await box.owner.call('operator/explain', { path: '/d/a' });
  const { commit, kept } = story.history.at(-1);
  expect(kept).toBe(true);
  expect(await box.owner.read('/d/a', { commit })).toBe('first');
  await box.owner.call('operator/commits/restore', { commit, path: '/d/a' });
  expect(await box.owner.read('/d/a')).toBe('first');
});

test.each(['pages', 'rtfd', 'photoslibrary'])('a .%s folder merges as one unit', async (type) => {
  const folder = `/d/Letter.${type}`;
  const box = await startBox({ files: { [`${folder}/index`]: 'index', [`${folder}/data/1`]: 'one' } });
  const agent = await (await box.agent()).write({ [`${folder}/index`]: 'branch' });
  await box.save({ [`${folder}/data/1`]: 'main' });
  const proposal = await agent.conflicted();
  expect(proposal.conflicts).toMatchObject([{ path: folder, kind: 'package' }]);
  await box.resolve(proposal, folder, 'branch');
  expect(await box.main()).toEqual({ [`${folder}/index`]: 'branch', [`${folder}/data/1`]: 'one' });
});
