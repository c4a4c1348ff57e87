/**
 * A person's saves against agents' merges, approvals and kills. Every edit adds a line of its own to the version that its
 * maker has, so a line that is missing at the end, and was in no file that somebody deleted, was lost or overwritten.
 */
import { fork } from 'node:child_process';
import { hash } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import * as fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { EVERYTHING, lines, scratch, User } from '../support/box.ts';
import { peek, save, treeIn } from '../support/checkout.ts';

const FOLDERS = ['/a', '/b', '/a/deep', '/c.pages'];
const NAMES = ['one.txt', 'two.txt', 'three.bin'];
const pick = fc.nat(1000);
const HERS = {
  create: 3,
  open: 4,
  'save in place': 4,
  'save as Office does': 3,
  'save as vim does': 3,
  move: 2,
  'swap folders': 1,
  delete: 1,
  'delete a folder': 1,
  scramble: 1,
  'short pause': 5,
  'long pause': 3,
  kill: 2,
  answer: 2,
};
const AGENTS = { 'agent edits': 7, 'agent adds': 1, 'agent moves': 2, 'agent moves a folder': 1, 'agent deletes': 1 };
async function stepsOf(weights, seed) {
  const kinds = Object.entries(weights).map(([name, weight]) => ({ arbitrary: fc.constant(name), weight }));
  return fc.sample(fc.noBias(fc.tuple(fc.oneof(...kinds), pick, pick)), { seed, numRuns: 70 });
}
const PHOTOS = Object.fromEntries(Array.from({ length: 12 }, (_, at) => [`/photos/${at}.md`, lines(20)]));
const marksIn = (text) => text.match(/mark \d+;/g) ?? [];
const familyOf = (text) => /file \d+;/.exec(text)?.[0];

async function mortalBox() {
  const data = scratch();
  let [child, url, shift] = [undefined, undefined, 0];
  let exited;
  const heard = () => Promise.race([new Promise((resolve) => child.once('message', resolve)), exited]);
  const box = {
    errors: '',
    async start() {
      child = fork(join(import.meta.dirname, '../support/mortal-box.ts'), [data, String(shift)], {
        execArgv: [],
        silent: true,
      });
      exited = once(child, 'exit').then(() => undefined);
      child.stderr.on('data', (text) => (box.errors += text));
      const said = await heard();
      expect(said, box.errors).toBeDefined();
      ({ url, dir: box.dir } = said);
    },
    /** False if it died. */
    async pass(times, dieAfter) {
      child.send({ times, dieAfter });
      const said = await heard();
      shift = said?.shift ?? shift + 20_000;
      return said !== undefined;
    },
    kill: () => (child.kill('SIGKILL'), exited),
    as: (token) => new User(() => url, token),
  };
  await box.start();
  onTestFinished(box.kill);
  return Object.assign(box, { owner: box.as(readFileSync(join(data, 'operator.token'), 'utf8').trim()) });
}

