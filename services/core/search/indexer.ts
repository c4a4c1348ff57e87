import { setImmediate } from 'node:timers/promises';
import { Mutex } from 'async-mutex';
import type { Engine } from '../../storage/engine.ts';
import type { Branch, Branches } from '../branches/branches.ts';
import type { Workspace } from '../branches/workspace.ts';
import type { Catalog, Commit } from '../catalog/catalog.ts';
import type { Contents } from '../catalog/contents.ts';
import { isLitterEntry, type Entry } from '../catalog/entry.ts';
import type { Documents } from '../documents/documents.ts';
import { NasError } from '../errors.ts';
import type { Mainline } from '../mainline/mainline.ts';
import { repositoryOf, type PathKey } from '../paths.ts';
import { extractParts } from './extraction.ts';
import { IndexFile } from './index-file.ts';

interface Parts {
  engine: Engine;
  catalog: Catalog;
  mainline: Mainline;
  branches: Branches;
  workspace: Workspace;
  report: (error: unknown) => void;
}

/** How long indexing may keep the server from its callers at a stretch. */
const SLICE_MS = 8;
const KEY = `iif(parent = '/', '', parent) || '/' || name`;
const UNINDEXED = `hash IS NOT NULL AND NOT EXISTS (
  SELECT 1 FROM places WHERE places.hash = entry.hash AND places.key = ${KEY} AND part IS NULL)`;
const SELECT = `SELECT ${KEY} AS key, path, node, type, hash, size, mode, mtime, target FROM ledger.entries AS entry`;
/** Whether a row of main is in the commit beneath some branch. */
const UNDER_A_BRANCH = `EXISTS (SELECT 1 FROM ledger.layers AS above JOIN ledger.commits ON commits.id = above.base
  WHERE above.kept AND commits.layer = entry.layer AND commits.seq >= since AND commits.seq < until)`;

const isSearched = (entry: Entry): boolean => !isLitterEntry(entry) && !repositoryOf(entry.key);

/** Keeps the index in step with the catalog: main in the background, and a branch when somebody searches it. */
export class Indexer {
  readonly #parts: Parts;
  readonly #documents: Documents;
  readonly #files: { index: string; ledger: string };
  /** Held to write one batch, never to read a file, so that a branch's few files wait for no import and no slow PDF. */
  readonly #turn = new Mutex();
  readonly #jobs = new Map<string, Promise<void>>();
  /** Per branch layer, the commit of main up to which the versions that it alone still shows have been indexed. */
  readonly #coveredUpTo = new Map<number, number>();
  #index: IndexFile;
  #stopped = false;
  #erasures = 0;
  /** The place at which pruning goes on, and whether anything changed since its pass began. */
  #pruning = { after: 0, again: false };

  constructor(parts: Parts, documents: Documents, files: { index: string; ledger: string }) {
    this.#parts = parts;
    this.#documents = documents;
    this.#files = files;
    this.#index = IndexFile.open(files.index, files.ledger);
  }

  get index(): IndexFile {
    return this.#index;
  }

  /** Resolves once all that this view has now is indexed. */
  async catchUp(tree: string, branch?: Branch, past?: Commit): Promise<void> {
    await Promise.all([
      this.#after(`tree ${tree}`, () => this.#main(tree)),
      branch && this.#after(`branch ${branch.id}`, () => this.#branch(branch.id)),
      past && this.#after(`commit ${past.id}`, () => this.#past(past)),
    ]);
  }

