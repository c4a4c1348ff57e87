/**
 * Which of a pool's disks may be used. ZFS starts from whichever it finds, takes the one with the highest transaction
 * number for the truth, and overwrites the others. So an old half of a mirror can undo months, and of two halves that
 * have each run alone, one is lost.
 */
import type { Holdup } from '../../protocol/verbs.ts';
import type { Label } from './labels.ts';

/** What the box remembers of one of its pool's disks. */
export interface Known {
  guid: string;
  label: string;
  /** As in a `Label`. */
  group: string;
  needed: number;
  /** It holds all that the pool has written. */
  isCurrent: boolean;
  /** The pool went on without it from this transaction, so a later one on it is of another history. */
  leftAt?: number;
  /** It holds changes that the pool lacks, and is left untouched. */
  isAside?: boolean;
}

export interface Plan<Disk extends Label = Label> {
  /** Set if the pool must not start yet, or not without the owner. */
  holdup?: Holdup;
  /** What it would start from. Empty if the disks that are there cannot make a pool. */
  use: Disk[];
  aside: Disk[];
  /** To be remembered before it starts. */
  members: Known[];
}

const groupOf = (members: Known[], { group }: Known): Known[] => members.filter((each) => each.group === group);
const newest = <Disk extends Label>(disks: Disk[]): Disk | undefined => disks.toSorted((a, b) => b.txg - a.txg)[0];
const ranWithout = ({ peers }: Label, guid: string): boolean => peers.some((peer) => peer.guid === guid && peer.wasOut);

/** Whether the members that pass hold all the data of the group that `member` is in. */
export function groupSuffices(members: Known[], member: Known, passes: (each: Known) => boolean): boolean {
  return groupOf(members, member).filter(passes).length >= member.needed;
}

function suffice(members: Known[], passes: (each: Known) => boolean): boolean {
  return members.length > 0 && members.every((member) => groupSuffices(members, member, passes));
}

/** Whether a disk that has been out was written meanwhile, or holds what the pool went on without. */
export function hasDiverged(members: Known[], member: Known, disk: Label): boolean {
  if (member.isCurrent) return false;
  const current = groupOf(members, member).filter(({ isCurrent }) => isCurrent);
  return (
    !!member.isAside || disk.txg > (member.leftAt ?? Infinity) || current.every(({ guid }) => ranWithout(disk, guid))
  );
}

/** The members as the newest label of each group lists them. */
function listedOn(disks: Label[]): Known[] {
  return [...Map.groupBy(disks, ({ group }) => group)].flatMap(([group, own]) => {
    const { peers, needed } = newest(own) as Label;
    return peers.map(({ guid, label }) => ({ guid, label, group, needed, isCurrent: true }));
  });
}

function planFor<Disk extends Label>(listed: Known[], disks: Disk[]): Plan<Disk> & { isCurrent: boolean } {
  const diskOf = ({ guid }: Known): Disk | undefined => disks.find((disk) => disk.guid === guid);
  const currentDisks = (members: Known[]): Disk[] => members.flatMap((each) => (each.isCurrent && diskOf(each)) || []);
  // A label may know of a disk's absence that the box had no time to note.
  const members = listed.map((member) => {
    const witness = newest(currentDisks(groupOf(listed, member)));
    const wasOut = witness && witness.guid !== member.guid && ranWithout(witness, member.guid);
    return wasOut ? { ...member, isCurrent: false } : member;
  });
  const current = currentDisks(members);
  const txg = newest(current)?.txg ?? Infinity;
  const aside = members.flatMap((member) => {
    const disk = diskOf(member);
    return disk && (hasDiverged(members, member, disk) || (!member.isCurrent && disk.txg > txg)) ? [disk] : [];
  });
  const wasReplaced = ({ guid, group }: Label): boolean =>
    current.some((other) => other.group === group && !other.peers.some((peer) => peer.guid === guid));
  return {
    isCurrent: suffice(members, (member) => member.isCurrent && !!diskOf(member)),
    use: disks.filter((disk) => !aside.includes(disk) && !wasReplaced(disk)),
    aside,
    members: members.map((member) => {
      const disk = diskOf(member);
      if (disk) return aside.includes(disk) ? { ...member, isAside: true } : { ...member, leftAt: undefined };
      return { ...member, isCurrent: false, leftAt: member.leftAt ?? txg };
    }),
  };
}

/** `known` is empty for a pool that this box has yet to start, or that only the release before has used. */
export function judge<Disk extends Label>(known: Known[], disks: Disk[], hasWaited: boolean): Plan<Disk> {
  const isHere = ({ guid }: Known): boolean => disks.some((disk) => disk.guid === guid);
  const remembered = planFor(known, disks);
  const { isCurrent, ...plan } = remembered.isCurrent ? remembered : planFor(listedOn(disks), disks);
  // A disk that the pool has long done without is not waited for.
  const absent = (known.length ? known.filter((each) => each.isCurrent) : plan.members).filter((each) => !isHere(each));
  const held = (reason: Holdup['reason']): Plan<Disk> => {
    const present = disks.flatMap((disk) => {
      const label = plan.members.find(({ guid }) => guid === disk.guid)?.label;
      return label ? [{ label, writtenAt: disk.writtenAt, isUsed: plan.use.includes(disk) }] : [];
    });
    return { ...plan, holdup: { reason, absent: absent.map(({ label }) => label), present } };
  };
  const groups = (members: Known[]): number => new Set(members.map(({ group }) => group)).size;
  const lacksGroup = !known.length && disks.some((disk) => disk.groups > groups(plan.members));
  if (!hasWaited && (absent.length || lacksGroup || !disks.length)) return held('waiting');

  const canStart = suffice(plan.members, isHere) && groups(plan.members) >= groups(known);
  if (!canStart) return { ...plan, use: [] };
  // With nothing remembered of the last use, only a label can show that an absent disk is no newer than these.
  const isUnsure = !known.length || plan.use.some(({ isUnmarked }) => isUnmarked);
  const mayBeNewer = ({ guid }: Known): boolean => !plan.use.some((disk) => ranWithout(disk, guid));
  if (!(known.length ? remembered.isCurrent : isCurrent) || (isUnsure && absent.some(mayBeNewer))) return held('stale');
  const isNews = ({ guid }: Label): boolean => !known.some((each) => each.guid === guid && each.isAside);
  return plan.aside.some(isNews) ? held('diverged') : plan;
}
