import type { Footprint } from '../../../storage/engine.ts';

export const PARTS = [
  'files',
  'snapshots',
  'trash',
  'versions',
  'branches',
  'uploads',
  'shares',
  'time_machine',
  'thumbnails',
  'index',
  'records',
  'replaced',
  'foreign',
] as const;
export type Part = (typeof PARTS)[number];

/** The sizes of distinct contents, each under the first of these that keeps it. */
export type Contents = Record<'files' | 'snapshots' | 'trash' | 'versions' | 'branches', number>;
/** What is in the ledger's folder. */
export type OwnData = Record<'uploads' | 'thumbnails' | 'index' | 'records', number>;

const sumOf = (amounts: Record<string, number>): number => Object.values(amounts).reduce((sum, each) => sum + each, 0);

/** Compression makes things take less than their size, and it is taken to shrink them all alike. */
function fit<Amounts extends Record<string, number>>(amounts: Amounts, room: number): Amounts {
  const share = Math.min(1, room / (sumOf(amounts) || 1));
  return Object.fromEntries(
    Object.entries(amounts).map(([name, bytes]) => [name, Math.floor(bytes * share)]),
  ) as Amounts;
}

/**
 * Divides what the disk says is used, so that the parts always add up to it. `copies` is the size of main's files
 * that repeat another's content.
 */
export function apportion(disk: Footprint, sizes: Contents, copies: number, measured: OwnData): Record<Part, number> {
  const contents = fit(sizes, disk.volumes);
  const own = disk.ledger === undefined ? measured : fit(measured, disk.ledger);
  let left = disk.volumes - sumOf(contents);
  const take = (most: number): number => {
    const taken = Math.min(left, most);
    left -= taken;
    return taken;
  };
  const files = contents.files + take(disk.mayStoreTwice ? copies : 0);
  const shares = disk.shares + take(disk.sharedVersions);
  return {
    ...contents,
    ...own,
    files,
    shares,
    uploads: own.uploads + disk.incoming,
    time_machine: disk.timeMachine,
    records: own.records + left + (disk.ledger === undefined ? 0 : disk.ledger - sumOf(own)),
    replaced: disk.replaced.reduce((sum, { bytes }) => sum + bytes, 0),
    foreign: disk.foreign,
  };
}
