/** The thread that writes and queries the index. Its own long work goes in slices too, so that searches take turns. */
import { getPriority, setPriority } from 'node:os';
import { parentPort, workerData, type MessagePort } from 'node:worker_threads';
import { Mutex } from 'async-mutex';
import { countLineEnds } from '../../base/text.ts';
import { Catalog } from '../../catalog/catalog.ts';
import { Ledger } from '../../ledger/ledger.ts';
import { byBestNames } from './best-names.ts';
import { Channel, type Ask } from './channel.ts';
import { Chores } from './chores.ts';
import type { Host, IndexFiles } from './host.ts';
import { IndexFile, type Stretch } from './index-file.ts';
import { Intake } from './intake.ts';
import { byName } from './naming.ts';
import { Passages } from './passages.ts';
import { Ranking } from './ranking.ts';
import { Removal } from './removal.ts';
import { byPattern } from './scanning.ts';
import { snippetOf, type Snippet } from './snippets.ts';
import { unsearched } from './unsearched.ts';
import { byWording } from './wording.ts';

/** Callers go first, but a search is answered here too, and must not starve on a busy box. */
const NICENESS = 5;
/** The allocator keeps much of what an ended thread had, and the system caches these files anyway. */
const CACHE_KIB = 2048;

const files = workerData as IndexFiles;
const ledger = Ledger.reading(files.ledger);
const catalog = new Catalog(ledger);
const index = new IndexFile(files.index);
for (const database of [ledger, index]) database.run(`PRAGMA cache_size = -${CACHE_KIB}`);
const host: Ask<Host> = (name, ...input) => channel.ask(name, ...input);
/** Held to write one batch, never to read a file, so that a branch's few files wait for no import and no slow PDF. */
const turn = new Mutex();

const removal = new Removal({ index, ledger, turn });
const intake = new Intake({ index, catalog, host, turn, removal });
const queried = { index, catalog, host };
const ranking = new Ranking(queried);
const chores = new Chores({ index, ledger, turn });
const passages = new Passages(index);

const service = {
  followMain: intake.main.bind(intake),
  followView: intake.view.bind(intake),
  prune: removal.prune.bind(removal),
  erase: removal.erase.bind(removal),
  addFacts: chores.addFacts.bind(chores),
  addRecognised: chores.addRecognised.bind(chores),
  setAside: chores.setAside.bind(chores),
  takeUpAgain: chores.takeUpAgain.bind(chores),
  byWording: byWording.bind(undefined, ranking),
  byPattern: byPattern.bind(undefined, queried),
  byName: byName.bind(undefined, queried),
  byBestNames: byBestNames.bind(undefined, { ...queried, ledger }),
  unsearched: unsearched.bind(undefined, queried),
  byMeaning: ranking.byMeaning.bind(ranking),
  nextPassages: passages.next.bind(passages),
  addVectors: passages.addVectors.bind(passages),
  clearVectors: passages.clearVectors.bind(passages),
  countUnembedded: passages.countUnembedded.bind(passages),
  damage: (): Promise<string[]> => index.damage(),
  snippet(stretch: Stretch, terms: string[][]): Snippet {
    const { text = '', line = 1 } = index.textOf(stretch) ?? {};
    const { start = 0, end } = stretch;
    return snippetOf(text.slice(start, end), line + countLineEnds(text.slice(0, start)), terms);
  },
  exit(): void {
    index.close();
    ledger.close();
    process.exit();
  },
};

export type Service = typeof service;

const channel: Channel<Host> = new Channel(parentPort as MessagePort, service);

try {
  // Only Linux gives each thread a priority of its own.
  if (process.platform === 'linux') setPriority(Math.min(19, getPriority() + NICENESS));
} catch {
  // Where that is forbidden, it runs at the server's.
}
