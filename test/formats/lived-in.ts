/**
 * A box with a past, and with work in every state of being unfinished. A fixture of it is made as household.ts says,
 * and lived-in-proof.ts opens it.
 */
import { buffer } from 'node:stream/consumers';
import { pack } from 'tar-stream';
import { expect } from 'vitest';
import { lines } from '../support/box.ts';
import { gitFor } from '../support/clients.ts';

export const MENU = '/docs/Café/menú.md'.normalize('NFD');
export const MEMBER = { name: 'ana', password: 'a password of her own' };

const FIRST = [
  MENU,
  ...`/docs/plan.md /docs/2024/taxes/return.txt /docs/2024/letters/bank.txt /mail/in.txt /ana/diary.md /law/will.md
  /photos/2023/may/one.txt /photos/2023/may/two.txt /photos/2023/three.txt /photos/index.md
  /music/folk/reel.txt /music/list.txt /left/same.txt /left/port.txt /right/same.txt /right/deep/starboard.txt
  /again/same.txt /again/old.txt /attic/trunk/letter.txt /attic/lamp.txt /projects/boat/hull.md /projects/boat/rig/sail.md
  /garden/beds/beans.md /garden/tools.md /notes/old.md /notes/disputed.md /recipes/cakes/lemon.md /recipes/cakes/rich/plum.md
  /lists/stale.md /code/src/main.c /code/README`.split(/\s+/),
];

export const AT_WORK = ['behind', 'coder', 'gardener', 'rival', 'cook', 'lister'];
const POINTED_AT = [MENU, '/photos/2023/may/one.txt', '/left/same.txt', '/again/same.txt', '/attic/lamp.txt'];
const LABELLED = ['/mail/in.txt', '/pictures/old/may', '/pictures/index.md', '/left', '/right', '/garden/beds'];
const WITH_HISTORY = `/ /docs /photos /photos/2023/may/one.txt /pictures /pictures/old /pictures/old/may/one.txt /music
  /songs/list.txt /left /left/same.txt /right/deep /again /again/same.txt /again/old.txt /attic/trunk /projects
  /projects/boat /projects/ship/hull.md /lists /nowhere`.split(/\s+/);

/** Each first file says where it began, so that it can be told from a namesake. */
export const textOf = (path, edits = {}) => lines(9, { 1: `From ${path}`, ...edits });

const on = (...paths) => paths.map((path) => ({ path, actions: ['write', 'propose'] }));
const pick = (from, ...names) => Object.fromEntries(names.map((name) => [name, from[name]]));
const byName = async (names, find) => {
  const found = {};
  for (const name of names) found[name] = await find(name);
  return found;
};

async function makeHistory({ owner, change }, meanwhile) {
  const archive = pack();
  for (const path of FIRST) archive.entry({ name: path.slice(1), mode: 0o640 }, textOf(path));
  archive.entry({ name: 'docs/latest', type: 'symlink', linkname: 'plan.md' });
  archive.entry({ name: 'photos/2023/best', type: 'symlink', linkname: 'may/one.txt' });
  for (const name of ['docs/empty', 'photos/2023/june']) archive.entry({ name, type: 'directory', mode: 0o750 });
  archive.finalize();
  await change(async (user) => user.put('/', await buffer(archive), { format: 'tar' }));
  await owner.call('operator/snapshots/create', { name: 'before' });
  await owner.call('operator/labels/set', { path: '/mail', labels: ['external'] });
  await owner.call('operator/labels/set', { path: '/photos/2023', labels: ['shared'] });
  await meanwhile();

  await change((user) => user.move('/music', '/songs'));
  const [{ commit: rename }] = (await owner.call('operator/commits/list')).commits;
  await change((user) => user.move('/photos', '/pictures'));
  await change((user) => user.write({ '/pictures/2023/may/one.txt': 'Retouched\n' }));
  await change((user) => user.move('/pictures/2023', '/pictures/old'));
  await change(async (user) => {
    await user.move('/left', '/aside');
    await user.move('/right', '/left');
    await user.move('/aside', '/right');
  });
  await change((user) => user.delete('/again'));
  await change((user) => user.write({ '/again/same.txt': 'Made again\n' }));
  await change((user) => user.delete('/attic'));
  await change((user) => user.move('/projects/boat', '/projects/ship'));
  await change((user) => user.move('/code/src', '/code/lib'));
  return rename;
}

