import type { Mutex } from 'async-mutex';
import { Pace } from '../../../storage/slices.ts';
import { repositoryOf } from '../../base/paths.ts';
import type { Catalog } from '../../catalog/catalog.ts';
import { slotOf, type Entry, type Slot } from '../../catalog/entry.ts';
import { walk, type TreeState } from '../../catalog/tree.ts';
import type { Ask } from './channel.ts';
import type { Content } from './content.ts';
import { Extraction } from './extraction.ts';
import type { Host, Moment, Source } from './host.ts';
import { isSearched, type IndexFile } from './index-file.ts';
import type { Removal } from './removal.ts';

interface Parts {
  index: IndexFile;
  catalog: Catalog;
  host: Ask<Host>;
  turn: Mutex;
  removal: Removal;
}

type Entries = Iterable<Entry | undefined>;

const BATCH_ENTRIES = 64;
const BATCH_PARTS = 64;
const MOST_LAYERS = 10_000;

/**
 * What `state` has in these slots, with gaps. A folder that one of `others` has in a stored `.git` brings all that it
 * holds, since that was left out there and has no rows of its own for the move.
 */
function* entriesIn(state: TreeState, others: TreeState[], ...slots: Iterable<Slot>[]): Entries {
  const wasLeftOut = ({ node }: Entry): boolean =>
    others.map((other) => other.byNode(node)).some((folder) => folder && !isSearched(folder));
  for (const group of slots) {
    for (const slot of group) {
      const entry = state.at(slot);
      if (entry?.type === 'directory' && wasLeftOut(entry)) yield* walk(state, entry, ({ key }) => !repositoryOf(key));
      else yield entry;
    }
  }
}

/** Adds to the index what the catalog has gained. Whatever is cut short goes on where it stopped when it is asked for again. */
export class Intake {
  readonly #parts: Parts;
  /** Per branch layer, the commits of its own and of main up to which it has been compared with the index. */
  readonly #covered = new Map<number, { own: number; main: number }>();

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  async main(tree: string, head: Moment): Promise<void> {
    const { index, catalog } = this.#parts;
    const done = index.progress(`tree ${tree}`);
    if (done >= head.seq) return;
    index.dropRetired();
    const [state, indexed] = [catalog.stateAt(head), catalog.stateAt({ ...head, seq: done })];
    const entries = (): Entries => entriesIn(state, [indexed], catalog.writtenIn(head.layer, done + 1, head.seq));
    if (await this.#add({ tree }, entries)) index.setProgress(`tree ${tree}`, head.seq);
  }

  /** Whatever a branch, or an earlier commit of main, has and `head` has not. */
  async view(source: Source, view: Moment, head: Moment): Promise<void> {
    const { catalog } = this.#parts;
    const sealed = Math.min(view.seq, catalog.layer(view.layer).seq - 1);
    const state = catalog.stateAt(view);
    const { own, main } = this.#covered.get(view.layer) ?? { own: -1, main: (state.base ?? state).seq };
    const others = [head, ...(state.base ? [{ ...view, seq: own }] : [])].map((moment) => catalog.stateAt(moment));
    const entries = (): Entries =>
      entriesIn(
        state,
        others,
        state.base ? catalog.writtenIn(view.layer, own + 1, view.seq) : [],
        catalog.writtenIn(head.layer, main + 1, head.seq),
      );
    if (!(await this.#add(source, entries)) || !state.base) return;
    if (this.#covered.size > MOST_LAYERS) this.#covered.clear();
    this.#covered.set(view.layer, { own: sealed, main: head.seq });
  }

  /** False if the disk has no room. After an erasure it starts again, from a catalog that no longer has what was erased. */
  async #add(source: Source, entries: () => Entries): Promise<boolean> {
    for (;;) {
      const { erasures } = this.#parts.removal;
      if (await this.#addAll(source, entries(), erasures)) return true;
      if (erasures === this.#parts.removal.erasures) return false;
    }
  }

  async #addAll(source: Source, entries: Entries, erasures: number): Promise<boolean> {
    const { index } = this.#parts;
    const pace = new Pace();
    let batch: Entry[] = [];
    for (const entry of entries) {
      if (entry?.hash) index.sighted(entry.hash);
      if (entry && isSearched(entry) && !index.has(slotOf(entry), entry.hash)) batch.push(entry);
      if (batch.length === BATCH_ENTRIES) {
        if (!(await this.#addBatch(source, batch, erasures))) return false;
        batch = [];
      }
      if (pace.isDue) await pace.rest();
    }
    return batch.length === 0 || this.#addBatch(source, batch, erasures);
  }

  async #addBatch(source: Source, entries: Entry[], erasures: number): Promise<boolean> {
    const { index, host, turn, removal } = this.#parts;
    if (!(await host('hasRoom'))) return false;
    const unread = new Map(
      entries.flatMap((entry) => (entry.hash && !index.hasContent(entry.hash) ? [[entry.hash, entry]] : [])),
    );
    const contents = new Map<string, Content>();
    // What was read before an erasure may be what it erased.
    const write = (placed: Entry[]): Promise<boolean> =>
      turn.runExclusive(async () => {
        if (erasures !== removal.erasures) return false;
        await index.inSlices(this.#steps(contents, placed), (step) => step());
        contents.clear();
        return true;
      });
    let parts = 0;
    for await (const [{ hash }, content] of new Extraction(host, source).contentsOf([...unread.values()])) {
      contents.set(hash ?? '', content);
      if ((parts += content.parts.length + content.markup.length) <= BATCH_PARTS) continue;
      if (!(await write([]))) return false;
      parts = 0;
    }
    return write(entries);
  }

  *#steps(contents: Map<string, Content>, entries: Entry[]): Generator<() => void> {
    const { index } = this.#parts;
    for (const [hash, content] of contents) yield () => index.addContent(hash, content);
    for (const entry of entries) {
      const slot = slotOf(entry);
      if (index.has(slot, entry.hash)) continue;
      if (entry.hash === null) yield () => index.addFolder(slot);
      else if (index.hasContent(entry.hash)) yield* index.placeSteps(slot, entry.hash);
    }
  }
}
