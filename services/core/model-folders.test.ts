/**
 * Two agents move, edit and delete at random in a tree of folders, one of them over a folder that it cannot see. Each
 * step is compared with a model made of plain maps.
 */
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { startBox } from '../../test/support/box.ts';
import { ROOT_ENTRY } from './catalog/entry.ts';
import { walk } from './catalog/tree.ts';

const FILES = ['/a/one', '/a/b/two', '/a/b/hidden/secret', '/a/marked/kept', '/c/three', '/c/d/four', '/e/five'];
const KINDS = 'write write add move move move move delete propose propose propose update deny restore revert restart';
const step = fc.record({
  kind: fc.constantFrom(...KINDS.split(' ')),
  who: fc.constantFrom(0, 1),
  what: fc.nat(99),
  where: fc.nat(99),
  name: fc.constantFrom('a', 'b', 'c', 'x', 'y'),
});

// A tree maps each node to its parent, its name and, for a file, its hash. Every text is unique, so two edits conflict.
const read = (state) =>
  Object.fromEntries(
    [...walk(state, ROOT_ENTRY)].flatMap((entry) =>
      entry?.parent
        ? [[entry.node, { parent: entry.parent, name: entry.key.split('/').at(-1), hash: entry.hash }]]
        : [],
    ),
  );
const pathIn = (tree, id, depth = 0) =>
  id === 'root' ? '' : tree[id] && depth < 50 ? `${pathIn(tree, tree[id].parent, depth + 1)}/${tree[id].name}` : '?';
const files = (tree) =>
  Object.fromEntries(Object.entries(tree).flatMap(([id, { hash }]) => (hash ? [[pathIn(tree, id), hash]] : [])));
const under = (path, folder) => `${path}/`.startsWith(`${folder}/`);
const isSecret = (path) => /\/hidden(\/|$)/.test(path);
const pick = (items, number) => items.toSorted()[number % items.length];

/** The files after a merge, or undefined where the product may merge or stop. */
function merge(base, main, branch, isBlind) {
  const place = (entry) => `${entry.parent}/${entry.name}`;
  const paths = (tree) => new Map(Object.keys(tree).map((id) => [pathIn(tree, id), id]));
  // What is made anew where something vanished is taken for that thing.
  const [was, mains, branches] = [base, main, branch].map(paths);
  const isRemade = (side, ids) => [...ids].some(([path, id]) => !base[id] && was.has(path) && !side[was.get(path)]);
  if (isRemade(main, mains) || isRemade(branch, branches)) return undefined;
  const merged = {};
  const staying = {};
  for (const id of Object.keys({ ...base, ...main, ...branch })) {
    const [old, theirs, ours] = [base[id], main[id], branch[id]];
    if (isBlind && isSecret(pathIn(theirs ? main : base, id))) {
      if (theirs?.hash) staying[pathIn(main, id)] = theirs.hash;
    } else if (!old) merged[id] = theirs ?? ours;
    else if (!theirs || !ours) {
      const rest = theirs ?? ours;
      if (rest && (rest.hash !== old.hash || pathIn(theirs ? main : branch, id) !== pathIn(base, id))) return undefined;
    } else {
      const sides = (trait) => (trait(ours) === trait(old) ? theirs : trait(theirs) === trait(old) ? ours : undefined);
      const [placed, written] = [sides(place), sides(({ hash }) => hash)];
      if (!placed || !written) return undefined;
      merged[id] = { ...placed, hash: written.hash };
    }
  }
  const all = Object.keys(merged).map((id) => pathIn(merged, id));
  const isBlocked = Object.keys(staying).some((path) => Object.keys(files(merged)).some((file) => under(path, file)));
  if (isBlocked || new Set(all).size < all.length || all.some((path) => path.includes('?'))) return undefined;
  return { ...files(merged), ...staying };
}

