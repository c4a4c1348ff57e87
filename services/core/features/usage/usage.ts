import { basename, dirname } from 'node:path';
import { diskUsage } from '../../../storage/disk-usage.ts';
import type { Engine, Footprint } from '../../../storage/engine.ts';
import type { Branch, Branches } from '../../branches/branches.ts';
import type { Quota } from '../../branches/quota.ts';
import type { Catalog, Commit } from '../../catalog/catalog.ts';
import { CommitSet } from '../../catalog/commit-set.ts';
import type { Amount, Holdings, Stay } from '../../catalog/holdings.ts';
import type { Mainline } from '../../history/mainline.ts';
import type { Snapshots } from '../../history/snapshots.ts';
import type { Trash } from '../../history/trash.ts';
import { apportion, PARTS, type Contents, type OwnData, type Part } from './apportion.ts';

interface Parts {
  holdings: Holdings;
  engine: Engine;
  catalog: Catalog;
  mainline: Mainline;
  trash: Trash;
  snapshots: Snapshots;
  branches: Branches;
  quota: Quota;
  /** The databases and folders of the box's own data. */
  places: Record<keyof OwnData, string[]>;
}

interface Tally {
  sizes: Contents;
  copies: number;
  /** The tree's current files, copies too. */
  main: Amount;
  /** When the last of the earlier versions was replaced. */
  replacedAt: number;
}

interface Report extends Pick<Tally, 'sizes' | 'main'> {
  /** Of the whole box. They add up to what it takes on the disk. */
  parts: { part: Part; bytes: number; freedBy?: number }[];
  replaced: Footprint['replaced'];
  /** The tree's, largest first. */
  branches: { branch: Branch; bytes: number; paths: number }[];
}

/** Where the room goes, in bytes. */
export class Usage {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  get engineKind(): Engine['kind'] {
    return this.#parts.engine.kind;
  }

  async available(): Promise<number> {
    return (await this.#parts.engine.usage()).availableBytes;
  }

  async of(tree: string): Promise<Report> {
    const { engine, catalog, trash, branches, quota } = this.#parts;
    const [disk, own, tally] = await Promise.all([engine.footprint(), this.#ownData(), this.#tally(tree)]);
    const bytes = apportion(disk, tally.sizes, tally.copies, own);
    const dates: Partial<Record<Part, number>> = {
      trash: trash.lastExpiry(),
      versions: tally.replacedAt + trash.window(),
    };
    return {
      parts: PARTS.map((part) => ({ part, bytes: bytes[part], freedBy: bytes[part] ? dates[part] : undefined })),
      replaced: disk.replaced,
      sizes: tally.sizes,
      main: tally.main,
      branches: branches
        .inState('active', 'expired', 'discarded')
        .filter((branch) => branch.tree === tree && branch.used_bytes > 0)
        .map((branch) => ({
          branch,
          bytes: quota.held(branch),
          paths: catalog.state(catalog.layer(branch.layer)).countTouched(),
        }))
        .sort((a, b) => b.bytes - a.bytes),
    };
  }

  /** Content counts once, under what will keep it longest. */
  async #tally(tree: string): Promise<Tally> {
    const { holdings, catalog, mainline, trash, snapshots } = this.#parts;
    const mains = new Set(mainline.trees().map(({ layer }) => layer));
    const { layer } = mainline.tree(tree);
    const commitsOf = (ids: string[]): CommitSet => new CommitSet(ids.map((id): Commit => catalog.commit(id)));
    const named = commitsOf(snapshots.all().map(({ commit_id }) => commit_id));
    const binned = commitsOf(trash.holders());
    const layers = [...mains, ...catalog.branchLayers().map(({ id }) => id)];
    const kept = new CommitSet(layers.flatMap((id) => catalog.keptCommits(id).toArray()));
    const isInTrash = (stay: Stay): boolean => !!stay.is_deleted && binned.holder(stay)?.seq === (stay.until ?? 0) - 1;

    const sizes = { files: 0, snapshots: 0, trash: 0, versions: 0, branches: 0 };
    const tally: Tally = { sizes, copies: 0, main: { files: 0, bytes: 0 }, replacedAt: 0 };
    await holdings.eachContent((size, stays) => {
      const inMain = stays.filter((stay) => mains.has(stay.layer));
      const current = inMain.filter(({ until }) => until === null);
      const here = current.filter((stay) => stay.layer === layer).length;
      tally.main.files += here;
      tally.main.bytes += here * size;
      if (current.length) {
        sizes.files += size;
        tally.copies += (current.length - 1) * size;
      } else if (inMain.some((stay) => named.holder(stay))) sizes.snapshots += size;
      else if (inMain.some(isInTrash)) sizes.trash += size;
      else if (inMain.some((stay) => kept.holder(stay))) {
        sizes.versions += size;
        for (const stay of inMain) tally.replacedAt = Math.max(tally.replacedAt, kept.holder(stay)?.superseded_at ?? 0);
      } else if (stays.some((stay) => stay.until === null || kept.holder(stay))) sizes.branches += size;
    });
    return tally;
  }

  async #ownData(): Promise<OwnData> {
    // A database has files beside it, and a folder takes a block even when it is empty.
    const measure = (path: string): Promise<number> =>
      diskUsage(dirname(path), [basename(path) + (path.endsWith('.db') ? '*' : '/*')]);
    const measured = Object.entries(this.#parts.places).map(async ([part, paths]) => [
      part,
      (await Promise.all(paths.map(measure))).reduce((sum, bytes) => sum + bytes),
    ]);
    return Object.fromEntries(await Promise.all(measured)) as OwnData;
  }
}
