import { SingleBar } from 'cli-progress';
import { byteSize } from './render.ts';

export interface Progress extends Disposable {
  advance(files: number, bytes: number): void;
}

/** A bar on a terminal, and a line every ten seconds elsewhere. It goes to standard error. */
export function progressBar(verb: string, total: { files: number; bytes: number }): Progress {
  const bar = new SingleBar({
    stream: process.stderr,
    noTTYOutput: true,
    notTTYSchedule: 10_000,
    barsize: 24,
    etaBuffer: 5000,
    format: `${verb} [{bar}] {percentage}%  {files}/${total.files} files  {done}/${byteSize(total.bytes)}  {eta_formatted} left`,
  });
  // A file costs about as much as this many bytes, which keeps the bar moving over small ones.
  const weight = ({ files, bytes }: typeof total): number => files * 50_000 + bytes;
  const done = { files: 0, bytes: 0 };
  bar.start(Math.max(1, weight(total)), 0, { files: 0, done: byteSize(0) });
  return {
    advance(files, bytes) {
      done.files += files;
      done.bytes += bytes;
      bar.update(weight(done), { files: done.files, done: byteSize(done.bytes) });
    },
    [Symbol.dispose]: () => bar.stop(),
  };
}
