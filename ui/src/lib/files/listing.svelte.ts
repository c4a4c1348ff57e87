/* eslint-disable svelte/prefer-svelte-reactivity -- The pages are replaced whole, and nothing is drawn from the rest. */
import { call, type Reply, type Request, type Source } from '#lib/api.ts';
import { childOf } from '#lib/format.ts';
import type { Loadable } from '#lib/resource.svelte.ts';
import { session } from '#lib/session.svelte.ts';

type Stretch = Reply<'operator/folders/window'>;
type Ordering = Pick<Request<'operator/folders/window'>, 'sort' | 'order' | 'locale'>;
export type Entry = Stretch['entry'];
export type Head = Omit<Stretch, 'entries'>;

const PAGE = 100;
/** Pages are fetched this many rows before they are drawn. */
const AHEAD = 30;
const KEPT_PAGES = 20;
const KEPT_FOLDERS = 12;

/** What is at a path, and if that is a folder, the stretches of it that are near the screen. */
export class Listing implements Loadable<Head> {
  value = $state.raw<Head>();
  error = $state.raw<unknown>();
  #pages = $state.raw<ReadonlyMap<number, Entry[]>>(new Map());
  readonly #place: Source & { path: string };
  #ordering: Ordering = {};
  #wanted = [0];
  /** Counts reloads, so that what was asked for before one is dropped. */
  #round = 0;
  #isFilling = false;

  constructor(path: string, source: Source) {
    this.#place = { path, ...source };
  }

  /** Undefined until it has come. */
  at(index: number): Entry | undefined {
    return this.#pages.get(Math.floor(index / PAGE))?.[index % PAGE];
  }

  async fetchAt(index: number): Promise<Entry | undefined> {
    if (!this.at(index)) await this.#add(Math.floor(index / PAGE));
    return this.at(index);
  }

  /** Among what has come. */
  placeOf(path: string): number | undefined {
    for (const [page, entries] of this.#pages) {
      const at = entries.findIndex((entry) => entry.path === path);
      if (at >= 0) return page * PAGE + at;
    }
    return undefined;
  }

  async paths(start: number, end: number): Promise<string[]> {
    const known = end - start <= 2 * PAGE && Array.from({ length: end - start }, (_, at) => this.at(start + at)?.path);
    if (known && known.every((path) => path !== undefined)) return known;
    const request = { ...this.#place, ...this.#ordering, offset: start, limit: end - start };
    const { names, version } = await call('operator/folders/names', request);
    if (version !== this.value?.version) await this.reload();
    const folder = this.value?.entry.path ?? this.#place.path;
    return names.map((name) => childOf(folder, name));
  }

  /** Says which rows are drawn. */
  need(start: number, end: number): void {
    const last = Math.min(end + AHEAD, this.value?.count ?? 0) - 1;
    const [from, to] = [start - AHEAD, last].map((index) => Math.floor(Math.max(0, index) / PAGE)) as [number, number];
    this.#wanted = Array.from({ length: Math.max(1, to - from + 1) }, (_, at) => from + at);
    void this.#fill();
  }

  /** What is on show stays until its successor has come. */
  async reload(ordering = this.#ordering): Promise<void> {
    this.#ordering = ordering;
    const round = ++this.#round;
    try {
      const fetched = await Promise.all(this.#wanted.map(async (page) => [page, await this.#fetch(page)] as const));
      const [[, first] = []] = fetched;
      if (round !== this.#round || !first) return;
      const { entry, count, folders, version } = first;
      const agreeing = fetched.filter(([, stretch]) => stretch.version === version);
      this.#pages = new Map(agreeing.map(([page, { entries }]) => [page, entries]));
      [this.value, this.error] = [{ entry, count, folders, version }, undefined];
      void this.#fill();
    } catch (error) {
      if (round !== this.#round) return;
      this.error = error;
      // Without the box, what is known is still worth showing.
      if (!(error instanceof TypeError)) this.value = undefined;
    }
  }

  /** One page at a time, so a drag of the scroll bar asks for none of what it has already passed. */
  async #fill(): Promise<void> {
    if (this.#isFilling) return;
    this.#isFilling = true;
    const missing = (): number | undefined => this.#wanted.find((page) => !this.#pages.has(page));
    try {
      for (let page; !this.error && (page = missing()) !== undefined;) await this.#add(page);
    } catch (error) {
      this.error = error;
    }
    this.#isFilling = false;
  }

  async #add(page: number): Promise<void> {
    const round = this.#round;
    const { entries, version } = await this.#fetch(page);
    if (round !== this.#round) return;
    if (version !== this.value?.version) await this.reload();
    if (version !== this.value?.version) return;
    const kept = [...this.#pages].filter(
      ([each], at, all) => at > all.length - KEPT_PAGES || this.#wanted.includes(each),
    );
    this.#pages = new Map([...kept, [page, entries]]);
  }

  #fetch(page: number): Promise<Stretch> {
    return call('operator/folders/window', { ...this.#place, ...this.#ordering, offset: page * PAGE, limit: PAGE });
  }
}

const recent = new Map<string, Listing>();

/** A folder that was seen lately has its height at once, so Back returns to the same spot in it. */
export function listingOf(path: string, source: Source): Listing {
  const key = JSON.stringify([session.box?.person?.csrf_token, path, source]);
  const known = recent.get(key);
  const listing = known?.value?.entry.type === 'directory' && !known.error ? known : new Listing(path, source);
  recent.delete(key);
  recent.set(key, listing);
  for (const old of [...recent.keys()].slice(0, -KEPT_FOLDERS)) recent.delete(old);
  return listing;
}
