/** How a person's share stands: in step, with files on their way, or stuck on what. */
import { each } from '../../../storage/slices.ts';
import { LIMITS, MINUTE } from '../../base/limits.ts';
import { storedName } from '../../base/share-names.ts';
import type { Row } from './inventory.ts';
import type { Parts } from './site.ts';
import type { Synchroniser } from './synchroniser.ts';

export const CAUSES = {
  conflict: 'main has changed it too. Choose a version in the control room',
  gate: 'it waits at a gate',
  outside: "it is outside this person's folders. Move it into one",
  name: 'its name is reserved, too long, or the same as another. Rename it',
  full: 'the box is full',
  failed: "the box could not read or write it. The box's log has the cause",
  blocked: 'another change must go first',
  missing: "the share's folder is missing. Put it back, or rebuild the share",
} as const;

export interface Stuck {
  path: string;
  cause: keyof typeof CAUSES;
  since_age: number;
  /** With the others that the same gate or conflict holds. */
  count: number;
  proposal_id?: string;
  gate_id?: string;
}

export interface ShareState {
  state: 'filling' | 'in_step' | 'on_its_way' | 'stuck';
  to_main: number;
  to_share: number;
  /** Of those, the files that wait to be closed. */
  open: number;
  stuck_count: number;
  /** The first few. */
  stuck: Stuck[];
  isAttacked: boolean;
}

/** A path that has waited this long for anything but a close raises an alert. */
export const PATIENCE = 10 * MINUTE;
const MOST_NAMED = 20;

export async function stateOf(parts: Parts, synchroniser: Synchroniser): Promise<ShareState> {
  const { clock, catalog, mainline, leases, proposals } = parts;
  const { checkout, inventory, owed, opens, fault } = synchroniser;
  const lease = leases.get(checkout.lease_id);
  const main = catalog.stateAt(mainline.head(lease.tree));
  const found = { to_main: 0, to_share: 0, open: 0, stuck_count: 0, stuck: [] as Stuck[] };
  const stick = (describe: () => Omit<Stuck, 'count'>): void => {
    found.stuck_count++;
    if (found.stuck.length < MOST_NAMED) found.stuck.push({ ...describe(), count: 1 });
  };
  /** By branch. One that is still being merged has none. */
  const held = new Map<number, Stuck | undefined>();
  const holderOf = (branch: number, row: Row): Stuck | undefined => {
    const { id, gate_id, status } = proposals.latestOn(branch) ?? {};
    if (status !== 'conflicted' && !(status === 'pending' && gate_id)) return undefined;
    const since_age = row.changed_age ?? 0;
    const cause = gate_id ? 'gate' : 'conflict';
    return { path: pathOf(row.node, row), cause, since_age, count: 0, proposal_id: id, gate_id: gate_id ?? undefined };
  };
  const pathOf = (node: string | null, row = inventory.byNode(node ?? '')): string => {
    const entry = main.byNode(node ?? '');
    const own = row && inventory.pathOf(row)?.split('/').map(storedName).join('/');
    return own ?? (entry && lease.scope.sees(entry) ? entry.path : (row?.base_name ?? ''));
  };
  if (fault) stick(() => ({ path: '/', cause: fault.cause, since_age: fault.since }));

  let scrambled = 0;
  await each(fault?.cause === 'missing' ? [] : inventory.changed(), (row) => {
    const { node, branch, trouble, harm, inode } = row;
    const since_age = row.changed_age ?? 0;
    if (harm === 'scrambles') scrambled += row.gated ? LIMITS.shareScrambles : 1;
    if (branch && !held.has(branch)) held.set(branch, holderOf(branch, row));
    const holder = branch ? held.get(branch) : undefined;
    if (holder) return [holder.count++, found.stuck_count++];
    const isOpen = row.parent !== null && opens.isBeingWritten(inode);
    const cause = trouble ?? (!isOpen && clock.age() - since_age > PATIENCE && 'blocked');
    if (cause) return stick(() => ({ path: pathOf(node, row), cause, since_age }));
    found.to_main++;
    found.open += Number(isOpen);
  });
  if (!checkout.filled) found.to_share = owed.count();
  await each(checkout.filled ? owed.list() : [], ({ node, trouble, since_age }) => {
    if (inventory.byNode(node)?.changed_age) return;
    const cause = trouble === 'open' ? undefined : (trouble ?? (clock.age() - since_age > PATIENCE && 'blocked'));
    if (cause) return stick(() => ({ path: pathOf(node), cause, since_age }));
    found.to_share++;
    found.open += Number(trouble === 'open');
  });

  found.stuck = [...found.stuck, ...held.values().filter((each) => each !== undefined)].slice(0, MOST_NAMED);
  const isMoving = found.to_main + found.to_share > 0 || main.seq !== checkout.seq;
  const state = found.stuck_count ? 'stuck' : !checkout.filled ? 'filling' : isMoving ? 'on_its_way' : 'in_step';
  return { ...found, state, isAttacked: scrambled >= LIMITS.shareScrambles };
}
