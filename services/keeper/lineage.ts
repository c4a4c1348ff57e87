/** Which snapshot of a main replaced which. Reading every snapshot's properties takes seconds once there are thousands. */
import { zfsRows, type Extras } from './command.ts';

/** On each snapshot of main: the keeper's accumulated running time when it was made. No wrong clock can advance that. */
export const AGE = 'agent-nas:age';

const COMMIT = /@[0-9a-f]{16}$/;

export interface Standing {
  isHeld: boolean;
  isCloned: boolean;
  /** When it stopped being the head, by the wall clock and in running time. */
  replaced?: { at: number; age: number };
}

/**
 * The order of each main's snapshots is listed once, and then followed. It only says where to look: every fact comes
 * from ZFS at the time of asking, and an order that ZFS contradicts is listed again.
 */
export class Lineage {
  /** By dataset, oldest first. */
  readonly #orders = new Map<string, string[]>();

  sealed(snapshot: string): void {
    this.destroyed(snapshot);
    this.#orders.get(datasetOf(snapshot))?.push(snapshot);
  }

  destroyed(snapshot: string): void {
    const order = this.#orders.get(datasetOf(snapshot)) ?? [];
    const index = order.indexOf(snapshot);
    if (index >= 0) order.splice(index, 1);
  }

  /** Undefined if there is no such snapshot. */
  async standingOf(snapshot: string, extras: Extras): Promise<Standing | undefined> {
    const dataset = datasetOf(snapshot);
    const known = await standingIn(this.#orders.get(dataset) ?? [], snapshot, true, extras);
    if (known?.replaced) return known;
    // ZFS gives these two columns without opening each snapshot.
    const rows = await zfsRows('list', ['-t', 'snapshot', '-s', 'createtxg', '-o', 'name', dataset], [], extras);
    const order = rows.flat().filter((name) => COMMIT.test(name));
    this.#orders.set(dataset, order);
    return standingIn(order, snapshot, false, extras);
  }
}

function datasetOf(snapshot: string): string {
  return snapshot.slice(0, snapshot.indexOf('@'));
}

async function standingIn(
  order: string[],
  snapshot: string,
  mayBeStale: boolean,
  extras: Extras,
): Promise<Standing | undefined> {
  const index = order.indexOf(snapshot);
  if (index < 0) return undefined;
  const later = order.slice(index + 1);
  for (let count = 1; ; count = Math.min(10 * count, 500)) {
    const columns = `name,creation,${AGE},userrefs,clones`;
    const words = ['-t', 'snapshot', '-s', 'createtxg', '-o', columns, snapshot, ...later.splice(0, count)];
    const [own = [], ...others] = await zfsRows('list', words, mayBeStale ? ['missing'] : [], extras);
    const [name, , , holds, clones = ''] = own;
    if (name !== snapshot) return undefined;
    // Snapshots that others made in between did not replace it as the head.
    const [, created, age] = others.find((row) => row[2] !== '-') ?? [];
    if (created === undefined && later.length > 0) continue;
    const replaced = created === undefined ? undefined : { at: Number(created) * 1000, age: Number(age) };
    return { isHeld: holds !== '0', isCloned: clones.includes('/'), replaced };
  }
}
