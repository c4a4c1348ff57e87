/** How nasd and the keeper tell a file of main that was written from outside. */
import { basename } from 'node:path';

/** A volume's folder for what a change has moved out of its way, and the pool's for what the keeper has saved. */
export const FOUND = 'found';

/** The time, and the volume that it was found in. */
export function findName(mount: string): string {
  return `${new Date().toISOString().replaceAll(':', '.')}-${basename(mount)}`;
}

const MS = 1_000_000n;
/** Node sets times through a float. */
const SLACK_NS = 2000n;

/** nasd gives each file a modification time in whole milliseconds. A write leaves the kernel's, which is also the change time. */
export function isRewritten({ mtimeNs, ctimeNs }: { mtimeNs: bigint; ctimeNs: bigint }): boolean {
  const past = ((mtimeNs % MS) + MS) % MS;
  return mtimeNs === ctimeNs || (past > SLACK_NS && past < MS - SLACK_NS);
}
