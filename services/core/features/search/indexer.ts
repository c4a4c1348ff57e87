import type { Engine } from '../../../storage/engine.ts';
import { DAY, MINUTE } from '../../base/limits.ts';
import { childOf } from '../../base/paths.ts';
import type { Branch } from '../../branches/branches.ts';
import type { Catalog, Commit } from '../../catalog/catalog.ts';
import { slotOf, type Entry, type Slot } from '../../catalog/entry.ts';
import type { Documents } from '../../formats/documents.ts';
import type { Clock } from '../../ledger/clock.ts';
import { Turnstile } from '../../trust/ticket.ts';
import { Backlog } from './backlog.ts';
import type { Ask } from './channel.ts';
import type { Described } from './chores.ts';
import type { Host, IndexFiles, Moment, Sighting, Source } from './host.ts';
import { IndexFile, isSearched } from './index-file.ts';
import { Supply, type SupplyParts } from './supply.ts';
import { IndexThread } from './thread.ts';
import type { Service } from './worker.ts';

interface Parts extends SupplyParts {
  engine: Engine;
  catalog: Catalog;
  clock: Clock;
}

interface Trouble {
  path: string;
  problem: string;
}

export type Admit = (version: Sighting) => boolean;

/** Pruning looks at every place. */
const PRUNE_AFTER_CHANGES = 5 * MINUTE;
/** An ended branch is let go, and an idle one moves up, with no word to the index. */
const PRUNE_ANYWAY = DAY;
const MOST_UNREADABLE = 100;

export function momentOf({ layer, seq }: Moment): Moment {
  return { layer, seq };
}

/** Has the worker keep the index in step with the catalog: main in the background, and a branch when somebody searches it. */
export class Indexer {
  readonly ask: Ask<Service>;
  readonly supply: Supply;
  readonly #parts: Parts;
  readonly #file: string;
  readonly #backlog: Backlog;
  readonly #thread: IndexThread;
  readonly #jobs = new Map<string, Promise<void>>();
  readonly #turnstile = new Turnstile();
  readonly #searches = new Map<number, Admit>();
  #searched = 0;
  #index: IndexFile;
  #stopped = false;
  #mayHoldStale = true;
  #prunedAt: number;

