/** The box keeps one time for an entry, to the millisecond. The mount keeps the rest for as long as it lasts. */

export interface Time {
  ms: number;
  /** Past that millisecond. */
  nanos: number;
}

export interface Timed {
  /** The box's, or what it is about to be sent. */
  mtime: number;
  /** Shown in place of `mtime`, until that is no longer `over`. */
  shownMtime?: Time & { over: number };
  /** Reading does not move it. Until a program sets a time, it is the mtime. */
  atime?: Time;
}

/** The furthest that the box takes. A disk's file system also brings a time within its range, and does not refuse it. */
const FURTHEST_MS = 8e15;

export function timeOf(seconds: number, nanoseconds: number): Time {
  const ms = seconds * 1000 + Math.floor(nanoseconds / 1e6);
  return Math.abs(ms) < FURTHEST_MS ? { ms, nanos: nanoseconds % 1e6 } : { ms: Math.sign(ms) * FURTHEST_MS, nanos: 0 };
}

export function timespecOf({ ms, nanos }: Time): { seconds: number; nanoseconds: number } {
  const seconds = Math.floor(ms / 1000);
  return { seconds, nanoseconds: (ms - seconds * 1000) * 1e6 + nanos };
}

export function now(): Time {
  return { ms: Date.now(), nanos: 0 };
}

export function mtimeOf({ mtime, shownMtime }: Timed): Time {
  return shownMtime?.over === mtime ? shownMtime : { ms: mtime, nanos: 0 };
}

export function atimeOf(entry: Timed): Time {
  return entry.atime ?? mtimeOf(entry);
}

export function setTimes(entry: Timed, atime: Time | undefined, mtime: Time | undefined): void {
  entry.atime = atime ?? atimeOf(entry);
  if (!mtime) return;
  entry.mtime = mtime.ms;
  entry.shownMtime = { ms: mtime.ms, nanos: mtime.nanos, over: mtime.ms };
}

/** For a folder that gained or lost a name. Within a millisecond it goes up by microseconds, which Python's floats still tell apart. */
export function moveMtime(folder: Timed): void {
  const [last, ms] = [mtimeOf(folder), Date.now()];
  folder.shownMtime = { ms, nanos: last.ms === ms ? (last.nanos + 1000) % 1e6 : 0, over: folder.mtime };
}
