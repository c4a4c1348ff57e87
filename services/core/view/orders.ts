/** A folder in the order in which a person reads it: folders first, and "IMG_2" before "IMG_10". */
import { createHash } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import { each, gather, sorted } from '../../storage/slices.ts';
import { MINUTE } from '../base/limits.ts';
import { nameOf } from '../base/paths.ts';
import type { Named } from '../catalog/layer-state.ts';
import { requireFewEnough } from '../catalog/tree.ts';
import type { Browsing } from './reader.ts';

export const ORDERS = ['name', 'mtime', 'size', 'kind'] as const;

export interface Ordering {
  sort: (typeof ORDERS)[number];
  order: 'asc' | 'desc';
  locale: string;
}

export interface Ordered {
  count: number;
  folders: number;
  /** Changes when the order may have. */
  version: string;
  slice(this: void, start: number, end: number): Promise<string[]>;
}

interface Roster {
  items: Named[];
  folders: number;
  digest: string;
}

type Column = 'size' | 'mtime' | undefined;
type Compare = (a: Named, b: Named) => number;

const CACHE = { maxSize: 300_000, ttl: 10 * MINUTE, ttlAutopurge: true, updateAgeOnGet: true };
/** So many of the first are picked out in one pass, which is far quicker than sorting all. */
const FIRST_FEW = 200;

function extensionOf({ name, isFolder }: Named): string {
  const dot = name.lastIndexOf('.');
  return isFolder || dot < 1 ? '' : name.slice(dot + 1).toLowerCase();
}

function comparing({ sort, order, locale }: Ordering): Compare {
  const { compare } = new Intl.Collator(locale, { numeric: true });
  const sign = order === 'asc' ? 1 : -1;
  // "1" and "01" are equal to the collator.
  const byName: Compare = (a, b) => compare(a.name, b.name) || (a.name < b.name ? -1 : 1);
  const byKind: Compare = (a, b) => {
    const [one, other] = [extensionOf(a), extensionOf(b)];
    return one === other ? 0 : compare(one, other);
  };
  const first: Compare = sort === 'name' ? byName : sort === 'kind' ? byKind : (a, b) => a.value - b.value;
  return (a, b) => Number(b.isFolder) - Number(a.isFolder) || sign * first(a, b) || byName(a, b);
}

/** Most are turned away by one comparison, if the items come roughly in order. */
async function firstOf(items: Named[], count: number, compare: Compare): Promise<Named[]> {
  let best: Named[] = [];
  let last: Named | undefined;
  const starts = Array.from({ length: Math.ceil(items.length / count) }, (_, at) => at * count);
  await each(starts, (start) => {
    for (const item of items.slice(start, start + count)) if (!last || compare(item, last) < 0) best.push(item);
    if (best.length < 2 * count) return;
    best = best.sort(compare).slice(0, count);
    last = best.at(-1);
  });
  return best.sort(compare).slice(0, count);
}

async function rosterOf({ top, unfiltered, entries }: Browsing, column: Column): Promise<Roster> {
  const pages = unfiltered
    ? unfiltered.names(top, column)
    : Iterator.from(entries(1)).map((entry) =>
        entry
          ? [{ name: nameOf(entry.path), isFolder: entry.type === 'directory', value: column ? entry[column] : 0 }]
          : [],
      );
  const items: Named[] = [];
  const hash = createHash('sha1');
  let folders = 0;
  await each(pages, (page) => {
    requireFewEnough(items.push(...page), 'Search it instead.');
    let text = '';
    for (const { name, isFolder, value } of page) {
      folders += Number(isFolder);
      text += column || isFolder ? `${name}\0${isFolder}${value}/` : `${name}/`;
    }
    hash.update(text);
  });
  return { items, folders, digest: hash.digest('base64url') };
}

/** An order is kept under a digest of what was sorted, so it outlasts merges elsewhere, and shows nobody more than they see. */
export class Orders {
  /** Of main's commits, which never change. */
  readonly #rosters = new LRUCache<string, Roster>({ ...CACHE, sizeCalculation: ({ items }) => items.length + 100 });
  readonly #orders = new LRUCache<string, Promise<string[]>>(CACHE);

  async of(browsing: Browsing, ordering: Ordering): Promise<Ordered> {
    const { sort, order, locale } = ordering;
    const { items, folders, digest } = await this.#roster(
      browsing,
      sort === 'size' || sort === 'mtime' ? sort : undefined,
    );
    const version = [digest, sort, order, locale].join('.');
    const compare = comparing(ordering);
    const whole = (): Promise<string[]> => {
      const names = this.#orders.get(version) ?? sorted(items, compare).then((all) => gather(all, ({ name }) => name));
      this.#orders.set(version, names, { size: items.length + 100 });
      return names;
    };
    return {
      count: items.length,
      folders,
      version,
      slice: async (start, end) => {
        if (end > FIRST_FEW || this.#orders.has(version)) return (await whole()).slice(start, end);
        const first = await firstOf(order === 'asc' ? items : items.toReversed(), FIRST_FEW, compare);
        // The reader is likely to scroll on.
        void whole();
        return first.slice(start, end).map(({ name }) => name);
      },
    };
  }

  async #roster(browsing: Browsing, column: Column): Promise<Roster> {
    const { top, unfiltered } = browsing;
    if (!unfiltered || unfiltered.base) return rosterOf(browsing, column);
    const id = [unfiltered.layer, unfiltered.seq, top.node, column].join();
    const roster = this.#rosters.get(id) ?? (await rosterOf(browsing, column));
    this.#rosters.set(id, roster);
    return roster;
  }
}