  constructor(parts: Parts, documents: Documents, files: IndexFiles) {
    this.#parts = parts;
    this.#file = files.index;
    this.#index = IndexFile.open(files.index);
    this.#prunedAt = parts.clock.age();
    this.supply = new Supply(parts, documents);
    const host: Host = {
      hasRoom: () => this.#hasRoom(),
      read: (...input) => this.supply.read(...input),
      parse: (...input) => this.supply.parse(...input),
      admit: (search, versions) => versions.map((version) => this.#searches.get(search)?.(version) ?? false),
    };
    this.#thread = new IndexThread(files, host, parts.report);
    this.ask = this.#thread.ask;
    this.#backlog = new Backlog({
      supply: this.supply,
      ask: this.ask,
      index: () => this.#index,
      mayGoOn: async () => {
        await Promise.allSettled(parts.mainline.trees().flatMap(({ id }) => this.#jobs.get(`tree ${id}`) ?? []));
        return !this.#stopped && (await this.#hasRoom()) && !this.#stopped;
      },
    });
  }

  /** For looking up single rows, which needs no worker. A rebuild replaces it. */
  get index(): IndexFile {
    return this.#index;
  }

  /** Resolves once all that this view has now is indexed. */
  async catchUp(tree: string, branch?: Branch, past?: Commit): Promise<void> {
    const { branches, workspace, mainline } = this.#parts;
    const views = (): Promise<unknown> =>
      Promise.all([
        branch &&
          this.#after(`branch ${branch.id}`, () =>
            this.#view({ tree, branch: branch.id }, workspace.state(branches.get(branch.id))),
          ),
        past && this.#after(`commit ${past.id}`, () => this.#view({ tree }, past)),
      ]);
    const head = mainline.head(tree).id;
    await Promise.all([this.#after(`tree ${tree}`, () => this.#main(tree)), views()]);
    // Following main skips what a merge has replaced meanwhile, which these still show.
    if (mainline.head(tree).id !== head) await views();
    this.#workOffBacklog();
  }

  /** Starts on what main has gained, and returns at once. */
  follow(): void {
    for (const { id } of this.#parts.mainline.trees()) {
      if (this.waiting(id) > 0 && !this.#jobs.has(`tree ${id}`)) this.catchUp(id).catch(this.#parts.report);
    }
    this.#workOffBacklog();
  }

  /** While `work` runs, `admit` judges the matches of the search with the number that it is given. A family's take turns. */
  async searching<Result>(admit: Admit, work: (search: number) => Promise<Result>): Promise<Result> {
    const search = ++this.#searched;
    this.#searches.set(search, admit);
    try {
      return await this.#turnstile.pass('index', (ticket) => ticket?.elsewhere(() => work(search)) ?? work(search));
    } finally {
      this.#searches.delete(search);
    }
  }

  /** How many merges are not indexed yet. */
  waiting(tree: string): number {
    return this.#parts.mainline.head(tree).seq - this.#index.progress(`tree ${tree}`);
  }

  /** Whether some photo's facts or some scan's text are yet to come. */
  get hasBacklog(): boolean {
    return !this.#backlog.isEmpty;
  }

  /** Keeps what a caller had to work out, so that the next need not. */
  async keepFacts(described: Described[]): Promise<void> {
    if (await this.#hasRoom()) await this.ask('addFacts', described);
  }

  /** The lists have the files in main's folders. */
  summary(tree: string): { files: number; unreadable: Trouble[]; refused: Trouble[] } {
    const head = this.#parts.catalog.stateAt(this.#parts.mainline.head(tree));
    const inMain = (rows: (Slot & { problem: string })[]): Trouble[] =>
      rows
        .flatMap(({ parent, name, problem }) => {
          const folder = head.folder(parent);
          return folder ? { path: childOf(folder.key, name), problem } : [];
        })
        .slice(0, MOST_UNREADABLE);
    return {
      files: this.#index.progress('files'),
      unreadable: inMain(this.#index.unreadable(5 * MOST_UNREADABLE)),
      refused: inMain(this.#index.refused(5 * MOST_UNREADABLE)),
    };
  }

  /** Whether the index lacks this version of main's, though it has passed the commit that brought it. */
  missed(tree: string, entry: Entry, since: number): boolean {
    const { catalog, mainline } = this.#parts;
    if (!isSearched(entry) || this.#index.has(slotOf(entry), entry.hash)) return false;
    const seq = this.#index.progress(`tree ${tree}`);
    const indexed = since <= seq && catalog.stateAt({ layer: mainline.tree(tree).layer, seq }).byNode(entry.node);
    return indexed ? isSearched(indexed) : false;
  }

  /** What SQLite finds wrong with the index's file. */
  damage(): Promise<string[]> {
    return this.ask('damage');
  }

  async rebuild(): Promise<void> {
    await this.#thread.end(() => {
      this.#index.close();
      this.#index = IndexFile.open(this.#file, true);
    });
    this.follow();
  }

  /** Drops what no head and no branch shows any more, if that is due. Resolves when the pass ends, and never fails. */
  async prune(): Promise<void> {
    const { clock, report } = this.#parts;
    const pause = this.#mayHoldStale ? PRUNE_AFTER_CHANGES : PRUNE_ANYWAY;
    if (!this.#jobs.has('prune') && clock.age() - this.#prunedAt >= pause) {
      [this.#mayHoldStale, this.#prunedAt] = [false, clock.age()];
      this.#after('prune', () => this.ask('prune')).catch(report);
    }
    await this.#jobs.get('prune')?.catch(() => this.changed());
  }

  /** Says that versions may have gone out of sight. */
  changed(): void {
    this.#mayHoldStale = true;
  }

  /** Leaves no trace of these versions in the index's file, or among the recognised texts. */
  async erase(versions: Entry[]): Promise<void> {
    await this.ask('erase', versions);
    await this.supply.erase(versions.flatMap(({ hash }) => hash ?? []));
  }

  async close(): Promise<void> {
    this.#stopped = true;
    this.supply.stop();
    await this.#thread.close();
    await Promise.allSettled(this.#jobs.values());
    this.#index.close();
  }

  #workOffBacklog(): void {
    if (!this.#stopped) this.#backlog.work().catch((error: unknown) => this.#stopped || this.#parts.report(error));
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
    if (this.waiting(tree) > 0 && (await this.#hasRoom()))
      await this.ask('followMain', tree, momentOf(this.#parts.mainline.head(tree)));
  }

  async #view(source: Source, view: Moment): Promise<void> {
    await this.ask('followView', source, momentOf(view), momentOf(this.#parts.mainline.head(source.tree)));
    this.changed();
  }

  async #hasRoom(): Promise<boolean> {
    return (await this.#parts.engine.usage()).availableBytes > 0;
  }
}
