/** The proof that a fixture of lived-in.ts opened whole, and that its unfinished work can be finished. */
import { expect } from 'vitest';
import { gitFor } from '../support/clients.ts';
import { agentOf, AT_WORK, listing, MEMBER, MENU, observe, storedBranch, textOf } from './lived-in.ts';

const isWithin = (path, folder) => path === folder || path.startsWith(`${folder}/`);
const only = (tree, keep) => Object.fromEntries(Object.entries(tree).filter(([path]) => keep(path)));
const without = (tree, folder) => only(tree, (path) => !isWithin(path, folder));
const moved = (tree, from, to) =>
  Object.fromEntries(
    Object.entries(tree).map(([path, text]) => [isWithin(path, from) ? to + path.slice(from.length) : path, text]),
  );

/** `box` has `owner`, `as` and `change`. `saved` is what a person saves before the agents come back. */
export async function expectLivedInWhole(box, facts, password, saved) {
  const { owner } = box;
  const agent = (role) => agentOf(box, facts.leases[role]);
  const approve = async (gate_id) => {
    const { commit } = await owner.call('operator/gates/show', { gate_id });
    await owner.call('operator/gates/approve', { gate_id, commit, password });
  };
  let { main } = facts.seen;
  const expectMain = async (wanted) => expect(await owner.tree({ branch: 'main' })).toEqual((main = wanted));

  await owner.expectClean();
  // A folder's history has the edits that were made in it under an earlier name, which format 3's release left out.
  const { histories } = facts.seen;
  const followed = { ...histories, '/pictures/old': histories['/pictures/old/may/one.txt'] };
  expect(await observe(box, facts)).toEqual({ ...facts.seen, histories: followed });
  expect((await owner.stat(MENU.normalize('NFC'), 'main')).path).toBe(MENU);
  expect(await agent('limited').found('bank')).toEqual(['/docs/2024/letters/bank.txt']);
  expect(await agent('limited').found('taxes')).toEqual([]);
  expect(await owner.found('retouched', { branch: 'main' })).toEqual(['/pictures/old/may/one.txt']);
  expect((await box.as().call('session/open', MEMBER)).person).toMatchObject({ name: MEMBER.name });

  if (saved) await box.save(saved);
  await expectMain({ ...main, ...saved });
  for (const role of AT_WORK)
    expect(await listing(agent(role), {}), role).toEqual(await storedBranch(box, facts.leases[role]));
  expect(await agent('coder').tree()).toMatchObject({ '/code/NEWS': 'Pushed before\n', ...saved });

  const lapsed = agent('lapsed');
  await lapsed.fails('files/list', {}, 'lease_expired');
  await owner.call('operator/leases/renew', { lease_id: lapsed.lease.lease_id, ttl: '1d' });
  expect(Object.keys(await lapsed.tree())).toEqual(['/pictures/index.md']);

  await approve(facts.gates.gardener);
  await expectMain(without(moved(main, '/garden', '/yard'), '/notes/old.md'));

  const resolved = await owner.call('operator/proposals/resolve', {
    proposal_id: facts.conflicted,
    path: '/notes/disputed.md',
    take: 'branch',
  });
  // Before format 5, nobody had been asked about cutting this file to one line.
  if (resolved.status !== 'merged') await approve(resolved.gate_id);
  await expectMain({ ...main, '/notes/disputed.md': 'Mine\n', '/notes/agreed.md': 'Agreed\n' });

  await agent('behind').propose();
  const hull = textOf('/projects/boat/hull.md', { 9: 'Tarred' });
  await expectMain({ ...main, '/projects/ship/hull.md': hull, '/projects/ship/mast.md': 'Spruce\n' });

  const cook = agent('cook');
  const recipes = { ...only(main, (path) => isWithin(path, '/recipes')), '/recipes/cakes/apple.md': 'Apples\n' };
  await cook.call('checkpoints/create', { name: 'moved' });
  await cook.call('checkpoints/restore', { name: 'unmoved' });
  expect(await cook.tree({}, '/recipes')).toEqual(recipes);
  await cook.call('checkpoints/restore', { name: 'moved' });
  await cook.propose();
  await expectMain({
    ...moved({ ...main, ...recipes }, '/recipes/cakes', '/recipes/baking'),
    '/recipes/baking/bread.md': 'Flour\n',
  });

  const lister = agent('lister');
  await lister.fails('files/write', { path: '/lists/stale.md', content: 'Back' }, 'gate_required');
  await lister.propose();
  await expectMain({ ...main, '/lists/unmerged.md': 'Unmerged\n' });
  await approve(facts.gates.lister);
  await expectMain(without(main, '/lists/stale.md'));

  const git = await (await gitFor(agent('coder'))).clone();
  const before = (branch) => facts.seen.refs.find((line) => line.endsWith(`refs/heads/${branch}`)).split('\t')[0];
  await git('merge-base', '--is-ancestor', before(facts.leases.coder.branch), 'HEAD');
  await git.commit({ 'code/NEWS': 'Pushed after\n' });
  await git('push');
  await agent('coder').propose();
  await expectMain({ ...main, '/code/NEWS': 'Pushed after\n' });
  await git('fetch');
  await git('merge-base', '--is-ancestor', before('main'), 'origin/main');
  expect(await git('ls-tree', '-r', '--name-only', 'origin/main')).toBe('code/NEWS\ncode/README\ncode/lib/main.c');
  await git('fsck', '--strict');

  await owner.call('operator/commits/revert', { commit: facts.rename });
  await expectMain(moved(main, '/songs', '/music'));
  const first = await owner.tree({ branch: 'main', commit: facts.seen.snapshot });
  await owner.call('operator/trash/restore', { path: '/attic' });
  await expectMain({ ...main, ...only(first, (path) => isWithin(path, '/attic')) });
  await owner.call('operator/snapshots/restore', { name: 'before', path: '/photos' });
  await expectMain({ ...main, ...only(first, (path) => isWithin(path, '/photos')) });
  await owner.call('operator/snapshots/restore', { name: 'before', path: '/again' });
  await expectMain({ ...main, ...only(first, (path) => isWithin(path, '/again')) });

  const reader = await agent('reader').write({ '/law/codicil.md': 'Signed\n' });
  const { gate_id } = await reader.gated();
  expect((await owner.call('operator/gates/show', { gate_id })).reason_codes).toEqual(['policy']);
  await owner.expectClean();
}