  /** Starts on what main has gained, and returns at once. */
  follow(): void {
    for (const { id } of this.#parts.mainline.trees()) {
      if (this.waiting(id) > 0 && !this.#jobs.has(`tree ${id}`)) this.catchUp(id).catch(this.#parts.report);
    }
  }

  /** How many merges are not indexed yet. */
  waiting(tree: string): number {
    return this.#parts.mainline.head(tree).seq - this.#index.progress(`tree ${tree}`);
  }

  /** Whether the index lacks this version of main's, though it has passed the commit that brought it. */
  missed(tree: string, entry: Entry, since: number): boolean {
    const isDue = entry.hash !== null && isSearched(entry) && since <= this.#index.progress(`tree ${tree}`);
    return isDue && !this.#index.hasPlace(entry.key, entry.hash ?? '');
  }

  rebuild(): Promise<void> {
    return this.#turn.runExclusive(() => {
      this.#index.close();
      this.#index = IndexFile.open(this.#files.index, this.#files.ledger, true);
      this.#coveredUpTo.clear();
      this.follow();
    });
  }

  /** Drops, a batch a call, the places that no head and no branch shows any more. */
  prune(): void {
    const { after, again } = this.#pruning;
    if (this.#turn.isLocked() || this.#jobs.size > 0 || (after === Infinity && !again)) return;
    if (after === Infinity) this.#pruning = { after: 0, again: false };
    const index = this.#index;
    const shownBy = (layers: string, condition: string): string => `EXISTS (
      SELECT 1 FROM ledger.entries AS entry INDEXED BY entries_by_hash WHERE layer IN (${layers})
      AND entry.hash = places.hash AND ${KEY} = places.key AND ${condition})`;
    const places = index.all<{ id: number; key: PathKey; hash: string; shown: number }>(
      `SELECT id, key, hash, iif(${shownBy('SELECT layer FROM ledger.trees', `(until IS NULL OR ${UNDER_A_BRANCH})`)}, 1,
         ${shownBy('SELECT id FROM ledger.layers WHERE kept AND branch IS NOT NULL', 'until IS NULL')}) AS shown
       FROM places WHERE id > @after ORDER BY id LIMIT 2000`,
      { after: this.#pruning.after },
    );
    index.lazily(() => places.forEach(({ key, hash, shown }) => shown || index.removePlaces(key, hash)));
    this.#pruning.after = places.at(-1)?.id ?? Infinity;
  }

  /** Says that versions may have gone out of sight. */
  changed(): void {
    this.#pruning.again = true;
  }

  /** Leaves no trace of these versions in the index's file. */
  erase(versions: Entry[]): Promise<void> {
    return this.#turn.runExclusive(async () => {
      const index = this.#index;
      this.#erasures++;
      index.transaction(() => versions.forEach(({ key, hash }) => index.removePlaces(key, hash ?? '')));
      await index.scrub();
    });
  }

  /** Stop its sandbox first, or this waits for a slow document. */
  async close(): Promise<void> {
    this.#stopped = true;
    await Promise.allSettled(this.#jobs.values());
    await this.#turn.runExclusive(() => this.#index.close());
  }

  /** Jobs of one name run in turn. A later one finds little left to do. */
  #after(name: string, work: () => Promise<void>): Promise<void> {
    const job = (this.#jobs.get(name) ?? Promise.resolve())
      .catch(() => undefined)
      .then(work)
      .catch((error: Error) => (this.#stopped ? undefined : Promise.reject(error)))
      .finally(() => this.#jobs.get(name) === job && this.#jobs.delete(name));
    this.#jobs.set(name, job);
    return job;
  }

  async #main(tree: string): Promise<void> {
    const { mainline, workspace } = this.#parts;
    while (!this.#stopped && this.waiting(tree) > 0) {
      if (!(await this.#hasRoom()) || this.#stopped) return;
      const index = this.#index;
      const seq = index.progress(`tree ${tree}`) + 1;
      const entries = index.all<Entry>(
        `${SELECT} INDEXED BY entries_by_since WHERE layer = @layer AND since + 0 = @seq AND until IS NULL AND ${UNINDEXED}`,
        { layer: mainline.tree(tree).layer, seq },
      );
      if (await this.#add(index, entries, (work) => work(workspace.contents(tree))))
        index.setProgress(`tree ${tree}`, seq);
    }
  }

  async #branch(id: number): Promise<void> {
    const { branches, workspace, mainline } = this.#parts;
    if (this.#stopped) return;
    const index = this.#index;
    const branch = branches.get(id);
    const base = workspace.base(branch);
    const head = mainline.head(branch.tree).seq;
    const own = index.all<Entry>(`${SELECT} WHERE layer = @layer AND until IS NULL AND ${UNINDEXED}`, {
      layer: branch.layer,
    });
    const superseded = this.#superseded(base, this.#coveredUpTo.get(branch.layer));
    if (own.length + superseded.length > 0 && !(await this.#hasRoom())) return;
    const inQueue: WithContents = (work) => branches.queue(id, (now) => work(workspace.contents(now.tree, now)));
    if (!(await this.#add(index, [...own, ...superseded], inQueue)) || head === base.seq) return;
    if (this.#coveredUpTo.size > 10_000) this.#coveredUpTo.clear();
    this.#coveredUpTo.set(branch.layer, head);
  }

  async #past(commit: Commit): Promise<void> {
    if (!(await this.#hasRoom()) || this.#stopped) return;
    await this.#add(this.#index, this.#superseded(commit), (work) => work(this.#parts.workspace.contents(commit.tree)));
  }

  /** The unindexed versions of a commit of main that merges after the one numbered `after` have replaced. */
  #superseded({ layer, seq }: Commit, after = seq): Entry[] {
    return this.#index.all<Entry>(
      `${SELECT} WHERE layer = @layer AND (parent, fold, name) IN (
         SELECT parent, fold, name FROM ledger.entries INDEXED BY entries_by_since WHERE layer = @layer AND since + 0 > @after)
       AND since <= @seq AND until > @seq AND ${UNINDEXED}`,
      { layer, seq, after },
    );
  }

  /** The index must not use up the room that is kept for the ledger. */
  async #hasRoom(): Promise<boolean> {
    return (await this.#parts.engine.usage()).availableBytes > 0;
  }

  /** False if it was cut short by a rebuild, an erasure or a stop. */
  async #add(index: IndexFile, entries: Entry[], withContents: WithContents): Promise<boolean> {
    const waiting = entries.filter(isSearched).reverse();
    const erasures = this.#erasures;
    const isCurrent = (): boolean => index === this.#index && erasures === this.#erasures && !this.#stopped;
    while (waiting.length && isCurrent()) {
      const steps: Iterator<unknown>[] = [];
      const start = performance.now();
      for (let entry; isCurrent() && performance.now() - start < SLICE_MS && (entry = waiting.pop());) {
        steps.push(await this.#prepare(index, entry, withContents));
      }
      await this.#turn.runExclusive(async () => {
        while (steps.length && isCurrent()) {
          index.lazily(() => {
            const until = performance.now() + SLICE_MS;
            while (steps.length && performance.now() < until) if (steps[0]?.next().done) steps.shift();
          });
          await setImmediate();
        }
      });
    }
    return isCurrent();
  }

  /** Reads a file if its text is new, and returns the steps that index it. */
  async #prepare(index: IndexFile, entry: Entry, withContents: WithContents): Promise<Iterator<unknown>> {
    const hash = entry.hash ?? '';
    const file = {
      entry,
      load: () => withContents((contents) => contents.load(entry)),
      open: (range: { start: number }) => withContents((contents) => contents.open(entry, range)),
    };
    let content: Awaited<ReturnType<typeof extractParts>> | undefined;
    try {
      if (!index.hasContent(hash)) content = await extractParts(this.#documents, file);
    } catch (error) {
      if (this.#stopped) throw error;
      // A version that was replaced meanwhile needs no index. One that storage cannot give is still found by name.
      if (error instanceof NasError && error.code === 'evidence_expired') return [].values();
      this.#parts.report(error);
      content = { parts: [], problem: 'the box failed to read it; rebuild the index to try again' };
    }
    this.changed();
    return (function* () {
      if (content) index.addContent(hash, content.parts, content.problem);
      if (!index.hasPlace(entry.key, hash)) yield* index.addPlaces(entry.key, hash);
    })();
  }
}

type WithContents = <Result>(work: (contents: Contents) => Promise<Result>) => Promise<Result>;
