/** Random operations by two agents, compared after every step with a model made of plain maps. */
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { startBox } from '../../test/support/box.ts';

const PATHS = ['/d/a', '/d/b', '/d/c', '/e/a', '/e/b'];
const FOLDERS = { '/d/keep': 'd', '/e/keep': 'e' };
const path = fc.constantFrom(...PATHS);
const KINDS = [
  'write',
  'write',
  'write',
  'delete',
  'move',
  'propose',
  'propose',
  'deny',
  'update',
  'checkpoint',
  'restore',
  'sweep',
  'restart',
];
const step = fc.record({ kind: fc.constantFrom(...KINDS), who: fc.constantFrom(0, 1), path, to: path });

// A tree maps each file's identity to its path and text. Every text is one unique line, so two edits always conflict.
const at = (tree, where) => Object.keys(tree).find((id) => tree[id].path === where);
const files = (tree) => ({
  ...FOLDERS,
  ...Object.fromEntries(Object.values(tree).map(({ path, text }) => [path, text])),
});
const same = (a, b) => a?.path === b?.path && a?.text === b?.text;

/** A new file that stands where an old one vanished is an edit of it. */
function identify(base, tree) {
  const renamed = Object.entries(tree).map(([id, file]) => {
    const old = at(base, file.path);
    return [!base[id] && old && !tree[old] ? old : id, file];
  });
  return Object.fromEntries(renamed);
}

/** Undefined where the sides touch the same file or path: the product may then merge or stop, but must lose nothing. */
function merge(base, main, branch) {
  const changed = (side) => Object.keys({ ...base, ...side }).filter((id) => !same(base[id], side[id]));
  const marks = (side) => changed(side).flatMap((id) => [id, base[id]?.path, side[id]?.path].filter(Boolean));
  if (marks(branch).some((mark) => marks(main).includes(mark))) return undefined;
  const merged = { ...main, ...Object.fromEntries(changed(branch).map((id) => [id, branch[id]])) };
  return Object.fromEntries(Object.entries(merged).filter(([, file]) => file));
}

async function run(steps) {
  const box = await startBox({ files: { ...FOLDERS, '/d/a': 'first', '/e/a': 'second' } });
  let main = { first: { path: '/d/a', text: 'first' }, second: { path: '/e/a', text: 'second' } };
  const fresh = async () => ({ user: await box.agent(), base: main, tree: main, saved: undefined });
  const agents = [await fresh(), await fresh()];

  for (const [index, { kind, who, path, to }] of steps.entries()) {
    const agent = agents[who];
    const { user } = agent;
    const text = `text ${index}`;
    const id = at(agent.tree, path);
    const { [id]: _, ...without } = agent.tree;
    const tree = identify(agent.base, agent.tree);
    const merged = merge(agent.base, main, tree);
    const deletes = Object.keys(agent.base).some((each) => !tree[each]);

    if (kind === 'write') {
      await user.write({ [path]: text });
      agent.tree = { ...agent.tree, [id ?? text]: { path, text } };
    } else if (kind === 'delete' || kind === 'move') {
      const call = kind === 'delete' ? ['files/delete', { path }] : ['files/move', { from: path, to }];
      const refusal = !id ? 'not_found' : kind === 'move' && at(agent.tree, to) && 'already_exists';
      if (refusal) await user.fails(...call, refusal);
      else {
        await user.call(...call);
        agent.tree = kind === 'delete' ? without : { ...without, [id]: { ...agent.tree[id], path: to } };
      }
    } else if (kind === 'checkpoint') {
      await user.call('checkpoints/create', { name: text });
      agent.saved = { name: text, tree: agent.tree };
    } else if (kind === 'restore' && agent.saved) {
      await user.call('checkpoints/restore', { name: agent.saved.name });
      agent.tree = agent.saved.tree;
    } else if (kind === 'update' && merged) {
      await user.call('branches/update');
      if (agent.base !== main) Object.assign(agent, { base: main, tree: merged, saved: undefined });
    } else if (kind === 'deny' && merged && deletes) {
      await box.owner.call('operator/gates/deny', { gate_id: (await user.gated()).gate_id });
      Object.assign(agent, { tree: agent.base, saved: undefined });
    } else if (kind === 'propose' && merged) {
      await (deletes ? box.approve(await user.gated()) : user.propose());
      if (Object.keys({ ...main, ...merged }).some((each) => !same(main[each], merged[each]))) main = merged;
      Object.assign(agent, { base: main, tree: main, saved: undefined });
    } else if (kind === 'propose') {
      const newTexts = (side) =>
        Object.values(side)
          .map((file) => file.text)
          .filter((each) => !Object.values(files(agent.base)).includes(each));
      const outcome = await box.merge(user).catch((error) => error.body.code);
      if (outcome !== 'merge_conflict') {
        expect(Object.values(await box.main())).toEqual(expect.arrayContaining([...newTexts(main), ...newTexts(tree)]));
        return;
      }
      agents[who] = await fresh();
    } else if (kind === 'sweep' || kind === 'restart') await box[kind]();

    expect(await box.main()).toEqual(files(main));
    // The owner looks, since an agent that had read these files would be told of main's changes to them.
    expect(await box.owner.tree({ branch: agents[who].user.lease.branch })).toEqual(files(agents[who].tree));
  }
}

test('random operations agree with a simple model', { timeout: 300_000 }, async () => {
  const steps = fc.array(step, { minLength: 15, maxLength: 35, size: 'max' });
  await fc.assert(fc.asyncProperty(steps, run), { seed: 20261225, numRuns: 25, endOnFailure: true });
});