/** `box` has `owner`, `as`, `change` and `hire`. */
export async function fillLivedIn(box, password) {
  const { owner, change } = box;
  const agents = {};
  const hire = async (role, terms) => (agents[role] = await box.hire({ role, ttl: '90d', memory: false, ...terms }));
  const pointers = [];

  const rename = await makeHistory(box, async () => {
    const reader = await hire('reader');
    for (const path of POINTED_AT) pointers.push((await reader.call('files/read', { path })).evidence[0].pointer);
    const hull = textOf('/projects/boat/hull.md', { 9: 'Tarred' });
    await (await hire('behind')).write({ '/projects/boat/hull.md': hull, '/projects/boat/mast.md': 'Spruce\n' });
    const git = await (await gitFor(await hire('coder', { grants: on('/code') }))).clone();
    await git.commit({ 'code/NEWS': 'Pushed before\n' });
    await git('push');
  });

  await hire('limited', { grants: on('/docs'), exclude: ['/docs/2024/taxes'] });
  const lapsed = await hire('lapsed', { grants: on('/pictures'), exclude: ['/pictures/old'], ttl: '1s' });
  const policy = { rules: [{ path: '/law', review: 'always' }] };
  await owner.call('operator/policy/edit', { content: JSON.stringify(policy), password });
  const member = { name: MEMBER.name, folders: ['/ana', '/docs/2024/letters'], new_password: MEMBER.password };
  await owner.call('operator/people/add', { ...member, password });

  const gardener = await hire('gardener');
  await gardener.move('/garden', '/yard');
  await gardener.delete('/notes/old.md');
  const gates = { gardener: (await gardener.gated()).gate_id };

  const rival = await (await hire('rival')).write({ '/notes/disputed.md': 'Mine\n', '/notes/agreed.md': 'Agreed\n' });
  await change((user) => user.write({ '/notes/disputed.md': 'Theirs\n' }));
  const { proposal_id: conflicted } = await rival.conflicted();

  const cook = await (await hire('cook')).write({ '/recipes/cakes/apple.md': 'Apples\n' });
  await cook.call('checkpoints/create', { name: 'unmoved' });
  await cook.move('/recipes/cakes', '/recipes/baking');
  await cook.write({ '/recipes/baking/bread.md': 'Flour\n' });

  const lister = await hire('lister');
  await lister.delete('/lists/stale.md');
  gates.lister = (await lister.gated()).gate_id;
  await (await lister.write({ '/lists/merged.md': 'Merged\n' })).propose();
  await lister.write({ '/lists/unmerged.md': 'Unmerged\n' });

  const state = async () => (await owner.call('operator/leases/inspect', { lease_id: lapsed.lease.lease_id })).state;
  await expect.poll(state, { timeout: 60_000 }).toBe('expired');
  const leases = await byName(Object.keys(agents), (role) => pick(agents[role].lease, 'lease_id', 'token', 'branch'));
  const facts = { leases, pointers, rename, gates, conflicted };
  return { ...facts, seen: await observe(box, facts), time: Date.now() };
}

export const agentOf = ({ as }, lease) => Object.assign(as(lease.token), { lease });

export async function listing(user, options, path = '/') {
  const found = [];
  for (const entry of (await user.call('files/list', { path, ...options })).entries) {
    const { type, size, mode, mtime, sha256, target } = entry;
    found.push([entry.path, type, size, mode, mtime, sha256, target].join(' ').trim());
    if (type === 'directory') found.push(...(await listing(user, options, entry.path)));
  }
  return found;
}

/** As the owner reads it, within the agent's folders. The agent's own read would take in what people have saved since. */
export async function storedBranch({ owner }, { lease_id, branch }) {
  const { grants } = await owner.call('operator/leases/inspect', { lease_id });
  const all = await listing(owner, { branch });
  return all.filter((line) => grants.some(({ path }) => line.startsWith(path)));
}

/** All that must be the same in any later release. It leaves out diffs, whose shape is not promised. */
export async function observe(box, { leases, pointers, gates, conflicted }) {
  const { owner } = box;
  const agent = (role) => agentOf(box, leases[role]);
  const history = async (path) => (await owner.call('operator/commits/list', { path })).commits;
  const commits = await history('/');
  const ids = (list) => list.map(({ commit }) => commit);
  const git = await gitFor(agent('coder'));
  const seen = {
    commits: commits.map((each) => pick(each, 'commit', 'time', 'run_id', 'lease_id', 'principal', 'approved_by')),
    listings: await byName(ids(commits), (commit) => listing(owner, { branch: 'main', commit })),
    histories: await byName([MENU, ...WITH_HISTORY], async (path) => ids(await history(path))),
    main: await owner.tree({ branch: 'main' }),
    snapshot: (await owner.call('operator/snapshots/browse', { name: 'before' })).commit,
    trash: (await owner.call('operator/trash/list')).entries.map((entry) =>
      pick(entry, 'entry_id', 'path', 'type', 'files', 'bytes', 'commit', 'held_in', 'expires_at'),
    ),
    pointers: await byName(pointers, async (pointer) =>
      pick(await agent('reader').call('evidence/resolve', { pointer }), 'verified', 'sha256', 'content'),
    ),
    labels: await byName(LABELLED, async (path) =>
      pick(await owner.call('operator/labels/show', { path }), 'own', 'labels'),
    ),
    rules: (await owner.call('operator/policy/show')).policy.rules.map((rule) => pick(rule, 'path', 'review')),
    people: (await owner.call('operator/people/list')).people.map((person) => pick(person, 'name', 'folders')),
    leases: await byName(Object.keys(leases), async (role) => {
      const lease = await owner.call('operator/leases/inspect', { lease_id: leases[role].lease_id });
      return pick(lease, 'grants', 'exclude', 'state', 'expires_at');
    }),
    branches: await byName(AT_WORK, (role) => storedBranch(box, leases[role])),
    limited: await listing(agent('limited'), {}),
    gates: await byName(Object.values(gates), async (gate_id) =>
      pick(await owner.call('operator/gates/show', { gate_id }), 'status', 'commit', 'proposal_id'),
    ),
    conflicted: (await owner.call('proposals/show', { proposal_id: conflicted })).conflicts.map(({ path }) => path),
    refs: (await git('ls-remote', git.url)).split('\n'),
  };
  // As a fixture stores it, without what is undefined.
  return JSON.parse(JSON.stringify(seen));
}
