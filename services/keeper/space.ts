/** What holds the pool's room, and the freeing of what a restore set aside. */
import { KeeperError, type PoolSpace } from '../protocol/verbs.ts';
import { command, rowsOf, zfsRows } from './command.ts';
import { topOf } from './datasets.ts';

const COLUMNS = 'name,used,usedbysnapshots,reservation';
const PINS = ['trash', 'schedule', 'owner'];
const AT_ONCE = 500;

export function replacedName(pool: string, second: number): string {
  return `${pool}/replaced-${second}`;
}

/** Somebody's own dataset may have such a name, so it must have a box's layout too. */
function isReplaced(name: string, all: string[]): boolean {
  return ['', '/ledger', '/trees'].every((part) => all.includes(name + part));
}

/** `rows` have `COLUMNS`. ZFS counts a cloned block in each dataset that has it, and `cloned` is that excess. */
export function spaceOf(pool: string, rows: string[][], cloned: number): PoolSpace {
  const datasets = rows.map(([name = '', used, snapshots, reservation]) => ({
    name,
    used: Math.max(Number(used), Number(reservation) || 0),
    snapshots: Number(snapshots) || 0,
  }));
  const names = datasets.map(({ name }) => name);
  const used = (name: string): number => datasets.find((each) => each.name === name)?.used ?? 0;
  const sum = (start: string, column: 'used' | 'snapshots' = 'used'): number =>
    datasets.reduce((total, each) => total + (each.name.startsWith(start) ? each[column] : 0), 0);
  const replaced = names.flatMap((name) => {
    const second = Number(/-(\d+)$/.exec(name)?.[1]);
    if (name !== replacedName(pool, second) || !isReplaced(name, names)) return [];
    // Its checkouts were clones of its files.
    return { second, bytes: used(name) - sum(`${name}/shares/c`) };
  });
  const top = topOf(pool);
  const own = [top, ...replaced.map(({ second }) => replacedName(pool, second))];
  return {
    used: used(pool) - cloned,
    ledger: used(`${top}/ledger`),
    timeMachine: sum(`${top}/shares/m`),
    previousVersions: sum(`${top}/shares/c`, 'snapshots'),
    replaced,
    foreign: names
      .filter((name) => name.startsWith(`${pool}/`) && !name.includes('/', pool.length + 1) && !own.includes(name))
      .reduce((total, name) => total + used(name), 0),
  };
}

export async function measurePool(pool: string): Promise<PoolSpace> {
  const [rows, cloned] = await Promise.all([
    zfsRows('list', ['-r', '-o', COLUMNS, pool]),
    command('zpool', ['get', '-Hp', '-o', 'value', 'bclonesaved', pool]),
  ]);
  return spaceOf(pool, rows, Number(cloned) || 0);
}

/** `rows` are the name, holds and clones of all that is in it. Gives its held snapshots. */
export function requireFreeable(name: string, rows: string[][]): string[] {
  if (
    !isReplaced(
      name,
      rows.map(([each = '']) => each),
    )
  )
    throw new KeeperError('missing', 'No restore set that storage aside.', { problem: 'replaced_missing' });
  const clones = rows.flatMap(([, , list = '']) => list.split(',')).filter((clone) => clone.includes('/'));
  if (clones.some((clone) => !clone.startsWith(`${name}/`))) throw inUse();
  return rows.flatMap(([each = '', holds]) => (Number(holds) > 0 ? each : []));
}

function inUse(): KeeperError {
  const message = 'It stays, because somebody has cloned or held one of its snapshots by hand.';
  return new KeeperError('protected', message, { problem: 'replaced_in_use' });
}

/** Without -R, ZFS destroys nothing outside it. */
export async function freeReplaced(pool: string, second: number): Promise<void> {
  const name = replacedName(pool, second);
  const rows = await zfsRows('list', ['-r', '-t', 'all', '-o', 'name,userrefs,clones', name], ['missing']);
  const holds: string[][] = [];
  for (const some of batches(requireFreeable(name, rows)))
    holds.push(...rowsOf(await command('zfs', ['holds', '-H', ...some])));
  if (holds.some(([, tag = '']) => !PINS.includes(tag))) throw inUse();
  for (const pin of PINS)
    for (const some of batches(holds.flatMap(([snapshot = '', tag]) => (tag === pin ? snapshot : []))))
      await command('zfs', ['release', pin, ...some]);
  await command('zfs', ['destroy', '-r', name]);
}

function* batches(names: string[]): Generator<string[]> {
  for (let at = 0; at < names.length; at += AT_ONCE) yield names.slice(at, at + AT_ONCE);
}
