import { SingleBar } from 'cli-progress';
import { byteSize } from '../plumbing/byte-size.ts';
import { weightOf, type Amount, type Progress } from '../transfer/progress.ts';

/** An update costs more than a small file does. */
const SHOW_EVERY_MS = 100;

/** A bar on a terminal, and a line every ten seconds elsewhere. It goes to standard error. */
export function progressBar(verb: string, total: Amount): Progress {
  const bar = new SingleBar({
    stream: process.stderr,
    noTTYOutput: true,
    notTTYSchedule: 10_000,
    barsize: 24,
    etaBuffer: 600,
    format: `${verb} [{bar}] {percentage}%  {files}/${total.files} files  {done}/${byteSize(total.bytes)}  {eta_formatted} left`,
  });
  const done = { files: 0, bytes: 0 };
  bar.start(Math.max(1, weightOf(total)), 0, { files: 0, done: byteSize(0) });
  const show = (): void => bar.update(weightOf(done), { files: done.files, done: byteSize(done.bytes) });
  let shownAt = -Infinity;
  return {
    advance(files, bytes) {
      done.files += files;
      done.bytes += bytes;
      if (performance.now() - shownAt < SHOW_EVERY_MS) return;
      shownAt = performance.now();
      show();
    },
    [Symbol.dispose]() {
      show();
      bar.stop();
    },
  };
}
