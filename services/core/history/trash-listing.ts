import { each, gather, Pace, sorted } from '../../storage/slices.ts';
import { isWithin, keyOf, nameOf, parentOf, type TreePath } from '../base/paths.ts';
import type { Catalog } from '../catalog/catalog.ts';
import type { Entry } from '../catalog/entry.ts';
import { childrenOf, walk, type TreeState } from '../catalog/tree.ts';
import type { Lease } from '../trust/leases.ts';
import type { Mainline } from './mainline.ts';
import { notInTrash, type Trash, type TrashEntry } from './trash.ts';

interface Parts {
  catalog: Catalog;
  mainline: Mainline;
  trash: Trash;
  /** Text as a search compares it. */
  fold: (text: string) => string;
}

/** An entry of the trash, or something inside one. */
export interface TrashItem extends Pick<Entry, 'path' | 'type' | 'hash'> {
  entry: TrashEntry;
  files: number;
  bytes: number;
  /** Where a file of a deleted folder is, once it has been restored alone. */
  restoredTo?: TreePath;
}

/** The position of an entry, and how many of its items have been given. */
export type Place = [position: number, given: number];

interface Page {
  items: TrashItem[];
  next?: Place;
}

const NATURAL = new Intl.Collator('en', { numeric: true });

/** The trash as one person sees it. */
export class TrashListing {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** Newest first. A query also finds what is inside deleted folders. */
  async list(person: Lease, query: string, after: Place | undefined, limit: number): Promise<Page> {
    const { trash, fold } = this.#parts;
    const words = fold(query).split(/\s+/).filter(Boolean);
    const [items, pace]: [TrashItem[], Pace] = [[], new Pace()];
    for (const entry of trash.entries(person.tree, after && after[0] + 1)) {
      const found = await this.#find(person, entry, words);
      for (let at = entry.position === after?.[0] ? after[1] : 0; at < found.length; at++) {
        if (items.length === limit) return { items, next: [entry.position, at] };
        items.push(await this.#describe(person, entry, found[at] as Entry));
      }
      if (pace.isDue) await pace.rest();
    }
    return { items };
  }

  /** What a deleted folder held, folders first. */
  async inside(
    person: Lease,
    id: string,
    path: TreePath | undefined,
    after: Place | undefined,
    limit: number,
  ): Promise<Page> {
    const { trash } = this.#parts;
    const entry = trash.entry(person.tree, id);
    const [held, key] = [this.#held(entry), path ? keyOf(path) : entry.key];
    const isOpen = isWithin(key, entry.key) && trash.keeperOf(person, entry).scope.allows('read', key);
    const folder = isOpen ? held.get(key) : undefined;
    if (folder?.type !== 'directory') throw notInTrash(path ?? id);
    const isShown = await this.#shownTo(person, entry);
    const children = await sorted(
      (await childrenOf(held, folder)).filter(isShown),
      (a, b) => Number(b.type === 'directory') - Number(a.type === 'directory') || NATURAL.compare(a.key, b.key),
    );
    const [start, items]: [number, TrashItem[]] = [after?.[1] ?? 0, []];
    await each(children.slice(start, start + limit), async (child) =>
      items.push(await this.#describe(person, entry, child)),
    );
    return { items, next: start + limit < children.length ? [entry.position, start + limit] : undefined };
  }

  /** Of a folder that went with others around it, a member has her own part. */
  async #find(person: Lease, entry: TrashEntry, words: string[]): Promise<Entry[]> {
    const { mainline, trash, fold } = this.#parts;
    const matches = (path: TreePath): boolean => words.every((word) => fold(path).includes(word));
    if (entry.type !== 'directory' && !matches(entry.key)) return [];
    const { scope } = trash.keeperOf(person, entry);
    const roots = [...new Set(scope.roots('read'))].filter((root) => isWithin(root, entry.key));
    const keys = scope.allows('read', entry.key)
      ? [entry.key]
      : roots.filter((root) => !roots.some((other) => other !== root && isWithin(root, other)));
    const held = this.#held(entry);
    const found: Entry[] = [];
    for (const top of keys.flatMap((key) => held.get(key) ?? [])) {
      if (top.key !== entry.key && (await trash.isBack(mainline.head(person.tree), entry, top.key))) continue;
      // A folder that matches stands for what it holds, unless a name in it matches too.
      const isHit = (each: Entry): boolean =>
        matches(each.key) &&
        (each === top || !matches(parentOf(each.key)) || words.some((word) => fold(nameOf(each.key)).includes(word)));
      await each(words.length ? walk(held, top) : [top], (member) => member && isHit(member) && found.push(member));
    }
    // Telling what a merge deleted from what it moved away is slow, and an entry's own top needs none of it.
    if (found.every(({ key }) => key === entry.key)) return found;
    const isShown = await this.#shownTo(person, entry);
    return gather(found, (member) => (isShown(member) ? member : undefined));
  }

  async #describe(person: Lease, entry: TrashEntry, member: Entry): Promise<TrashItem> {
    const { catalog, mainline, trash } = this.#parts;
    const { path, type, hash, key, node, size } = member;
    const item = { entry, path, type, hash };
    if (key === entry.key && trash.keeperOf(person, entry).scope.hiddenIn(key).length === 0)
      return { ...item, files: entry.files, bytes: entry.bytes };
    if (type !== 'directory') {
      const now = catalog.stateAt(mainline.head(person.tree)).byNode(node);
      return { ...item, files: 1, bytes: size, restoredTo: now && person.scope.sees(now) ? now.path : undefined };
    }
    const total = { files: 0, bytes: 0 };
    await each(walk(this.#held(entry), member, await this.#shownTo(person, entry)), (each) => {
      if (!each || each.type === 'directory') return;
      total.files++;
      total.bytes += each.size;
    });
    return { ...item, ...total };
  }

  async #shownTo(person: Lease, entry: TrashEntry): Promise<(member: Entry) => boolean> {
    const { trash } = this.#parts;
    const [lost, { scope }] = [await trash.lostWith(entry), trash.keeperOf(person, entry)];
    return ({ node, key }) => lost.has(node) && scope.allows('read', key);
  }

  #held({ held_in }: TrashEntry): TreeState {
    return this.#parts.catalog.stateAt(this.#parts.catalog.commit(held_in));
  }
}
