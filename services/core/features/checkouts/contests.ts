/** Saves that meet a change of main's which the person has not read. Each goes alone, and merges or conflicts. */
import { copyFile } from 'node:fs/promises';
import { each, gather } from '../../../storage/slices.ts';
import { present } from '../../base/errors.ts';
import { LIMITS } from '../../base/limits.ts';
import { childOf } from '../../base/paths.ts';
import { storedName } from '../../base/share-names.ts';
import type { Change } from '../../catalog/changes.ts';
import { Draft } from '../../catalog/draft.ts';
import { newNode, type Entry } from '../../catalog/entry.ts';
import { subtree } from '../../catalog/tree.ts';
import { statOf } from './disk.ts';
import { asBase, baseOf, NO_BASE, type Base, type Row } from './inventory.ts';
import { isContested, newEntry, withBytesOf, type Packing, type Parcel, type Stage } from './parcel.ts';
import { hashOf, steadily } from './reading.ts';
import type { Sight } from './sight.ts';
import type { Site } from './site.ts';
import { noteFailure } from './troubles.ts';

function strangerAt(site: Site, sight: Sight, row: Row): Entry | undefined {
  return sight.stranger(sight.of(site.inventory.get(row.parent)), row, row.name);
}

/** The file of main's that a save would replace, if it is not the version that she started from. */
async function rivalOf(site: Site, sight: Sight, row: Row): Promise<Entry | undefined> {
  if (row.type !== 'file' || row.parent === null) return undefined;
  const current = sight.of(row);
  if (current) return isContested(row, current) ? current : undefined;
  const stranger = strangerAt(site, sight, row);
  return stranger && (await hashOf(site, row)) && stranger.hash !== row.hash ? stranger : undefined;
}

/** A move of the same file waits for the next parcel. */
async function packContest(site: Site, sight: Sight, row: Row, stage: Stage): Promise<Parcel | undefined> {
  const rival = await rivalOf(site, sight, row);
  if (!rival || !(await stage(row))) return undefined;
  const isKnown = sight.of(row) !== undefined;
  const { hash, size } = row.unread ?? { hash: row.base_hash, size: row.base_size ?? 0 };
  // A save that equals its base would merge into nothing. She has put her copy back, so it stands against main's whole.
  const before = isKnown && hash !== row.hash ? { ...rival, hash, size } : undefined;
  const draft = new Draft(sight.state);
  const after = draft.put(withBytesOf(row, { ...rival, node: before ? rival.node : newNode() }));
  const place = isKnown ? { base_parent: row.base_parent, base_name: row.base_name } : {};
  // If they merge, main never has her version, which is the base of her next save.
  const own = site.disk.room('bases', present(row.hash, 'hash'));
  if (row.size <= LIMITS.textBytes && !(await steadily(site, row, (file) => copyFile(file, own).then(() => true))))
    return undefined;
  const file = site.disk.room('bases', hash ?? 'none');
  return {
    draft,
    sent: new Map([[row, { ...asBase(row, after.node), ...place }]]),
    changes: [before ? { kind: 'modified', before, after } : { kind: 'added', after }],
    base: before && statOf(file) ? { entry: before, file } : undefined,
  };
}

/** The rows of the packages in which main has changes that the checkout lacks. */
async function unitsBehind({ owed, inventory }: Site, sight: Sight): Promise<Set<number>> {
  const behind = new Set<number>();
  await each(owed.list(), ({ node }) => {
    const [row, entry] = [inventory.byNode(node), sight.byNode(node)];
    if (entry && sight.agrees(row, entry)) return;
    for (const unit of [sight.unitIn(entry), row && sight.unitOf(inventory.get(row.base_parent))])
      if (unit && unit.node !== node) behind.add(unit.id);
  });
  return behind;
}

function rivalUnitOf(site: Site, sight: Sight, top: Row): Entry | undefined {
  return sight.of(top) ?? strangerAt(site, sight, top);
}

/** All of her package, against all of main's. `gone` are the rows that have left it. */
async function packUnit(site: Site, sight: Sight, top: Row, gone: Row[], stage: Stage): Promise<Parcel | undefined> {
  const draft = new Draft(sight.state);
  const sent = new Map<Row, Base>(gone.map((row) => [row, NO_BASE]));
  const rival = rivalUnitOf(site, sight, top);
  // She has deleted another package than main now has, so that comes back whole.
  if (top.parent === null) return { draft, sent };
  if (!rival) return undefined;
  await draft.removeAll(await subtree(draft, rival));
  const folders = new Map<number | null, Entry>();
  const changes: Change[] = [];
  for (const row of await gather(site.inventory.walk(top), (each) => each)) {
    if (row.type === 'file' && !(await stage(row))) return undefined;
    const folder = folders.get(row.parent);
    const path = folder ? childOf(folder.path, storedName(row.name)) : rival.path;
    const after = draft.place(newEntry(row, path, site.clock.now()), path, 0);
    if (row.type === 'directory') folders.set(row.id, after);
    changes.push({ kind: 'added', after });
    sent.set(row, !folder && sight.of(row) ? { ...baseOf(row), node: after.node } : asBase(row, after.node));
  }
  return { draft, sent, changes };
}

/** Takes out of `ready` what main has changed too, and gives the way to pack each file or package. */
export async function takeContests(
  site: Site,
  sight: Sight,
  ready: Set<Row>,
): Promise<{ row: Row; packing: Packing }[]> {
  const contests: { row: Row; packing: Packing }[] = [];
  const units = new Map<number, { top: Row; rows: Row[]; hasRival: boolean }>();
  await each(ready, async (row) => {
    const top = sight.unitOf(row);
    const rival = await rivalOf(site, sight, row).catch((error: unknown) => noteFailure(site, row, error));
    if (top) {
      const unit = units.get(top.id) ?? { top, rows: [], hasRival: !top.node || top.branch !== null };
      unit.rows.push(row);
      unit.hasRival ||= rival !== undefined;
      units.set(top.id, unit);
    } else if (rival && ready.delete(row))
      contests.push({ row, packing: (now, stage) => packContest(site, now, row, stage) });
  });
  const behind = units.size ? await unitsBehind(site, sight) : new Set();
  for (const { top, rows, hasRival } of units.values()) {
    const isOnlyMoved = rows.every(({ id, node, parent }) => id === top.id && node && parent !== null);
    if (isOnlyMoved || !(hasRival || behind.has(top.id)) || !rivalUnitOf(site, sight, top)) continue;
    for (const row of rows) ready.delete(row);
    const gone = rows.filter(({ parent }) => parent === null);
    contests.push({ row: top, packing: (now, stage) => packUnit(site, now, top, gone, stage) });
  }
  return contests;
}