async function play(steps, hasAgents) {
  const box = await mortalBox();
  const { owner } = box;
  const at = (path) => box.dir + path;
  const [marks, deleted, touchedByAgents, editors] = [[], new Set(), new Set(), new Map()];
  let count = 0;
  const mark = () => marks[marks.push(`mark ${++count};`) - 1];
  const newFile = (name) => `${name.endsWith('.bin') ? '\0' : ''}file ${++count};\n${lines(6)}${mark()}\n`;
  const choose = (list, number) => list[number % list.length];
  const filesOf = (tree) => Object.keys(tree).filter((path) => !path.endsWith('/') && !path.startsWith('/photos'));
  const hers = (number) => choose(filesOf(treeIn(box.dir)), number);
  const bury = (tree, path) => {
    for (const [each, text] of Object.entries(tree))
      if (`${each}/`.startsWith(`${path}/`)) for (const found of marksIn(text)) deleted.add(found);
  };
  const isFolder = (path) => statSync(at(path), { throwIfNoEntry: false })?.isDirectory();

  /** An editor saves what it holds, unless another document has taken the name. */
  const saveBy = (way) => (number) => {
    const [path, held] = choose([...editors], number) ?? [];
    if (!path || (existsSync(at(path)) && familyOf(peek(at(path)).toString()) !== familyOf(held))) return;
    editors.set(path, `${held}${mark()}\n`);
    return existsSync(at(path)) ? way(at(path), editors.get(path), number) : save(at(path), editors.get(path));
  };
  const byAgent = (work) => async (first, second) => {
    const lease = await owner.call('operator/leases/create', { role: 'cleo', grants: EVERYTHING });
    const agent = box.as(lease.token);
    const main = await agent.tree();
    const [path, other] = [choose(filesOf(main), first), `${choose(FOLDERS, second)}/${choose(NAMES, first)}`];
    if (!path) return;
    const before = marks.length;
    try {
      await work(agent, main, path, other);
      await agent.propose().catch(async (error) => {
        if (error.body?.code !== 'gate_required') throw error;
        await approve(error.body.details.gate_id);
      });
    } catch (error) {
      if (!['already_exists', 'merge_conflict', 'not_found', 'invalid_request'].includes(error.body?.code)) throw error;
      marks.length = before;
    }
    await owner.call('operator/leases/revoke', { lease_id: lease.lease_id });
    await owner.call('branches/discard', { branch: lease.branch }).catch(() => undefined);
  };
  const approve = async (gate_id) => {
    const { commit } = await owner.call('operator/gates/show', { gate_id });
    await owner.call('operator/gates/approve', { gate_id, commit });
  };
  /** The synchroniser may take back what is being answered. */
  const unlessOvertaken = (error) =>
    expect(error.body?.code, error.message).toMatch(/invalid_request|stale_read|not_found/);
  async function answer() {
    const { gates } = await owner.call('operator/gates/list');
    for (const { gate_id } of gates) await owner.call('operator/gates/deny', { gate_id }).catch(unlessOvertaken);
    const { proposals } = await owner.call('operator/proposals/list', { status: 'conflicted' });
    const own = proposals.filter(({ branch }) => branch.startsWith('personal/'));
    expect(hasAgents ? [] : own, 'conflicts with herself').toEqual([]);
    for (const { proposal_id, conflicts } of own) {
      for (const { path, kind } of conflicts) {
        const text = await owner.bytes(path, { branch: 'main' }).catch(() => '');
        if (['content', 'binary'].includes(kind) && text) expect(touchedByAgents).toContain(familyOf(text.toString()));
        await owner.call('operator/proposals/resolve', { proposal_id, path, take: 'both' }).catch(unlessOvertaken);
      }
    }
    return gates.length + own.length;
  }

  const actions = {
    create(first, second) {
      const path = `${choose(FOLDERS, first)}/${choose(NAMES, second)}`;
      if (!existsSync(at(path))) save(at(path), editors.set(path, newFile(path)).get(path));
    },
    open(number) {
      const path = hers(number);
      if (path) editors.set(path, readFileSync(at(path), 'utf8'));
    },
    'save in place': saveBy(save),
    'save as Office does': saveBy(async (file, text, number) => {
      const [fresh, old] = ['~WRD1.tmp', '~WRL1.tmp'].map((name) => join(dirname(file), name));
      save(fresh, text);
      renameSync(file, old);
      if (number % 3 === 0) await box.pass([0]);
      renameSync(fresh, file);
      rmSync(old);
    }),
    'save as vim does': saveBy((file, text) => {
      renameSync(file, `${file}~`);
      save(file, text);
      rmSync(`${file}~`);
    }),
    move(first, second) {
      const [from, to] = [hers(first), `${choose(FOLDERS, second)}/${choose(NAMES, first)}`];
      if (!from || existsSync(at(to)) || from.endsWith('.bin') !== to.endsWith('.bin')) return;
      mkdirSync(dirname(at(to)), { recursive: true });
      renameSync(at(from), at(to));
      for (const path of [from, to]) editors.delete(path);
    },
    'swap folders'() {
      if (!isFolder('/a') || !isFolder('/b')) return;
      for (const [from, to] of [
        ['/a', '/swap'],
        ['/b', '/a'],
        ['/swap', '/b'],
      ])
        renameSync(at(from), at(to));
      editors.clear();
    },
    delete(number) {
      const path = hers(number);
      if (path) remove(path);
    },
    'delete a folder': (number) => remove(choose(FOLDERS, number)),
    scramble(number) {
      const noise = (path) => hash('shake256', `${number}${path}`, { outputEncoding: 'buffer', outputLength: 300 });
      if (Object.keys(PHOTOS).every((path) => existsSync(at(path))))
        for (const path of Object.keys(PHOTOS)) save(at(path), noise(path));
    },
    'short pause': () => box.pass([0, 1100]),
    'long pause': () => box.pass(),
    async kill(number) {
      if (await box.pass(undefined, number % 24)) await box.kill();
      await box.start();
    },
    answer,
    'agent edits': byAgent((agent, main, path) => {
      touchedByAgents.add(familyOf(main[path]));
      return agent.write({ [path]: Buffer.from(main[path].replace('\n', `\n${mark()}\n`)) });
    }),
    'agent adds': byAgent(async (agent, main, _, path) => {
      if (path in main) return;
      const text = newFile(path);
      touchedByAgents.add(familyOf(text));
      await agent.write({ [path]: Buffer.from(text) });
    }),
    'agent moves': byAgent(
      (agent, _, path, other) => path.endsWith('.bin') === other.endsWith('.bin') && agent.move(path, other),
    ),
    'agent moves a folder': byAgent((agent, _, path, other) => agent.move(dirname(path), `${dirname(other)}/moved`)),
    'agent deletes': byAgent((agent, main, path) => (bury(main, path), agent.delete(path))),
  };
  function remove(path) {
    bury(treeIn(box.dir), path);
    rmSync(at(path), { recursive: true, force: true });
    editors.clear();
  }

  for (const [path, text] of Object.entries(PHOTOS)) save(at(path), text);
  for (const number of [0, 1, 2, 3, 4, 5]) actions.create(number, number);
  await box.pass();
  for (const [name, first, second] of steps) await actions[name](first, second);
  for (let rounds = 0; rounds < 3; rounds++) {
    await box.pass();
    if (await answer()) rounds = 0;
  }
  const main = await owner.tree({ branch: 'main' });
  expect((await owner.call('operator/shares/list')).shares).toMatchObject([{ state: 'in_step' }]);
  expect(treeIn(box.dir)).toEqual(main);
  expect(main).toMatchObject(PHOTOS);
  const kept = new Set(Object.values(main).flatMap(marksIn));
  expect(marks.filter((each) => !kept.has(each) && !deleted.has(each))).toEqual([]);
  await owner.expectClean();
  expect(box.errors).toBe('');
}

const seeds = (count) => Array.from({ length: process.env.NAS_LONG ? 10 * count : count }, (_, seed) => seed + 1);

test.each(seeds(1))(
  'a person alone loses no save and never conflicts with herself (seed %i)',
  async (seed) => play(await stepsOf(HERS, seed), false),
  180_000,
);

test.each(seeds(3))(
  "no save or unread edit is lost among agents' merges, and at rest the share equals main (seed %i)",
  async (seed) => play(await stepsOf({ ...HERS, ...AGENTS }, seed), true),
  180_000,
);
