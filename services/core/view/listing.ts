/** `files/list`: which entries a request picks, and in what order. */
import { each, gather, some, sorted } from '../../storage/slices.ts';
import { depthOf, matcherOf } from '../base/glob.ts';
import { byKey, namesOf, nameOf } from '../base/paths.ts';
import type { Entry } from '../catalog/entry.ts';
import { requireFewEnough } from '../catalog/tree.ts';
import type { Facts } from '../formats/extract.ts';
import { duplicatesAmong, wasteOf } from './duplicates.ts';
import type { Browsing } from './reader.ts';

export const SORTS = ['name', 'size', 'mtime', 'taken_at'] as const;

/** By hash. The caller has checked that the lease may read them. */
export type FactsOf = (entries: Entry[]) => Promise<Map<string, Facts & { mime: string }>>;

/** A place in the walk, as a path from the folder, or in a sorted list. */
export type Place = string | number;

export interface Picking {
  recursive?: boolean;
  glob?: string;
  modifiedAfter?: number;
  duplicates?: boolean;
  sort?: (typeof SORTS)[number];
  order?: 'asc' | 'desc';
  after?: Place;
  limit: number;
}

export interface Picked {
  /** `group` numbers the files that have the same bytes. */
  items: { entry: Entry; place: Place; group?: number }[];
  more: boolean;
  /** Of all pages, where they had to be looked at anyway. */
  count?: number;
  /** What the duplicates take, beyond one of each. */
  waste?: number;
  /** How many more files the glob would match at any depth. */
  deeper?: number;
}

export function relativeTo(top: Entry, { key }: Entry): string {
  return key === top.key ? nameOf(key) : namesOf(key).slice(namesOf(top.key).length).join('/');
}

export function isDeep({ recursive, glob, duplicates }: Pick<Picking, 'recursive' | 'glob' | 'duplicates'>): boolean {
  return !!recursive || !!duplicates || depthOf(glob ?? '') > 1;
}

async function inOrder(
  entries: Entry[],
  { scope }: Browsing,
  { sort = 'name', order }: Picking,
  factsOf: FactsOf,
): Promise<Entry[]> {
  const isReadable = (entry: Entry): boolean => entry.type === 'file' && scope.allows('read', entry.key);
  const facts = sort === 'taken_at' ? await factsOf(entries.filter(isReadable)) : undefined;
  const valueOf = (entry: Entry, at: number): string | number | undefined =>
    sort === 'name'
      ? at
      : sort !== 'taken_at'
        ? entry[sort]
        : isReadable(entry)
          ? facts?.get(entry.hash ?? '')?.taken_at
          : undefined;
  const sign = order === 'asc' ? 1 : -1;
  let at = 0;
  const valued = await sorted(await gather(entries, (entry) => ({ entry, value: valueOf(entry, at++) })), (a, b) => {
    if (a.value === b.value) return byKey(a.entry, b.entry);
    return a.value === undefined ? 1 : b.value === undefined ? -1 : a.value < b.value ? -sign : sign;
  });
  return valued.map(({ entry }) => entry);
}

export async function pick(browsing: Browsing, request: Picking, factsOf: FactsOf): Promise<Picked> {
  const { top, scope } = browsing;
  const { glob, recursive, duplicates, modifiedAfter, sort = 'name', order, after, limit } = request;
  const matches = glob === undefined ? () => true : matcherOf(glob);
  const depth = recursive ? Infinity : glob !== undefined ? depthOf(glob) : duplicates ? Infinity : 1;
  let deeper = 0;
  const picked = (entry: Entry | undefined): Entry | undefined => {
    if (!entry || (modifiedAfter !== undefined && (entry.type === 'directory' || entry.mtime <= modifiedAfter)))
      return undefined;
    if (glob === undefined || matches(relativeTo(top, entry))) return entry;
    if (recursive && !glob.includes('/') && matches(nameOf(entry.key))) deeper++;
    return undefined;
  };

  if (!duplicates && sort === 'name' && order !== 'desc') {
    const items: Picked['items'] = [];
    // The first page of a search counts all of them, which spares an agent the other pages.
    const isCounted = after === undefined && (depth > 1 || glob !== undefined || modifiedAfter !== undefined);
    let count = 0;
    await some(browsing.entries(depth, typeof after === 'string' ? after.split('/') : []), (each) => {
      const entry = picked(each);
      if (entry && ++count <= limit) items.push({ entry, place: relativeTo(top, entry) });
      return count > limit && !isCounted;
    });
    return { items, more: count > limit, count: isCounted ? count : undefined, deeper };
  }

  const entries: Entry[] = [];
  await each(browsing.entries(depth), (each) => {
    const entry = picked(each);
    if (entry) requireFewEnough(entries.push(entry), 'List a smaller folder, or give a glob.');
  });
  const groups = duplicates ? await duplicatesAmong(entries, scope) : undefined;
  const all: { entry: Entry; group?: number }[] = groups
    ? groups.flatMap((group, at) => group.map((entry) => ({ entry, group: at + 1 })))
    : (await inOrder(entries, browsing, request, factsOf)).map((entry) => ({ entry }));
  const start = typeof after === 'number' ? after : 0;
  return {
    items: all.slice(start, start + limit).map((item, at) => ({ ...item, place: start + at + 1 })),
    more: all.length > start + limit,
    count: all.length,
    waste: groups?.reduce((sum, group) => sum + wasteOf(group), 0),
    deeper,
  };
}
