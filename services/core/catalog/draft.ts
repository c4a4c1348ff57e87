import { each } from '../../storage/slices.ts';
import { notADirectory } from '../base/errors.ts';
import { LIMITS } from '../base/limits.ts';
import {
  checkLength,
  foldOf,
  keyOf,
  nameOf,
  namesOf,
  parentOf,
  ROOT,
  type PathKey,
  type TreePath,
} from '../base/paths.ts';
import {
  idOf,
  inside,
  newDirectory,
  newNode,
  ROOT_ENTRY,
  slotOf,
  type Difference,
  type Entry,
  type Slot,
} from './entry.ts';
import { between, holdsAny, movedFolders, walk, type TreeState } from './tree.ts';

/**
 * Edits to a tree, held in memory until they are applied as one. A folder that is removed keeps what it holds, out of
 * reach, and brings it along when it is placed again. To delete one, remove what it holds first.
 */
export class Draft implements TreeState {
  readonly under: TreeState;
  /** By folder, then by name. An entry here has the path that it had when it was set. */
  readonly #edits = new Map<string, Map<string, Entry | undefined>>();
  /** The names of the entries that were set, by folder and folded name. */
  readonly #spellings = new Map<string, string[]>();
  readonly #nodes = new Map<string, Slot>();
  /** The folders that have been passed, by key and by node, and the slots that those answers rest on. */
  readonly #folders = new Map<string, Entry | undefined>();
  readonly #passed = new Set<string>();

  constructor(under: TreeState) {
    this.under = under;
  }

  get(key: PathKey): Entry | undefined {
    if (key === ROOT) return ROOT_ENTRY;
    const above = parentOf(key);
    const folder = this.#folder(above, () => this.get(above));
    return folder && this.child(folder, nameOf(key));
  }

  byNode(node: string): Entry | undefined {
    if (node === ROOT_ENTRY.node) return ROOT_ENTRY;
    const entry = this.#slotted(node);
    const folder = entry && this.#folder(entry.parent, () => this.byNode(entry.parent));
    return folder && inside(folder, entry);
  }

  /** In a folder that is out of reach, an entry that was set here is given as it was set. */
  at({ parent, name }: Slot): Entry | undefined {
    const folder = this.#folder(parent, () => this.byNode(parent));
    return folder ? this.child(folder, name) : this.#edits.get(parent)?.get(name);
  }

  child(folder: Entry, name: string): Entry | undefined {
    const edits = this.#edits.get(folder.node);
    if (!edits?.has(name)) return this.under.child(folder, name);
    const entry = edits.get(name);
    return entry && inside(folder, entry);
  }

