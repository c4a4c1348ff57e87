/** Runs Tesseract for a sandbox's job. It sees only pixels, under a header that the box wrote. */
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { findProgram, whyNoBubblewrap, wrapped, type Command } from '../sandbox/bubblewrap.ts';
import { niced } from '../sandbox/confinement.ts';
import type { Host } from '../sandbox/host.ts';
import { PATIENCE, stopping, Unreadable, type SandboxLimits } from '../sandbox/parser.ts';
import { MOST_SCANS } from './pages.ts';

/** Spanish first, since English reads "ñ" as "fi" and is sure of it. */
const LANGUAGES = ['spa', 'eng'];
const LONGEST_SIDE = 32_000;
const MOST_PIXELS = 40_000_000;
/** For one file, however many scans are inside it. A page that is upside down takes two. */
const MOST_RUNS = 2 * MOST_SCANS;
/** Linux alone enforces the limit on memory. */
const LIMITED = 'ulimit -c 0; ulimit -t "$1"; [ "$2" = 0 ] || ulimit -d "$2"; shift 2; exec "$@"';

export const NO_TESSERACT =
  "the text of scans and photos needs Tesseract, with English and Spanish, on the box's computer. Ask the owner to run " +
  '"sudo apt install tesseract-ocr tesseract-ocr-spa" (on a Mac, "brew install tesseract tesseract-lang")';

export interface Tesseract {
  program: string;
  /** The folder of its languages. */
  data: string;
}

export async function findTesseract(): Promise<Tesseract | undefined> {
  const program = findProgram('tesseract');
  if (!program) return undefined;
  const { stdout } = await execa(program, ['--list-langs'], { reject: false, stdin: 'ignore' });
  const [heading = '', ...languages] = stdout.split(/\r?\n/);
  const data = /"(.+)"/.exec(heading)?.[1];
  return data && LANGUAGES.every((language) => languages.includes(language)) ? { program, data } : undefined;
}

async function commandOf(
  { program, data }: Tesseract,
  { time, memory }: SandboxLimits,
  columns: boolean,
): Promise<Command> {
  // Looking for columns in a photo loses the lines near the paper's edge, so there it looks for text anywhere.
  const options = ['--tessdata-dir', data, '-l', LANGUAGES.join('+'), '--dpi', '300', '--psm', columns ? '3' : '11'];
  const bare: Command = [program, 'stdin', 'stdout', ...options, '-c', 'tessedit_create_tsv=1'];
  if (process.platform === 'win32') return bare;
  const command = (await whyNoBubblewrap()) ? bare : wrapped(bare, [data, join(dirname(program), '../lib')]);
  const limits = [Math.ceil(time / 1000), process.platform === 'linux' ? Math.ceil(memory / 1024) : 0];
  return ['/bin/sh', '-c', LIMITED, 'sh', ...limits.map(String), ...command];
}

/** Serves one job. */
export function wordsBy(tesseract: Tesseract, limits: SandboxLimits, nice: number, stop: AbortSignal): Host['words'] {
  let runs = 0;
  return async ({ width, height, pixels }, columns) => {
    const isSide = (side: number): boolean => Number.isInteger(side) && side > 0 && side <= LONGEST_SIDE;
    const isPicture =
      isSide(width) && isSide(height) && pixels instanceof Uint8Array && pixels.length === width * height;
    // Each question renews the job's time, so there must be an end to them.
    if (++runs > 2 * MOST_RUNS) throw new Unreadable('it holds too many scans', true);
    if (!isPicture || pixels.length > MOST_PIXELS || runs > MOST_RUNS) return null;
    const [program, ...words] = niced(await commandOf(tesseract, limits, columns), nice);
    const { failed, exitCode, signal, stdout, stderr } = await execa(program, words, {
      input: Buffer.concat([Buffer.from(`P5 ${width} ${height} 255\n`), pixels]),
      env: { OMP_THREAD_LIMIT: '1' },
      extendEnv: false,
      timeout: limits.time * PATIENCE,
      cancelSignal: stop,
      killSignal: 'SIGKILL',
      reject: false,
    });
    if (stop.aborted || signal === 'SIGTERM' || signal === 'SIGINT') throw stopping();
    if (!failed) return stdout;
    // A signal is the picture's doing. Anything else is the installation's, and must not be kept as the file's text.
    if (signal ?? (exitCode ?? 0) > 128) return null;
    throw new BrokenTesseract(`Tesseract does not run on the box (${stderr.split('\n')[0]?.slice(0, 200)})`);
  };
}

export class BrokenTesseract extends Error {}