async function run(steps, tally) {
  const box = await startBox({ files: Object.fromEntries(FILES.map((path) => [path, path])) });
  await box.owner.call('operator/labels/set', { path: '/a/marked', labels: ['family'] });
  const main = () => read(box.core().catalog.stateAt(box.core().mainline.head('home')));
  const branchOf = ({ user }) => read(box.core().workspace.state(box.core().branches.named('home', user.lease.branch)));
  const baseOf = ({ user }) => box.core().workspace.base(box.core().branches.named('home', user.lease.branch)).id;
  const marked = Object.keys(main()).find((id) => main()[id].name === 'kept');
  const fresh = async (isBlind) => {
    const exclude = isBlind
      ? Object.keys(main()).flatMap((id) => (main()[id].name === 'hidden' ? pathIn(main(), id) : []))
      : [];
    const user = await box.agent({ exclude });
    await user.call('checkpoints/create', { name: 'start' });
    return { user, isBlind, base: main(), isNew: true };
  };
  const agents = [await fresh(true), await fresh(false)];
  let last;

  for (const [index, { kind, who, what, where, name }] of steps.entries()) {
    const agent = agents[who];
    const { user, isBlind } = agent;
    const [tree, before] = [branchOf(agent), main()];
    const visible = (test) =>
      Object.keys(tree).flatMap((id) => (test(tree[id]) && !isSecret(pathIn(tree, id)) ? pathIn(tree, id) : []));
    const folder = pick(['', ...visible(({ hash }) => !hash)], where);
    const target = pick(
      visible(({ hash }) => (kind === 'write' ? hash : !hash || what % 4 === 0)),
      what,
    );
    const merged = merge(agent.base, before, tree, isBlind);
    const own = Object.entries(files(tree));
    const follows = (path) => under(path, target) && !(isBlind && isSecret(path));
    let [inBranch, inMain] = [files(tree), files(before)];

    if (kind === 'add' || (kind === 'write' && target)) {
      const path = kind === 'add' ? `${folder}/new ${index}` : target;
      inBranch[path] = (await user.call('files/write', { path, content: `text ${index}` })).sha256;
    } else if (kind === 'move' && target) {
      const to = `${folder}/${name}`;
      const refusal = visible(() => true).includes(to) ? 'already_exists' : under(to, target) && 'invalid_request';
      if (refusal) await user.fails('files/move', { from: target, to }, refusal);
      else {
        await user.move(target, to);
        inBranch = Object.fromEntries(
          own.map(([path, hash]) => [follows(path) ? to + path.slice(target.length) : path, hash]),
        );
        tally.overHidden += Number(isBlind && own.some(([path]) => under(path, target) && isSecret(path)));
      }
    } else if (kind === 'delete' && target && !own.some(([path]) => follows(path) && isSecret(path))) {
      await user.delete(target);
      inBranch = Object.fromEntries(own.filter(([path]) => !follows(path)));
    } else if (kind === 'update' && merged) {
      await user.call('branches/update');
      Object.assign(agent, { base: before, isNew: false });
      inBranch = merged;
    } else if (kind === 'restore' && agent.isNew) {
      await user.call('checkpoints/restore', { name: 'start' });
      inBranch = files(agent.base);
    } else if (kind === 'deny' && merged) {
      await box.owner.call('operator/policy/edit', { content: 'rules: [{ review: always }]' });
      const gate = await user.propose().then(
        () => undefined,
        ({ body }) => body.details,
      );
      await box.owner.call('operator/policy/edit', { content: 'rules: []' });
      if (gate) await box.owner.call('operator/gates/deny', { gate_id: gate.gate_id });
      Object.assign(agent, { base: gate ? agent.base : before, isNew: false });
      inBranch = files(agent.base);
    } else if (kind === 'propose') {
      const outcome = await box
        .merge(user)
        .catch((error) => (!merged && error.body.code === 'merge_conflict' ? undefined : Promise.reject(error)));
      if (outcome) {
        const known = Object.values(files(agent.base));
        const news = [before, tree]
          .flatMap((side) => Object.values(files(side)))
          .filter((hash) => !known.includes(hash));
        expect(Object.values(files(main()))).toEqual(expect.arrayContaining(news));
        inMain = merged ?? files(main());
        tally.concurrent += Number(!!merged && JSON.stringify(agent.base) !== JSON.stringify(before));
        if (JSON.stringify(main()) !== JSON.stringify(before)) last = { commit: outcome.commit, before: files(before) };
        Object.assign(agent, { base: main(), isNew: false });
      } else agents[who] = await fresh(isBlind);
      inBranch = inMain;
    } else if (kind === 'revert' && last) {
      await box.owner.call('operator/commits/revert', { commit: last.commit });
      [inMain, last] = [last.before, undefined];
    } else if (kind === 'restart') await box.restart(await box.sweep());

    expect([files(main()), files(branchOf(agents[who]))], `step ${index}`).toEqual([inMain, inBranch]);
    expect(Object.values(inMain)).toContain(files(agents[0].base)[Object.keys(files(agents[0].base)).find(isSecret)]);
    const [reader] = agents;
    const [stood, followed] = [baseOf(reader), merge(reader.base, main(), branchOf(reader), true)];
    for (const branch of [undefined, 'main'])
      expect(JSON.stringify(await namesIn(reader.user, '/', branch))).not.toMatch(/hidden|secret/);
    // A listing takes in what a person has done to main, such as a revert.
    if (baseOf(reader) !== stood) {
      if (followed) expect(files(branchOf(reader)), `following at step ${index}`).toEqual(followed);
      Object.assign(reader, { base: main(), isNew: false });
    }
    if (main()[marked])
      expect((await box.owner.call('files/list', { path: pathIn(main(), marked) })).entries[0].labels).toEqual([
        'family',
      ]);
  }
  await box.owner.expectClean();
  await box.stop();
}

async function namesIn(user, path, branch) {
  const { entries } = await user.call('files/list', { path, branch });
  return Promise.all(
    entries.map((entry) =>
      entry.type === 'directory' ? namesIn(user, entry.path, branch).then((inner) => [entry.name, inner]) : entry.name,
    ),
  );
}

test(
  'random moves of folders, over hidden, labelled and edited entries, agree with a model',
  { timeout: 3_000_000 },
  async () => {
    const tally = { overHidden: 0, concurrent: 0 };
    const steps = fc.array(step, { minLength: 20, maxLength: 35, size: 'max' });
    const numRuns = process.env.NAS_LONG ? 200 : 20;
    await fc.assert(
      fc.asyncProperty(steps, (each) => run(each, tally)),
      { seed: 20261229, numRuns, endOnFailure: true },
    );
    expect(Math.min(tally.overHidden, tally.concurrent)).toBeGreaterThan(5);
  },
);
