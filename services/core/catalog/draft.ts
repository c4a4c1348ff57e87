import { notADirectory } from '../errors.ts';
import { byKey, checkLength, childOf, foldOf, keyOf, nameOf, parentOf, type PathKey, type TreePath } from '../paths.ts';
import { identical, newDirectory, placed, type Difference, type Entry, type TreeState } from './entry.ts';

/** Edits to a tree, held in memory until they are applied as one. */
export class Draft implements TreeState {
  readonly under: TreeState;
  readonly #edits = new Map<PathKey, Entry | undefined>();
  readonly #originals = new Map<PathKey, Entry | undefined>();
  readonly #nodes = new Map<string, PathKey>();
  /** Edited keys by folder, then by folded name. */
  readonly #folders = new Map<PathKey, Map<string, Set<PathKey>>>();

  constructor(under: TreeState) {
    this.under = under;
  }

  get(key: PathKey): Entry | undefined {
    return this.#edits.has(key) ? this.#edits.get(key) : this.#original(key);
  }

  byNode(node: string): Entry | undefined {
    const key = this.#nodes.get(node);
    const edited = key && this.#edits.get(key);
    if (edited?.node === node) return edited;
    const entry = this.under.byNode(node);
    return entry && !this.#edits.has(entry.key) ? entry : undefined;
  }

  children(key: PathKey): Entry[] {
    const edited = [...(this.#folders.get(key)?.values() ?? [])].flatMap((keys) => [...keys]);
    return this.#over(this.under.children(key), edited);
  }

  /** Looks no further than the first entry that stays. */
  isEmpty(key: PathKey): boolean {
    const edited = [...(this.#folders.get(key)?.values() ?? [])].flatMap((keys) => [...keys]);
    if (edited.some((each) => this.get(each))) return false;
    return Iterator.from(this.under.list?.(key) ?? this.under.children(key)).every((each) => this.#edits.has(each.key));
  }

  namesakes(key: PathKey): Entry[] {
    const edited = this.#folders.get(parentOf(key))?.get(foldOf(nameOf(key))) ?? [];
    return this.#over(this.under.namesakes(key), [...edited]);
  }

  set(key: PathKey, entry: Entry | undefined): void {
    this.#edits.set(key, entry);
    if (entry) this.#nodes.set(entry.node, key);
    const folder = this.#folders.get(parentOf(key)) ?? new Map<string, Set<PathKey>>();
    const fold = foldOf(nameOf(key));
    this.#folders.set(parentOf(key), folder.set(fold, (folder.get(fold) ?? new Set()).add(key)));
  }

  /** Puts an entry at a path, keeping the spelling of whatever is already there, and makes missing parents. */
  place(entry: Entry, path: TreePath, now: number): Entry {
    const parent = this.get(keyOf(parentOf(path))) ?? this.place(newDirectory(path, now), parentOf(path), now);
    if (parent.type !== 'directory') throw notADirectory(parent);
    const result = placed(entry, this.get(keyOf(path))?.path ?? childOf(parent.path, nameOf(path)));
    checkLength(result.path);
    this.set(result.key, result);
    return result;
  }

  /** Against the state beneath, folders first. */
  differences(): Difference[] {
    return [...this.#edits]
      .map(([key, after]) => ({ key, before: this.#original(key), after }))
      .filter(({ before, after }) => !identical(before, after))
      .sort(byKey);
  }

  #original(key: PathKey): Entry | undefined {
    if (!this.#originals.has(key)) this.#originals.set(key, this.under.get(key));
    return this.#originals.get(key);
  }

  #over(entries: Entry[], edited: PathKey[]): Entry[] {
    return [...entries.filter(({ key }) => !this.#edits.has(key)), ...edited.flatMap((key) => this.get(key) ?? [])];
  }
}
