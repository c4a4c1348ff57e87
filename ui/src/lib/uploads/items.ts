/** The files and folders of one upload, and what has become of each. */
import type { Reply, Request } from '#lib/api.ts';

export type Result = Reply<'operator/uploads/check'>['results'][number];
type Offer = Request<'operator/uploads/check'>['entries'][number];

/** One that is not `unchecked` or `ready` has the status that the box gave it, or has ended. */
export interface Item extends Pick<Offer, 'path' | 'sha256' | 'replaces' | 'keep_both'> {
  /** A folder has none. */
  file?: File;
  status: 'unchecked' | 'needs_hash' | 'taken' | 'ready' | 'sent' | 'present' | 'skipped';
  existing?: Result['existing'];
  reason?: Result['reason'] | 'unreadable' | 'declined';
  other?: string;
  /** It was sent, and no answer came. If the box has it now, this upload brought it. */
  mayHaveArrived?: boolean;
  /** For a file that goes in pieces: the box's name for them, and how many bytes they hold. */
  pieces?: { key: string; received: number };
}

export interface Tally {
  /** Of files that are sent or are to be. */
  files: number;
  bytes: number;
  sent: number;
  sentBytes: number;
  present: number;
  /** Files that have not ended in any way. */
  left: number;
  folders: number;
  skipped: Item[];
}

export function sizeOf({ file }: Item): number {
  return file?.size ?? 0;
}

/** A damaged disk can give a year that RFC 3339 cannot write, which must not refuse the file's whole batch. */
export function modifiedAt({ lastModified }: File): string {
  const year = new Date(lastModified).getUTCFullYear();
  return new Date(year > 0 && year < 10_000 ? lastModified : Date.now()).toISOString();
}

export function offerOf({ path, file, sha256, replaces, keep_both }: Item): Offer {
  if (!file) return { path, type: 'directory' };
  return { path, size: file.size, mtime: modifiedAt(file), sha256, replaces, keep_both };
}

export function skip(item: Item, reason: Item['reason']): void {
  item.status = 'skipped';
  item.reason = reason;
}

/** `accepted` is what the box's yes means: before the bytes went, or after. */
export function record(items: Item[], results: Result[], accepted: 'ready' | 'sent'): void {
  for (const [at, { status, existing, reason, other }] of results.entries()) {
    const item = items[at];
    if (!item) continue;
    Object.assign(item, { existing, other });
    if (status === 'refused') skip(item, reason);
    else if (status === 'accepted') item.status = accepted;
    else item.status = status === 'present' && item.mayHaveArrived ? 'sent' : status;
  }
}

export function tallyOf(items: Item[]): Tally {
  const tally: Tally = { files: 0, bytes: 0, sent: 0, sentBytes: 0, present: 0, left: 0, folders: 0, skipped: [] };
  for (const item of items) {
    const { file, status, pieces } = item;
    if (status === 'skipped') tally.skipped.push(item);
    else if (!file) tally.folders += Number(status === 'sent');
    else if (status === 'present') tally.present++;
    else {
      tally.files++;
      tally.bytes += file.size;
      tally.sentBytes += status === 'sent' ? file.size : (pieces?.received ?? 0);
      tally[status === 'sent' ? 'sent' : 'left']++;
    }
  }
  return tally;
}
