/** What a pool's disks say of themselves. Reading a label wakes its disk, so it is done only when disks come or go. */
import { diskLabel, disksNeeded, toldApart } from '../care/pool-status.ts';
import { start } from '../command.ts';
import { flatten, physicalDisks } from '../disks.ts';
import { attachmentOf } from './links.ts';

export interface Label {
  guid: string;
  pool: string;
  /** The last transaction that reached this disk, and when. */
  txg: number;
  writtenAt: number;
  /** It was last used by a system with no host id, such as release 5c19a73 after a rollback. */
  isUnmarked: boolean;
  /** Its mirror or raidz, and how many of that group's disks hold all the data. */
  group: string;
  needed: number;
  /** How many groups the pool has, or has had. */
  groups: number;
  /** Every disk of the group, itself too, as of that transaction. One that `wasOut` did not get it. */
  peers: { guid: string; label: string; wasOut: boolean }[];
}

export type Found = Label & { attachment: string };

interface List {
  values: Record<string, string | undefined>;
  lists: Record<string, List>;
}

/** zdb prints nested lists by indenting them. */
function listFrom(text: string): List {
  const open: List[] = [{ values: {}, lists: {} }];
  for (const [, indent = '', name = '', value] of text.matchAll(/^((?: {4})+)(\S+):(?: '?(.*?)'?)?$/gm)) {
    const depth = indent.length / 4;
    const parent = open[depth - 1];
    if (parent && value !== undefined) parent.values[name] = value;
    else if (parent) open[depth] = parent.lists[name] = { values: {}, lists: {} };
  }
  return open[0] as List;
}

const childrenOf = ({ lists }: List): List[] => Object.values(lists);
const leavesOf = (vdev: List): List[] => (childrenOf(vdev).length ? childrenOf(vdev).flatMap(leavesOf) : [vdev]);
const OUT = ['not_present', 'removed', 'faulted', 'offline', 'resilver_txg'];

/** From `zdb -lu`. A disk has four copies of its label, and a power cut can leave them unlike. */
export function parseLabel(printed: string): Label | undefined {
  const copies = printed.split(/^LABEL \d.*$/m).map(listFrom);
  const txgOf = ({ values }: List): number => Number(values.txg ?? 0);
  const [newest] = copies.filter(txgOf).sort((a, b) => txgOf(b) - txgOf(a));
  const tree = newest?.lists.vdev_tree;
  if (!newest || !tree) return undefined;
  const [last] = [...printed.matchAll(/^\ttxg = (\d+)$[^]*?^\ttimestamp = (\d+)/gm)]
    .map(([, txg, second]) => ({ txg: Number(txg), writtenAt: Number(second) * 1000 }))
    .sort((a, b) => b.txg - a.txg);
  if (!last) return undefined;
  const { type = '', nparity = '', id = '' } = tree.values;
  return {
    guid: newest.values.guid ?? '',
    pool: newest.values.name ?? '',
    ...last,
    isUnmarked: !newest.values.hostid,
    group: id,
    groups: Number(newest.values.vdev_children),
    needed: disksNeeded(type + nparity, childrenOf(tree).length),
    peers: toldApart(
      leavesOf(tree).map(({ values }) => ({
        guid: values.guid ?? '',
        label: diskLabel(values.devid, values.guid ?? ''),
        wasOut: OUT.some((flag) => flag in values),
      })),
    ),
  };
}

/** The pool's disks that are plugged in, but for the devices to `skip`. One whose label cannot be read is left out. */
export async function findDisks(poolGuid: string, skip: (string | undefined)[] = []): Promise<Found[]> {
  const devices = (await physicalDisks())
    .flatMap(flatten)
    .filter(({ fstype, uuid, name }) => fstype === 'zfs_member' && uuid === poolGuid && !skip.includes(name));
  const found = await Promise.all(
    devices.map(async ({ name }) => {
      const attachment = attachmentOf(name);
      if (!attachment) return [];
      // It fails if one copy is damaged, and still prints the others.
      const label = parseLabel((await start('zdb', ['-lu', attachment])).stdout ?? '');
      if (!label) console.error(`The label of ${name} cannot be read.`);
      return label ? [{ ...label, attachment }] : [];
    }),
  );
  return found.flat();
}
