/** A note may repeat anything that its writer had read, so it exists only for a lease that may read all of that. */
import { endOf, isWithin, ROOT, type PathKey } from '../base/paths.ts';
import type { Catalog } from '../catalog/catalog.ts';
import type { LayerState } from '../catalog/layer-state.ts';
import type { Ledger } from '../ledger/ledger.ts';
import type { Scope, Veil } from './scope.ts';

export interface Source {
  key: PathKey;
  /** By which it is found after a move. */
  node?: string;
  /** Of a folder that stands for all that was read in it: what was hidden there from the writer too. */
  except?: PathKey[];
}

export class NoteSources {
  readonly #ledger: Ledger;
  readonly #catalog: Catalog;

  constructor(ledger: Ledger, catalog: Catalog) {
    this.#ledger = ledger;
    this.#catalog = catalog;
  }

  of(tree: string, key: PathKey): Source[] {
    const sql = 'SELECT sources FROM note_sources WHERE tree = @tree AND key = @key';
    return JSON.parse(this.#ledger.get<{ sources: string }>(sql, { tree, key })?.sources ?? '[]') as Source[];
  }

  /** They outlast the note, since older branches and commits still have it. */
  set(tree: string, key: PathKey, sources: Source[]): void {
    const row = {
      tree,
      key,
      sources: JSON.stringify([...new Map(sources.map((one) => [JSON.stringify(one), one])).values()]),
    };
    if (sources.length) this.#ledger.run('INSERT OR REPLACE INTO note_sources VALUES (@tree, @key, @sources)', row);
    else this.#ledger.run('DELETE FROM note_sources WHERE tree = @tree AND key = @key', row);
  }

  /** The notes beneath a folder that have sources. */
  within(tree: string, folder: PathKey): PathKey[] {
    const sql = 'SELECT key FROM note_sources WHERE tree = @tree AND key > @start AND key < @end';
    const range = { tree, start: folder === ROOT ? ROOT : `${folder}/`, end: endOf(folder) };
    return this.#ledger.all<{ key: PathKey }>(sql, range).map(({ key }) => key);
  }

  veil(tree: string): Veil {
    return {
      notesIn: (folder) => this.within(tree, folder),
      hides: (key, scope) => !this.of(tree, key).every((source) => this.#mayRead(tree, source, scope)),
    };
  }

  #mayRead(tree: string, { key, node, except }: Source, scope: Scope): boolean {
    const covers = (place: PathKey | undefined): boolean =>
      !!place &&
      scope.allows('read', place) &&
      (!except || scope.exclusionsIn(place).every((hidden) => except.some((also) => isWithin(hidden, also))));
    const head = (): LayerState =>
      this.#catalog.stateAt(this.#catalog.commit(this.#catalog.findTree(tree)?.head ?? null));
    return covers(key) || (node !== undefined && covers(head().byNode(node)?.key));
  }
}
