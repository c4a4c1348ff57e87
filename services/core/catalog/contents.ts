import { Readable } from 'node:stream';
import type { ByteRange, Edit, Engine, Location, Revision, Source, Staged } from '../../storage/engine.ts';
import { each } from '../../storage/slices.ts';
import { NasError, present } from '../base/errors.ts';
import { sha256 } from '../base/ids.ts';
import { nameOf } from '../base/paths.ts';
import type { Ledger } from '../ledger/ledger.ts';
import type { Catalog } from './catalog.ts';
import { slotOf, type Difference, type Entry } from './entry.ts';
import type { LayerState } from './layer-state.ts';
import { movedFolders } from './tree.ts';

type Finder = (entry: Entry) => Location | undefined;

/**
 * Finds the bytes of a version by their hash, wherever the given layers still keep them, and turns differences into an
 * engine's edits. One lives for one operation, and also holds the bytes that the operation itself made.
 */
export class Contents implements AsyncDisposable {
  /** How much it holds in memory. */
  madeBytes = 0;
  readonly #ledger: Ledger;
  readonly #catalog: Catalog;
  readonly #engine: Engine;
  readonly #layers: number[];
  readonly #made = new Map<string, Buffer>();
  readonly #staged = new Map<string, Staged[]>();
  readonly #releases: Staged[] = [];
  readonly #states = new Map<string, LayerState>();

  constructor(ledger: Ledger, catalog: Catalog, engine: Engine, layers: number[]) {
    this.#ledger = ledger;
    this.#catalog = catalog;
    this.#engine = engine;
    this.#layers = layers;
  }

  /** Returns the fields of an entry with these bytes. */
  add(bytes: Buffer): { hash: string; size: number } {
    const hash = sha256(bytes);
    if (!this.#made.has(hash)) this.madeBytes += bytes.length;
    this.#made.set(hash, bytes);
    return { hash, size: bytes.length };
  }

  adopt(staged: Staged): void {
    const same = this.#staged.get(staged.hash) ?? [];
    same.push(staged);
    this.#staged.set(staged.hash, same);
    this.#releases.push(staged);
  }

  async open(entry: Entry, range?: ByteRange): Promise<Readable> {
    const made = this.#made.get(entry.hash ?? '');
    if (made) return Readable.from([made.subarray(range?.start, (range?.end ?? made.length) + 1)]);
    return this.#engine.read(this.#locate(entry), range);
  }

  copyOut(entry: Entry, file: string): Promise<void> {
    return this.#engine.copyOut(this.#locate(entry), file);
  }

  revise(volume: string, entry: Entry | undefined): Promise<Revision> {
    return this.#engine.revise(volume, entry && this.#locate(entry));
  }

  async load(entry: Entry): Promise<Buffer> {
    const made = this.#made.get(entry.hash ?? '');
    if (made) return made;
    const chunks: Buffer[] = [];
    for await (const chunk of await this.open(entry)) chunks.push(chunk as Buffer);
    return Buffer.concat(chunks);
  }

  /** `differences` are against the volume as it is now. */
  async edits(volume: string, differences: Difference[]): Promise<Edit[]> {
    const moved = await movedFolders(differences);
    const leaving = new Map<string, Entry>();
    await each(differences, ({ before }) => before?.type === 'file' && leaving.set(before.node, before));
    const edits: Edit[] = [];
    const inBranch = this.#finderInBranch();
    await each(differences, async ({ before, after }) => {
      // A file that stays a file, under the same spelling, is replaced where it is.
      const isReplaced =
        before &&
        after &&
        nameOf(before.path) === nameOf(after.path) &&
        (before.type === 'directory' ? before.node === after.node : after.type !== 'directory');
      if (before && !isReplaced && !moved.has(before.node)) edits.push({ path: before.path, type: 'absent' });
      if (!after) return;
      const { path, type, mode, mtime } = after;
      const isNew = !isReplaced;
      if (type === 'directory') edits.push({ path, type, mode, mtime, isNew, from: moved.get(after.node)?.from.path });
      else if (type === 'symlink') edits.push({ path, type, mode, mtime, isNew, target: after.target ?? '' });
      else edits.push({ path, type, mode, mtime, isNew, source: await this.#source(volume, after, leaving, inBranch) });
    });
    return edits;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await each(this.#releases, (staged) => staged.release());
  }

  async #source(volume: string, entry: Entry, leaving: Map<string, Entry>, inBranch: Finder): Promise<Source> {
    const earlier = leaving.get(entry.node);
    if (earlier?.hash === entry.hash && leaving.delete(entry.node)) return { moved: earlier.path };
    const made = this.#made.get(entry.hash ?? '');
    if (made) this.adopt(await this.#engine.stage(volume, [made]));
    const staged = this.#staged.get(entry.hash ?? '')?.pop();
    return staged ? { staged } : { copy: inBranch(entry) ?? this.#locate(entry) };
  }

  /** Most of what a merge takes is in the same slot of the branch, which is quicker to look in than the index by hash. */
  #finderInBranch(): Finder {
    const layer = this.#catalog.layer(present(this.#layers[0], 'layer'));
    const { volume, base, kept, intent } = layer;
    if (!volume || !base || !kept || intent) return () => undefined;
    const state = this.#catalog.state(layer);
    return (entry) => {
      const twin = state.touches(slotOf(entry)) ? state.at(slotOf(entry)) : undefined;
      return twin?.hash === entry.hash ? { volume, path: twin.path } : undefined;
    };
  }

  has(entry: Entry): boolean {
    return this.#made.has(entry.hash ?? '') || this.#find(entry) !== undefined;
  }

  #locate(entry: Entry): Location {
    const location = this.#find(entry);
    if (location) return location;
    throw new NasError('evidence_expired', `This version of ${entry.path} is no longer kept. Use the current one.`, {
      problem: 'version_gone',
    });
  }

  #find(entry: Entry): Location | undefined {
    for (const layer of this.#layers) {
      // A branch's newest rows are read from its volume. Main's volume may be mid-merge, so it is never read.
      const found = this.#ledger.get<{ volume: string; node: string; snapshot: string | null }>(
        `SELECT * FROM (
           SELECT volume, node, until IS NULL AND base IS NOT NULL AS live, CASE WHEN until IS NOT NULL OR base IS NULL THEN
             (SELECT id FROM commits INDEXED BY commits_kept WHERE layer = @layer AND kept AND seq >= entries.since
              AND seq < coalesce(entries.until, 1e18) ORDER BY seq DESC LIMIT 1) END AS snapshot
           FROM entries INDEXED BY entries_by_hash JOIN layers ON layers.id = layer
           WHERE layer = @layer AND hash = @hash AND layers.kept
         ) WHERE live OR snapshot IS NOT NULL LIMIT 1`,
        { layer, hash: entry.hash },
      );
      const snapshot = found?.snapshot ?? undefined;
      const path = found && this.#state(layer, snapshot).byNode(found.node)?.path;
      if (path) return { volume: found.volume, path, snapshot };
    }
    return undefined;
  }

  /** A commit's state is kept, with the folders that it has found. A volume's own may change between two uses. */
  #state(layer: number, snapshot: string | undefined): LayerState {
    if (!snapshot) return this.#catalog.state(this.#catalog.layer(layer));
    const state = this.#states.get(snapshot) ?? this.#catalog.stateAt(this.#catalog.commit(snapshot));
    this.#states.set(snapshot, state);
    return state;
  }
}
