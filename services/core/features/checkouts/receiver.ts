/** From main to the share. Only what the person has not changed, and nobody has open, is moved, replaced or removed. */
import { mkdirSync, readdirSync, renameSync, rmdirSync, rmSync } from 'node:fs';
import { each, Pace } from '../../../storage/slices.ts';
import { foldOf, isLitter, nameOf } from '../../base/paths.ts';
import { servedName } from '../../base/share-names.ts';
import type { Entry } from '../../catalog/entry.ts';
import { statOf } from './disk.ts';
import { prepare } from './incoming.ts';
import { asBase, isSameInode, isUnchanged, isUnwritten, type Row } from './inventory.ts';
import { interimName } from './looker.ts';
import type { Debt } from './owed.ts';
import { troubleOf } from './troubles.ts';
import type { Room } from './room.ts';
import { discard } from './saves.ts';
import type { Sight } from './sight.ts';
import type { Site } from './site.ts';
import { forkOf, newSwapId, type Swap, type Swaps } from './swaps.ts';
import { lastHad } from './unread.ts';

/** `done` is no longer owed, `busy` has been begun, and the rest wait. */
type Outcome = 'done' | 'busy' | Debt['trouble'];

interface Place {
  parent: number;
  name: string;
  path: string;
}

const BATCH = { steps: 500, bytes: 2 ** 30 };

/**
 * One go through what is owed. Its steps reach the disk at once, and the inventory in batches, once they are durable. Those that
 * a crash leaves in between are found by `Interrupted`.
 */
export class Receiver {
  /** Something that she may no longer see is open. */
  mustCut = false;
  /** How many steps it took. */
  steps = 0;
  readonly #site: Site;
  readonly #sight: Sight;
  readonly #swaps: Swaps;
  readonly #room: Room;
  /** Her own changes that bear on others: the packages that have any, and the new names, by folder and fold. */
  readonly #changedUnits = new Set<number | undefined>();
  readonly #newNames = new Set<string>();
  /** The rows of open files, with the folders above them. */
  #open: Map<number, number> | undefined;
  #batch = { swaps: [] as Swap[], records: [] as (() => void)[], files: [] as string[], bytes: 0 };
  /** What has been moved, by the path that it had. */
  readonly #vacated = new Map<string, Row>();
  /** Those that stand where another is to go. */
  #obstacles: Row[] = [];
  #isHeadDurable = false;

  constructor(site: Site, sight: Sight, swaps: Swaps, room: Room) {
    this.#site = site;
    this.#sight = sight;
    this.#swaps = swaps;
    this.#room = room;
  }

  /** Until nothing more can be done, or `isEnough`. */
  async run(isEnough: () => boolean): Promise<void> {
    const { inventory, owed } = this.#site;
    await each(inventory.changed(), (row) => {
      this.#changedUnits.add(this.#sight.unitOf(row)?.id);
      if (row.parent !== null) this.#newNames.add(`${row.parent}/${foldOf(row.name)}`);
    });
    for (let steps = -1; steps < this.steps && !isEnough();) {
      steps = this.steps;
      this.#obstacles = [];
      const pace = new Pace();
      for (const debt of owed.list()) {
        const outcome = await this.#step(debt.node).catch((error: unknown) => this.#failed(debt, error));
        if (outcome === 'done') owed.remove(debt.node);
        else if (outcome !== 'busy') owed.mark(debt, outcome);
        const { swaps, records, bytes } = this.#batch;
        const isFull = swaps.length + records.length >= BATCH.steps || bytes >= BATCH.bytes;
        if (isFull) await this.#finishBatch();
        if (isFull && isEnough()) return;
        if (pace.isDue) await pace.rest();
      }
      await this.#finishBatch();
      if (steps === this.steps) await this.#makeWay();
    }
  }