  *scan(folder: Entry): Generator<Entry | undefined> {
    for (const entry of this.under.scan(folder)) yield entry && this.#isEdited(entry) ? undefined : entry;
    for (const entry of this.#edits.get(folder.node)?.values() ?? []) yield entry && inside(folder, entry);
  }

  namesakes(folder: Entry, name: string): Entry[] {
    const edited = this.#spellings.get(idOf({ parent: folder.node, name: foldOf(name) })) ?? [];
    const kept = this.under.namesakes(folder, name).filter((entry) => !this.#isEdited(entry));
    return [...kept, ...edited.flatMap((spelling) => this.child(folder, spelling) ?? [])];
  }

  depthOf(folder: Entry): number {
    return this.under.depthOf(folder);
  }

  /** Whether a slot has this node, within reach or not. */
  holds(node: string): boolean {
    return this.#slotted(node) !== undefined;
  }

  /** `entry` must have the slot's name and parent. */
  set(slot: Slot, entry: Entry | undefined): void {
    const edits = this.#edits.get(slot.parent) ?? new Map<string, Entry | undefined>();
    this.#edits.set(slot.parent, edits.set(slot.name, entry));
    if (this.#passed.has(idOf(slot)) || (entry && this.#folders.has(entry.node))) {
      this.#folders.clear();
      this.#passed.clear();
    }
    if (!entry) return;
    this.#nodes.set(entry.node, slot);
    const fold = idOf({ parent: slot.parent, name: foldOf(slot.name) });
    const spellings = this.#spellings.get(fold) ?? [];
    if (!spellings.includes(slot.name)) this.#spellings.set(fold, [...spellings, slot.name]);
  }

  /** In the slot that it names. */
  put(entry: Entry): Entry {
    this.set(slotOf(entry), entry);
    return entry;
  }

  remove(entry: Entry): void {
    this.set(slotOf(entry), undefined);
  }

  /** Removes entries that are given folders first. A folder that still holds something stays. */
  removeAll(entries: Entry[]): Promise<void> {
    const removeIfEmpty = async (folder: Entry): Promise<void> =>
      (await holdsAny(this, folder)) ? undefined : this.remove(folder);
    return each(entries.toReversed(), (entry) =>
      entry.type === 'directory' ? removeIfEmpty(entry) : this.remove(entry),
    );
  }

  /** Puts an entry at a path, keeping the spelling of whatever is already there, and makes missing parents. */
  place(entry: Entry, path: TreePath, now: number): Entry {
    const above = keyOf(parentOf(path));
    const folder = this.#folder(above, () => this.get(above)) ?? this.#makeFolders(parentOf(path), now);
    const result = inside(folder, entry, nameOf(this.child(folder, nameOf(keyOf(path)))?.path ?? path));
    checkLength(result.path);
    return this.put(result);
  }

  /** The entry under a node that nothing here has. A folder with a new node is empty. */
  unique(entry: Entry): Entry {
    return this.holds(entry.node) ? { ...entry, node: newNode() } : entry;
  }

  /** As it is now, whatever is done to this one later. */
  frozen(): Draft {
    const copy = new Draft(this.under);
    for (const [parent, edits] of this.#edits) for (const [name, entry] of edits) copy.set({ parent, name }, entry);
    return copy;
  }

  *slots(): Generator<Slot> {
    for (const [parent, edits] of this.#edits) for (const name of edits.keys()) yield { parent, name };
  }

  /** Against the state beneath, folders first. */
  async differences(): Promise<Difference[]> {
    const differences = await between(this.under, this, this.slots());
    const moved = await movedFolders(differences);
    await each(differences, ({ before, after }) => {
      if (after && moved.size) checkLength(after.path);
      return (
        before?.type === 'directory' &&
        before.node !== after?.node &&
        !moved.has(before.node) &&
        this.#requireEmptied(before)
      );
    });
    await each(moved.values(), ({ from, to }) => {
      const length = Buffer.byteLength(to.path);
      const mayBeTooLong = length + this.depthOf(to) + 1 + LIMITS.nameBytes > LIMITS.pathBytes;
      const grew = length > Buffer.byteLength(from.path);
      return grew && mayBeTooLong && each(walk(this, to), (entry) => entry && checkLength(entry.path));
    });
    return differences;
  }

  /** The last guard against a fault that would drop a folder's files without their being deleted. */
  async #requireEmptied(folder: Entry): Promise<void> {
    if (await holdsAny(this, folder)) throw new Error('A folder was taken out of the tree with entries in it.');
  }

  #makeFolders(path: TreePath, now: number): Entry {
    let folder = ROOT_ENTRY;
    for (const name of namesOf(path)) {
      folder = this.child(folder, name.normalize()) ?? this.put(inside(folder, newDirectory(ROOT, now), name));
      if (folder.type !== 'directory') throw notADirectory(folder);
    }
    return folder;
  }

  #isEdited({ parent, key }: Entry): boolean {
    return this.#edits.get(parent)?.has(nameOf(key)) ?? false;
  }

  #slotted(node: string): Entry | undefined {
    const slot = this.#nodes.get(node);
    const edited = slot && this.#edits.get(slot.parent)?.get(slot.name);
    if (edited?.node === node) return edited;
    const entry = this.under.byNode(node);
    return entry && !this.#isEdited(entry) ? entry : undefined;
  }

  #folder(id: string, find: () => Entry | undefined): Entry | undefined {
    if (this.#folders.has(id)) return this.#folders.get(id);
    // Until it is found it is missing, which ends the walk up folders that were set into each other.
    this.#folders.set(id, undefined);
    const found = find();
    if (found?.type !== 'directory') return void this.#folders.delete(id);
    this.#folders.set(id, found).set(found.node, found);
    this.#passed.add(idOf(slotOf(found)));
    return found;
  }
}
