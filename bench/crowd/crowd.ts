/** Many agents, and people who save through Samba, on one box. The benchmark and a test share it. It needs root. */
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { execa } from 'execa';
import * as fc from 'fast-check';
import type { Client } from '../../services/api/client.ts';
import { causeOf } from '../../services/core/base/errors.ts';
import { reaching, type Login } from '../plain-samba.ts';
import { lease } from '../server.ts';
import { addLine, expectLine, SHARED_FILES, sharedFile, textOf, type Tally } from './agents.ts';

export interface Crowd {
  agents: number;
  people: number;
  /** Between two of an agent's rounds, and between two of a person's saves. */
  longestPause: { agent: number; person: number };
  /** Each stops after so many rounds, or once this time is up. */
  rounds?: number;
  seconds?: number;
  /** Told when all have their leases and shares. */
  onStart?: () => void;
}

export interface Outcome extends Tally {
  saves: number;
  /** Files that main or a share has otherwise than was acknowledged: with a line missing, doubled or unasked for. */
  wrong: string[];
}

interface Person {
  folder: string;
  login: Login;
  dir: string;
}

const SEED = 19;
const SETTLE_MS = 180_000;

async function smb({ login, folder, dir }: Person, commands: string): Promise<void> {
  const { stdout } = await execa('smbclient', [...reaching(login), '-D', folder.slice(1), '-c', commands], {
    cwd: dir,
  });
  if (stdout.includes('NT_STATUS')) throw new Error(stdout);
}

async function isInStep(owner: Client): Promise<void> {
  for (const end = performance.now() + SETTLE_MS; performance.now() < end;) {
    await setTimeout(1500);
    if ((await owner.call('operator/shares/list')).shares.every(({ state }) => state === 'in_step')) return;
  }
  throw new Error('The shares did not come into step.');
}

async function moveIn(owner: Client, count: number, scratch: string): Promise<Person[]> {
  const folders = Array.from({ length: count }, (_, index) => `/person-${index}`);
  const paths = [...folders.map((each) => `${each}/diary`), ...[...Array(SHARED_FILES).keys()].map(sharedFile)];
  const { branch } = await owner.call('branches/create', { name: 'crowd', kind: 'import' });
  await owner.call('files/batch', { branch, steps: paths.map((path) => ({ path, content: '' })) });
  await owner.call('proposals/create', { branch });
  const people: Person[] = [];
  for (const folder of folders) {
    const [name, dir] = [folder.slice(1), join(scratch, folder)];
    await owner.call('operator/people/add', { name, folders: [folder], new_password: crypto.randomUUID() });
    mkdirSync(dir);
    people.push({ folder, dir, login: await owner.call('operator/shares/open', { person: name }) });
  }
  await isInStep(owner);
  return people;
}

/** A new note, and one more line in a diary. */
async function save(person: Person, round: number, tally: Tally): Promise<void> {
  const line = `Day ${round} in ${person.folder}\n`;
  writeFileSync(join(person.dir, 'note'), line);
  writeFileSync(join(person.dir, 'diary'), line, { flag: 'a' });
  await smb(person, `put note note-${round}; put diary`);
  for (const name of ['diary', `note-${round}`]) expectLine(tally, `${person.folder}/${name}`, line);
}

async function findWrong(owner: Client, people: Person[], { lines }: Tally): Promise<string[]> {
  const wrong: string[] = [];
  const check = (where: string, path: string, text: string): void => {
    const found = text.match(/.*\n|.+/g) ?? [];
    if (found.sort().join('') !== (lines.get(path) ?? []).toSorted().join('')) wrong.push(`${where}: ${path}`);
  };
  for (const path of lines.keys()) check('main', path, await textOf(owner, path, 'main'));
  for (const person of people) {
    rmSync(person.dir, { recursive: true });
    mkdirSync(person.dir);
    await smb(person, 'prompt; mget *');
    const shown = new Map(readdirSync(person.dir).map((name) => [`${person.folder}/${name}`, join(person.dir, name)]));
    for (const path of new Set([
      ...shown.keys(),
      ...lines.keys().filter((each) => each.startsWith(`${person.folder}/`)),
    ])) {
      const file = shown.get(path);
      check('share', path, file ? readFileSync(file, 'utf8') : '');
    }
  }
  return wrong;
}

/** `scratch` is an empty folder, for the people's own computers. */
export async function runCrowd(owner: Client, scratch: string, crowd: Crowd): Promise<Outcome> {
  const { longestPause, rounds = Infinity, seconds = Infinity } = crowd;
  const tally: Tally = { merges: 0, conflicts: 0, retries: 0, errors: [], lines: new Map() };
  const people = await moveIn(owner, crowd.people, scratch);
  const agents: Client[] = [];
  while (agents.length < crowd.agents) agents.push(await lease({ client: owner }));
  const draws = await fc.sample(fc.noBias(fc.integer({ min: 0, max: 1000 })), { seed: SEED, numRuns: 10_007 });

  crowd.onStart?.();
  const end = performance.now() + 1000 * seconds;
  const repeat = async (index: number, longest: number, work: (round: number) => Promise<void>): Promise<void> => {
    for (let round = 0; round < rounds; round++) {
      const pause = ((draws[(101 * index + round) % draws.length] ?? 0) * longest) / 1000;
      if (performance.now() + pause > end) return;
      await setTimeout(pause);
      await work(round).catch((error: Error) => tally.errors.push(`${error.message} (${causeOf(error)})`));
    }
  };
  // One round in ten goes to a file that agents share, and one to a person's folder.
  const pathFor = (index: number, round: number): string => {
    const [kind, which] = [(index + round) % 10, Math.floor((index + round) / 10)];
    if (kind === 0) return sharedFile(which);
    return kind === 5 ? `/person-${which % people.length}/from-${index}` : `/own/${index}/${round % 5}`;
  };
  let saves = 0;
  await Promise.all([
    ...agents.map((agent, index) =>
      repeat(index, longestPause.agent, (round) =>
        addLine(agent, pathFor(index, round), `Round ${round} of agent ${index}\n`, tally),
      ),
    ),
    ...people.map((person, index) =>
      repeat(index, longestPause.person, (round) => save(person, round, tally).then(() => void saves++)),
    ),
  ]);
  await isInStep(owner);
  return { ...tally, saves, wrong: await findWrong(owner, people, tally) };
}

/** Between them they ask for about a hundred merges a second, which keeps one core busy. */
export const THOUSAND: Crowd = {
  agents: 1000,
  people: 10,
  longestPause: { agent: 20_000, person: 10_000 },
  seconds: 600,
};
