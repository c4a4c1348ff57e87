import { isUtf8 } from 'node:buffer';
import { mkdtempDisposable, readFile, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { extname, join } from 'node:path';
import { NasError } from '../base/errors.ts';
import { charsetOf, type Charset } from '../base/text.ts';
import { mergedCharset, type Sides } from './merge-jobs.ts';
import { JOBS, type Jobs } from './sandbox/jobs.ts';
import { Unreadable, type Sandbox } from './sandbox/sandbox.ts';

/** Gives the merged file, or undefined for a conflict. It is called on the server's thread, which it must not hold. */
export type Merger = (...sides: Sides) => Promise<Buffer | undefined> | Buffer | undefined;

export type ContentConflict = 'content' | 'binary' | 'structured';

/** Two edits that merge cleanly line by line can still break these, or change their meaning. */
const STRUCTURED = new Set(
  '.json .jsonc .geojson .ipynb .yaml .yml .toml .xml .plist .svg .db .sqlite .sqlite3 .mdb .accdb .kdbx'.split(' '),
);

/** This much takes a few milliseconds at worst, which is far less than starting a process. */
const TINY_BYTES = 16 * 1024;
const PLAIN: Charset = { name: 'utf-8', bom: false };

async function mergeLines(base: Buffer, main: Buffer, branch: Buffer): Promise<Buffer | undefined> {
  const { execa } = await import('execa');
  await using dir = await mkdtempDisposable(join(tmpdir(), 'agent-nas-merge-'));
  const files = Object.entries({ main, base, branch });
  await Promise.all(files.map(([name, bytes]) => writeFile(join(dir.path, name), bytes)));
  const result = await execa('git', ['merge-file', ...files.map(([name]) => name)], {
    cwd: dir.path,
    env: { GIT_CONFIG_GLOBAL: '/dev/null', GIT_CONFIG_NOSYSTEM: '1' },
    reject: false,
    timeout: 30_000,
  });
  if (result.code === 'ENOENT') {
    throw new NasError(
      'storage_unavailable',
      'Merging text needs git, which this box lacks. The owner must install it.',
    );
  }
  return result.exitCode === 0 ? readFile(join(dir.path, 'main')) : undefined;
}

/** The registry of mergers for structured formats. Other text merges by line. */
export class Mergers {
  readonly #sandbox: Sandbox;
  readonly #byExtension = new Map<string, Merger>();

  /** Give it a sandbox of its own, since a tree's merges queue behind one that waits. */
  constructor(sandbox: Sandbox) {
    this.#sandbox = sandbox;
    this.register(['.json', '.jsonc'], (...sides) => this.#run('mergeJson', sides));
  }

  register(extensions: string[], merger: Merger): void {
    for (const extension of extensions) this.#byExtension.set(extension, merger);
  }

  /** Why a file that both sides changed would stop a merge, before its bytes are looked at. */
  conflictKind(path: string): ContentConflict {
    const extension = extname(path).toLowerCase();
    return STRUCTURED.has(extension) || this.#byExtension.has(extension) ? 'structured' : 'content';
  }

  async merge(path: string, ...sides: Sides): Promise<Buffer | ContentConflict> {
    const kind = this.conflictKind(path);
    try {
      if (kind === 'content') return await this.#mergeText(sides);
      return (await this.#byExtension.get(extname(path).toLowerCase())?.(...sides)) ?? kind;
    } catch (error) {
      if (error instanceof Unreadable) return kind;
      throw error;
    }
  }

  async #mergeText(sides: Sides): Promise<Buffer | ContentConflict> {
    const [base, main, branch] = await Promise.all(sides.map((bytes) => this.#recode(bytes, PLAIN)));
    if (!base || !main || !branch) return 'binary';
    const merged = await mergeLines(base, main, branch);
    return (merged && (await this.#recode(merged, mergedCharset(sides)))) ?? 'content';
  }

  /** Plain UTF-8 needs no decoding, and is checked about as fast as it is copied. */
  async #recode(bytes: Buffer, charset: Charset): Promise<Buffer | undefined> {
    if (charset.bom || charsetOf(bytes).bom) return this.#run('recode', [bytes, charset]);
    return isUtf8(bytes) && !bytes.includes(0) ? bytes : undefined;
  }

  async #run<Name extends 'mergeJson' | 'recode'>(
    name: Name,
    input: Parameters<Jobs[Name]>,
  ): Promise<Buffer | undefined> {
    const bytes = input.reduce((sum, each) => sum + (Buffer.isBuffer(each) ? each.length : 0), 0);
    if (bytes > TINY_BYTES) return this.#sandbox.run(name, () => input);
    const job = (await JOBS[name]()) as (...input: unknown[]) => Buffer | undefined;
    return job(...input);
  }
}
