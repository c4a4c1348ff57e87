/** Each preview's changes and patches are applied to a plain map of main's files, which must then be main. */
import { posix } from 'node:path';
import { applyPatch } from 'diff';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { lines, startBox } from '../../../test/support/box.ts';

const FILES = ['/d/one', '/d/two', '/d/sub/three', '/d/sub/four', '/d/sub/deep/five', '/d/other/six'];
const edit = fc.record({
  kind: fc.constantFrom('line', 'line', 'line', 'line', 'add', 'move', 'move', 'delete'),
  what: fc.nat(99),
  where: fc.nat(99),
});
const edits = (maxLength) => fc.array(edit, { minLength: 1, maxLength });
const round = fc.record({ agents: edits(5), before: edits(2), meanwhile: edits(2), choice: fc.nat(9999) });

const pick = (items, number) => items.toSorted()[number % items.length];
const under = (path, folder) => `${path}/`.startsWith(`${folder}/`);
const filesOf = (tree) => Object.fromEntries(Object.entries(tree).filter(([path]) => !path.endsWith('/')));

function applied(tree, changes) {
  const result = {};
  const leaving = changes.filter(({ kind }) => kind === 'deleted' || kind === 'renamed');
  for (const [path, text] of Object.entries(tree)) {
    const [nearest] = leaving
      .filter((change) => under(path, change.from ?? change.path))
      .sort((a, b) => (b.from ?? b.path).length - (a.from ?? a.path).length);
    if (nearest?.kind !== 'deleted')
      result[nearest ? nearest.path + path.slice((nearest.from ?? nearest.path).length) : path] = text;
  }
  for (const { kind, type, path, patch } of changes)
    if (kind !== 'deleted' && type === 'file' && patch)
      result[path] = applyPatch(kind === 'added' ? '' : result[path], patch);
  return result;
}

async function run(rounds, tally) {
  const box = await startBox();
  const { owner } = box;
  await box.save(Object.fromEntries(FILES.map((path) => [path, lines(20, { 20: path })])));
  await owner.call('operator/policy/edit', { content: 'rules: [{ review: always }]' });
  const main = async () => filesOf(await box.main());
  let serial = 0;

  async function change(user, steps, on = {}) {
    for (const { kind, what, where } of steps) {
      const tree = filesOf(await user.tree(on));
      const folders = [...new Set(['/d', ...Object.keys(tree).map(posix.dirname)])];
      const [file, fresh] = [
        pick(Object.keys(tree).slice(0, kind === 'line' ? 2 : 99), what),
        `${pick(folders, where)}/n${serial++}`,
      ];
      const target = what % 3 ? file : pick(folders.slice(1), what);
      if (kind === 'add' || !file) await user.write({ [fresh]: lines(20, { 20: fresh }) }, on);
      else if (kind === 'line')
        await user.write(
          {
            [file]: tree[file]
              .split('\n')
              .with(7 * (where % 3), `edit ${serial}`)
              .join('\n'),
          },
          on,
        );
      else if (kind === 'delete' && target) await user.call('files/delete', { path: target, recursive: true, ...on });
      else if (target && !under(fresh, target)) await user.call('files/move', { from: target, to: fresh, ...on });
    }
  }
  const byOwner = (steps) => box.byOwner((on) => change(owner, steps, on));

  /** Gives what the last answer's preview said, unless main took it at once. */
  async function resolve({ proposal_id }, choice) {
    let shown;
    for (let at = 0; ; at++) {
      const { conflicts: [conflict] = [] } = await owner.call('proposals/show', { proposal_id, patch: true });
      if (!conflict) return shown;
      const { path, hunks, against } = conflict;
      const take = pick(['main', 'branch', 'both'], choice + at);
      const sides =
        take === 'both' ? undefined : hunks?.map((_, place) => pick(['main', 'branch', 'both'], choice >> place));
      const answer = { proposal_id, path, take, hunks: sides, against };
      const before = await main();
      shown = await owner.call('operator/proposals/resolve', { ...answer, dry_run: true });
      expect(await main()).toEqual(before);
      const outcome = await owner.call('operator/proposals/resolve', answer);
      expect(outcome.conflicts ?? []).toEqual(shown.conflicts ?? []);
      if (outcome.status === 'merged') expect(await main()).toEqual(applied(before, shown.changes));
      tally.resolved++;
    }
  }

  async function undo(commit, choice) {
    const request = { commit, whole_run: choice % 2 === 0, resolve: [] };
    const preview = () => owner.call('operator/commits/preview_revert', { ...request, patch: true });
    let shown = await preview();
    for (; shown.conflicts.length; shown = await preview())
      request.resolve.push({ path: shown.conflicts[0].path, take: pick(['main', 'branch', 'both'], choice >> 1) });
    const before = await main();
    await owner.call('operator/commits/revert', { ...request, preview: shown.preview });
    expect(await main()).toEqual(applied(before, shown.changes));
    tally[request.resolve.length ? 'undoneOverConflict' : 'undone']++;
  }

  for (const { agents, before, meanwhile, choice } of rounds) {
    const agent = await box.agent();
    await change(agent, agents);
    await byOwner(before);
    const proposal = await agent.propose().catch((error) => error.body.details ?? Promise.reject(error));
    if (choice % 2) await byOwner(meanwhile);
    if (proposal.status === 'merged') continue;
    const resolved = await resolve(proposal, choice);
    const { gate_id, status, changes } = await owner.call('proposals/show', {
      proposal_id: proposal.proposal_id,
      patch: true,
    });
    if (resolved && status !== 'merged') expect(changes).toMatchObject(resolved.changes);
    if (status !== 'pending') continue;

    const isPartial = choice % 3 === 0 && changes.length > 1;
    const part = isPartial
      ? {
          [choice % 2 ? 'only' : 'except']: [
            pick(
              changes.map(({ path }) => path),
              choice,
            ),
          ],
        }
      : {};
    const gate = await owner.call('operator/gates/show', { gate_id, patch: true, ...part });
    if (gate.proposal.conflicts?.length || gate.proposal.changes.length === 0) continue;
    const earlier = await main();
    const approval = { gate_id, commit: gate.commit, preview: gate.proposal.preview, ...part };
    const { commit } = await owner.call('operator/gates/approve', approval);
    expect(await main()).toEqual(applied(earlier, gate.proposal.changes));
    tally[isPartial ? 'inPart' : 'approved']++;
    if (choice % 5 < 3) await byOwner(meanwhile).then(() => undo(commit, choice));
  }
  await owner.expectClean();
  await box.stop();
}

test('the preview of every approval, resolution and undo is its result', { timeout: 3_000_000 }, async () => {
  const tally = { approved: 0, inPart: 0, resolved: 0, undone: 0, undoneOverConflict: 0 };
  await fc.assert(
    fc.asyncProperty(fc.array(round, { minLength: 4, maxLength: 4 }), (rounds) => run(rounds, tally)),
    {
      seed: Number(process.env.SEED ?? 20261231),
      numRuns: process.env.NAS_LONG ? 200 : 12,
      endOnFailure: true,
      unbiased: true,
    },
  );
  expect(Object.entries(tally).filter(([, count]) => count < 2)).toEqual([]);
});
