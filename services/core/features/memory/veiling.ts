import { each, filter, gather, some } from '../../../storage/slices.ts';
import { isWithin, keyOf, rebase, type PathKey } from '../../base/paths.ts';
import type { Catalog } from '../../catalog/catalog.ts';
import { slotOf, type Entry } from '../../catalog/entry.ts';
import { walk, type TreeState } from '../../catalog/tree.ts';
import type { Landing, Mainline } from '../../history/mainline.ts';
import type { Ledger } from '../../ledger/ledger.ts';
import type { Lease, Leases } from '../../trust/leases.ts';
import type { NoteSources, Source } from '../../trust/note-sources.ts';
import { AGENTS, roleOfNote } from '../../trust/notes-folder.ts';
import type { Reads } from '../../trust/reads.ts';

interface Parts {
  ledger: Ledger;
  catalog: Catalog;
  leases: Leases;
  reads: Reads;
  noteSources: NoteSources;
  mainline: Mainline;
}

/** Past this many, a note counts as drawn from all that its writer may read. */
const MOST_SOURCES = 200;

function isNote(entry: Entry | undefined): entry is Entry & { type: 'file' } {
  return entry?.type === 'file' && roleOfNote(entry.key) !== undefined;
}

/** Records what the writer of each note had read, as the note reaches main. */
export class Veiling {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** Observes `Mainline`. Hiding early shows nothing, so only what a person approves waits for the head to move. */
  async landing({ commit, previous, changes }: Landing): Promise<() => void> {
    const { ledger, catalog, leases, noteSources } = this.#parts;
    const { tree, approved_by, proposal_id } = commit;
    const inherit = (to: PathKey, from: PathKey, more: Source[] = []): void =>
      noteSources.set(tree, to, [...noteSources.of(tree, to), ...noteSources.of(tree, from), ...more]);

    for (const { before, after } of await filter(
      changes,
      (change) => change.kind === 'renamed' && isWithin(change.before.key, keyOf(AGENTS)),
    )) {
      if (!before || !after) continue;
      const moved = [before.key, ...noteSources.within(tree, before.key)];
      await ledger.inSlices(moved, (key) => inherit(keyOf(rebase(key, before.key, after.key)), key));
    }
    const written = await gather(changes, ({ before, after }) =>
      isNote(after) && (before?.hash !== after.hash || !isNote(before)) ? { before, after } : undefined,
    );
    if (approved_by) return () => proposal_id && written.forEach(({ after }) => noteSources.set(tree, after.key, []));

    const state = catalog.stateAt(previous);
    const read = written.length ? await this.#sourcesOf(leases.get(commit.lease_id), state) : [];
    await ledger.inSlices(written, ({ before, after }) =>
      inherit(after.key, after.key, before && !isNote(before) ? [...read, { key: before.key }] : read),
    );
    return () => undefined;
  }

  /** For the notes that were written before ledger format 5. Idempotent. */
  async recover(): Promise<void> {
    const { ledger, catalog, leases, noteSources, mainline } = this.#parts;
    if (ledger.setting('notes_have_sources')) return;
    for (const { id: tree } of mainline.trees()) {
      const state = catalog.stateAt(mainline.head(tree));
      await each(walk(state, state.get(keyOf(AGENTS))), async (note) => {
        const commit = isNote(note) && catalog.commitAt(state.layer, state.since(slotOf(note)) ?? 0);
        if (!commit || !commit.lease_id || commit.approved_by) return;
        const sources = await this.#sourcesOf(leases.get(commit.lease_id), state);
        ledger.lazily(() => noteSources.set(tree, note.key, sources));
      });
    }
    ledger.setSetting('notes_have_sources', true);
  }

  /** A note that was read stands for its own sources. */
  async #sourcesOf({ tree, circle, scope }: Lease, state: TreeState): Promise<Source[]> {
    const { reads, noteSources } = this.#parts;
    const sources = new Map<PathKey, Source>();
    const isTooMany = await some(reads.ofCircle(circle), (path) => {
      const key = keyOf(path);
      if (sources.has(key) || !scope.allows('read', key)) return false;
      for (const source of roleOfNote(key) ? noteSources.of(tree, key) : [{ key, node: state.get(key)?.node }])
        if (!sources.get(source.key)?.except) sources.set(source.key, source);
      return sources.size > MOST_SOURCES;
    });
    if (!isTooMany) return [...sources.values()];
    const roots = scope.roots('read').filter((key) => !roleOfNote(key) && scope.allows('read', key));
    return roots.map((key) => ({ key, node: state.get(key)?.node, except: scope.exclusionsIn(key) }));
  }
}
