import { readdir } from 'node:fs/promises';
import { setImmediate } from 'node:timers/promises';
import { each, gather, Pace } from '../../../storage/slices.ts';
import { LIMITS } from '../../base/limits.ts';
import { ROOT_ENTRY } from '../../catalog/entry.ts';
import { unlessGone, type Found } from './disk.ts';
import { Interrupted } from './interrupted.ts';
import { isSameInode, isUnchanged, isUnwritten, TOP, type Row } from './inventory.ts';
import type { Site } from './site.ts';
import { fixBase } from './unread.ts';
import { addHint, type Hint } from './watcher.ts';

/** What a look found. */
export interface News {
  changes: number;
  /** The rows of files that main has. */
  known: Set<number>;
}

const NAMES_AT_ONCE = 64;

/** The name under which the synchroniser sets an entry aside, so that another can have its place. */
export function interimName({ id }: Row): string {
  return `being moved ${id}`;
}

/** Makes the seen half of the inventory match the disk, wherever there is a hint. Only `lstat` is believed. */
export class Looker {
  readonly #site: Site;
  /** For folders that were not where their rows say. They may turn up. */
  #parked = new Map<number, Hint>();
  #news: News = { changes: 0, known: new Set() };
  #pace = new Pace();
  /** For the first look only. */
  #interrupted: Interrupted | undefined;

  constructor(site: Site) {
    this.#site = site;
    this.#interrupted = new Interrupted(site);
  }

  get hasLooked(): boolean {
    return !this.#interrupted;
  }

  /** Has the next look take in everything. */
  async suspectAll(): Promise<void> {
    const { inventory, watcher } = this.#site;
    const top = inventory.byNode(ROOT_ENTRY.node);
    if (top) await each(inventory.walk(top), ({ id, type }) => type === 'directory' && watcher.hint(id));
  }

  async look(): Promise<News> {
    const { watcher, stopping } = this.#site;
    this.#news = { changes: 0, known: new Set() };
    this.#pace = new Pace();
    let hints = watcher.take();
    for (let changes = -1; changes < this.#news.changes && !stopping.aborted; hints = new Map()) {
      changes = this.#news.changes;
      for (const [folder, names] of this.#parked) addHint(hints, folder, names);
      this.#parked = new Map();
      // A new folder adds its hint to these.
      for (const [folder, names] of hints) {
        hints.delete(folder);
        if (!stopping.aborted && !(await this.#lookIn(folder, names, hints))) addHint(this.#parked, folder, names);
      }
    }
    // The head must not move on before the first look is whole.
    if (this.#interrupted) stopping.throwIfAborted();
    this.#interrupted = undefined;
    return this.#news;
  }

  /** False if the folder is not there. */
  async #lookIn(id: number, hint: Hint, hints: Map<number, Hint>): Promise<boolean> {
    const { ledger, inventory, disk, watcher } = this.#site;
    if (this.#pace.isDue) await this.#pace.rest();
    const folder = inventory.get(id);
    if (!folder) return true;
    const path = this.#locate(folder, hints);
    if (path === undefined) return false;
    // The system could not name what is beneath it, and main takes nothing there.
    if (Buffer.byteLength(disk.file(path)) > LIMITS.pathBytes) return true;
    watcher.watch(id, disk.file(path));
    const names = hint === 'all' ? await this.#namesIn(folder, path) : hint;
    for (const rest = names.values(); ;) {
      const found = rest
        .take(NAMES_AT_ONCE)
        .map((name) => [name, disk.find(`${path}/${name}`)] as const)
        .toArray();
      // Another folder may have taken its name meanwhile.
      if (!isSameInode(folder, disk.find(path))) return (watcher.forget(id), false);
      if (found.length === 0) return true;
      ledger.lazily(() => found.forEach(([name, entry]) => this.#take(folder, name, entry, hints)));
      if (this.#pace.isDue) await this.#pace.rest();
    }
  }

  async #namesIn(folder: Row, path: string): Promise<Set<string>> {
    const { inventory, disk } = this.#site;
    const listed = (await readdir(disk.file(path)).catch(unlessGone)) ?? [];
    return new Set([...listed, ...(await gather(inventory.children(folder), ({ name }) => name))]);
  }

  /** Its path, if it and each folder above it are where their rows say. */
  #locate(folder: Row, hints: Map<number, Hint>): string | undefined {
    const { inventory, disk } = this.#site;
    if (folder.parent === TOP) return isSameInode(folder, disk.find('')) ? '' : undefined;
    const parent = inventory.get(folder.parent);
    const above = parent && this.#locate(parent, hints);
    if (!parent || above === undefined) return undefined;
    const found = disk.find(`${above}/${folder.name}`);
    if (isSameInode(folder, found)) return `${above}/${folder.name}`;
    this.#take(parent, folder.name, found, hints);
    return undefined;
  }

  #take(folder: Row, name: string, found: Found | undefined, hints: Map<number, Hint>): void {
    const { ledger, inventory, disk } = this.#site;
    const row = inventory.at(folder.id, name);
    if (row && found?.type === row.type && isSameInode(row, found))
      return isUnchanged(row, found) ? undefined : this.#change(row, found);
    const hasLeft = (known: Row): boolean => {
      const path = inventory.pathOf(known);
      return path === undefined || !isSameInode(known, disk.find(path));
    };
    const mover =
      found &&
      inventory
        .byInode(found.inode)
        .find((known) => known.type === found.type && isSameInode(known, found) && hasLeft(known));
    if (row?.type === 'file' && found?.type === 'file' && !mover) return this.#change(row, found);
    if (row) this.#change(row, { parent: null });
    if (!found) return;
    const place = { parent: folder.id, name };
    const arrived = mover ?? inventory.add({ ...found, ...place });
    const isAside = name === interimName(arrived) && { base_parent: folder.id, base_name: name };
    const asReceived = this.#interrupted?.brought(arrived, found, folder, name);
    ledger.lazily(() => {
      this.#change(arrived, { ...found, ...place, ...isAside });
      if (asReceived) inventory.update(arrived, asReceived);
    });
    if (found.type === 'directory' && inventory.children(arrived).next().done) addHint(hints, arrived.id, 'all');
  }

  #change(row: Row, now: Partial<Row>): void {
    const { inventory, clock } = this.#site;
    const next = { ...row, ...now };
    const isWritten = !isUnwritten(row, next);
    if (isWritten && isSameInode(row, next)) fixBase(this.#site, row);
    inventory.update(row, {
      ...now,
      hash: isUnchanged(row, next) ? row.hash : null,
      written: Number(isWritten || row.written),
      changed_age: clock.age(),
      trouble: null,
    });
    this.#news.changes++;
    if (row.type === 'file' && row.node) this.#news.known.add(row.id);
  }
}

/** Lets the watcher deliver what has happened so far. */
export async function letEventsIn(): Promise<void> {
  for (let turns = 0; turns < 2; turns++) await setImmediate();
}
