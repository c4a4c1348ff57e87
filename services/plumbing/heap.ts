import { setFlagsFromString } from 'node:v8';

/** For a process that moves large files. */
export function tuneHeapForStreams(): void {
  // Otherwise V8 collects the whole heap after every few megabytes of buffers, which halves the speed of a stream.
  setFlagsFromString('--external-memory-accounted-in-global-limit');
  // A young generation that stays small is collected often, which frees a stream's buffers before they pile up.
  setFlagsFromString('--semi-space-growth-factor=1');
  // On a host with much memory, V8 lets garbage grow to four times the live heap, and keeps those pages afterwards.
  setFlagsFromString('--heap-growing-percent=60');
}