  async #step(node: string): Promise<Outcome> {
    const { inventory, owed } = this.#site;
    const sight = this.#sight;
    const [entry, row] = [sight.byNode(node), inventory.byNode(node)];
    if (entry ? sight.agrees(row, entry) : !row) return 'done';
    if (row?.changed_age) return row.parent !== null && this.#site.opens.has(row.inode) ? 'open' : null;
    const heir = entry ? undefined : sight.of(row);
    if (row && heir) return this.#rebind(row, heir);
    const unit = sight.unitIn(entry) ?? sight.unitOf(row);
    if (unit && this.#changedUnits.has(unit.id)) return null;
    if (unit && unit.node !== node && (await this.#isOpen(unit))) return 'open';
    if (!entry) return row ? this.#remove(row) : 'done';

    const folder = inventory.byNode(entry.parent);
    if (!folder && owed.add(entry.parent)) this.steps++;
    const above = folder && this.#pathOf(folder);
    if (!folder || above === undefined) return null;
    const name = servedName(nameOf(entry.path));
    const place = { parent: folder.id, name, path: `${above}/${name}` };
    if (row?.parent === folder.id && row.name === name) return this.#replace(entry, place, row);
    const occupant = inventory.at(folder.id, name);
    const theirs = sight.of(occupant);
    if (occupant && !row && theirs?.node === node) return occupant.branch ? null : this.#rebind(occupant, entry);
    if (occupant && theirs && sight.agrees(occupant, theirs) && !occupant.changed_age) return 'name';
    if (occupant) this.#obstacles.push(occupant);
    if (occupant || this.#newNames.has(`${folder.id}/${foldOf(name)}`) || !this.#isFree(place)) return null;
    if (row) return this.#move(row, place);
    return entry.type === 'file' ? this.#replace(entry, place, undefined) : this.#makeFolder(entry, place);
  }

  #rebind(row: Row, { node }: Entry): Outcome {
    const { inventory, owed } = this.#site;
    inventory.update(row, { node });
    owed.add(node);
    this.steps++;
    return 'busy';
  }

  async #replace(entry: Entry, place: Place, row: Row | undefined): Promise<Outcome> {
    if (row && this.#pathOf(row) === undefined) return null;
    if (row && (await this.#isOpen(row))) return 'open';
    await this.#room.make(entry.size);
    const contents = this.#site.workspace.contents(this.#sight.lease.tree);
    const earlier = row ?? this.#movedFrom(place.path);
    const had = earlier && lastHad(this.#site, earlier);
    this.#batch.swaps.push(await prepare(this.#site, contents, entry, place, row, had));
    this.#batch.bytes += entry.size;
    return 'busy';
  }

  /** The file that had this path until it was moved, alone or with its folder. An editor of hers may still save it there. */
  #movedFrom(path: string): Row | undefined {
    const names = path.split('/');
    for (let depth = names.length; depth > 1 && this.#vacated.size; depth--) {
      let row = this.#vacated.get(names.slice(0, depth).join('/'));
      for (const name of names.slice(depth)) row &&= this.#site.inventory.at(row.id, name);
      if (row?.type === 'file') return row;
    }
    return undefined;
  }

  #makeFolder({ node }: Entry, { parent, name, path }: Place): Outcome {
    const { disk, inventory, watcher } = this.#site;
    this.#beforeStep();
    mkdirSync(disk.file(path));
    const found = disk.find(path);
    if (!found) return null;
    const base = asBase({ parent, name, hash: null, size: 0 }, node);
    this.#later([disk.file(path)], () => watcher.hint(inventory.add({ ...found, parent, name, ...base }).id));
    return 'busy';
  }

  async #move(row: Row, { parent, name, path }: Place): Promise<Outcome> {
    const { disk, inventory } = this.#site;
    if (await this.#isOpen(row)) return 'open';
    // The steps that wait in the batch name their paths as they are now.
    if (row.type === 'directory') await this.#finishBatch();
    const from = this.#pathOf(row);
    if (from === undefined || path.startsWith(`${from}/`) || !this.#isFree({ parent, name, path })) return null;
    const [old, now] = [disk.file(from), disk.file(path)];
    if (!this.#vacated.has(from)) this.#vacated.set(from, row);
    this.#beforeStep();
    renameSync(old, now);
    if (statOf(forkOf(old))) renameSync(forkOf(old), forkOf(now));
    const found = disk.find(path);
    const ctime = isUnwritten(row, found) ? found.ctime : row.ctime;
    this.#later([old, now], () => inventory.update(row, { parent, name, ctime, base_parent: parent, base_name: name }));
    if (row.type === 'directory') await this.#finishBatch();
    return 'busy';
  }

  async #remove(row: Row): Promise<Outcome> {
    const { disk, inventory, owed, watcher, checkout } = this.#site;
    const path = this.#pathOf(row);
    if (path === undefined) return null;
    const isTaken = this.#sight.state.byNode(row.node ?? '') !== undefined;
    if (isTaken && !checkout.stale_versions) this.#site.note({ stale_versions: 1 });
    if (row.type === 'file') {
      const isOpen = await this.#isOpen(row);
      this.mustCut ||= isOpen && isTaken;
      if (isOpen) return 'open';
      const { id, inode, born, size, mtime, ctime } = row;
      this.#batch.swaps.push({ id: newSwapId(), path, was: { id, inode, born, size, mtime, ctime } });
      return 'busy';
    }
    let isEmpty = true;
    await each(inventory.children(row), ({ node }) => {
      isEmpty = false;
      if (node && !this.#sight.byNode(node) && owed.add(node)) this.steps++;
    });
    if (!isEmpty) return (await this.#isOpen(row)) ? 'open' : null;
    const names = readdirSync(disk.file(path));
    if (!names.every(isLitter)) return (watcher.hint(row.id), null);
    for (const name of names) rmSync(disk.file(`${path}/${name}`));
    rmdirSync(disk.file(path));
    rmSync(forkOf(disk.file(path)), { force: true });
    this.#later([disk.file(path)], () => discard(this.#site, row));
    return 'busy';
  }

  /** Where two trade places, or one goes where its own folder is, one steps aside. */
  async #makeWay(): Promise<void> {
    for (const row of this.#obstacles) {
      const folder = this.#site.inventory.get(row.parent);
      const above = folder && this.#pathOf(folder);
      const name = interimName(row);
      if (!folder || above === undefined || row.changed_age || (!this.#sight.of(row) && row.type === 'file')) continue;
      if (this.#changedUnits.has(this.#sight.unitOf(row)?.id ?? 0)) continue;
      if (!this.#sight.of(row) && this.#holdsChanges(row)) continue;
      this.#site.owed.add(row.node ?? '');
      if ((await this.#move(row, { parent: folder.id, name, path: `${above}/${name}` })) === 'busy')
        return this.#finishBatch();
    }
  }

  #holdsChanges(folder: Row): boolean {
    return this.#site.inventory.walk(folder).some(({ changed_age }) => changed_age !== null);
  }

  /** Undefined, with a hint, unless it is on the disk as its row has it. */
  #pathOf(row: Row): string | undefined {
    const { inventory, disk, watcher } = this.#site;
    const path = inventory.pathOf(row);
    if (path === undefined || isUnchanged(row, disk.find(path))) return path;
    watcher.hint(row.parent ?? row.id, row.name);
    return undefined;
  }

  #isFree({ parent, name, path }: Place): boolean {
    const { disk, watcher } = this.#site;
    if (!statOf(disk.file(path))) return true;
    if (disk.find(path)) watcher.hint(parent, name);
    return false;
  }

  /** For a folder, whether a file in it is. A client is asked to give back one that it only caches. */
  async #isOpen({ id }: Row): Promise<boolean> {
    const { opens, inventory, checkout } = this.#site;
    if (!checkout.filled) return false;
    if (!this.#open) {
      await opens.refresh(this.#site.disk);
      this.#open = new Map();
      for (const inode of opens.inodes)
        for (const file of inventory.byInode(inode).filter(({ type }) => type === 'file'))
          for (let row: Row | undefined = file; row; row = inventory.get(row.parent)) this.#open.set(row.id, inode);
    }
    const inode = this.#open.get(id);
    if (inode !== undefined) opens.want(inode);
    return inode !== undefined;
  }

  /** `Interrupted` must know which head the steps led to, even after a power cut. */
  #beforeStep(): void {
    if (!this.#isHeadDurable) this.#site.ledger.sync();
    this.#isHeadDurable = true;
  }

  #later(files: string[], record: () => void): void {
    this.#batch.files.push(...files);
    this.#batch.records.push(record);
  }

  async #finishBatch(): Promise<void> {
    const { ledger, disk, opens, inventory } = this.#site;
    const { swaps, records, files } = this.#batch;
    this.#batch = { swaps: [], records: [], files: [], bytes: 0 };
    await disk.flush(files);
    await ledger.inSlices(records, (record) => record());
    const isFree = ({ was, next, path }: Swap): boolean => {
      const folder = inventory.get(next?.parent ?? null);
      const isThere = !folder || isSameInode(folder, disk.find(path.slice(0, path.lastIndexOf('/'))));
      return isThere && !(was && opens.has(was.inode));
    };
    this.steps += records.length + (await this.#swaps.make(swaps, isFree)).length;
  }

  #failed(debt: Debt, error: unknown): Outcome {
    const { code } = error as NodeJS.ErrnoException;
    // She was quicker, and the watcher tells of it.
    if (['ENOENT', 'ENOTDIR', 'ENOTEMPTY', 'EEXIST'].includes(code ?? '')) return null;
    const trouble = troubleOf(error);
    if (trouble === 'failed' && debt.trouble !== trouble) this.#site.report(error);
    return trouble;
  }
}
