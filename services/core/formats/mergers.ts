import { isUtf8 } from 'node:buffer';
import { extname } from 'node:path';
import { charsetOf, isText } from '../base/text.ts';
import type { Joined, Picks } from './hunks.ts';
import { joinLines, mergeLines } from './lines.ts';
import type { Form, Sides } from './merge-jobs.ts';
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
const JSON_FILES = ['.json', '.jsonc'];

/** The registry of mergers for structured formats. Other text merges by line. */
export class Mergers {
  readonly #sandbox: Sandbox;
  readonly #byExtension = new Map<string, Merger>();

  /** Give it a sandbox of its own, since a tree's merges queue behind one that waits. */
  constructor(sandbox: Sandbox) {
    this.#sandbox = sandbox;
    this.register(JSON_FILES, (...sides) => this.#run('mergeJson', sides));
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

  /** Both sides' changes, with the picked one where they clash. Undefined for a file that can only be taken whole. */
  async join(path: string, sides: Sides, picks: Picks): Promise<Joined | undefined> {
    try {
      if (JSON_FILES.includes(extname(path).toLowerCase())) return await this.#run('joinJson', [picks, ...sides]);
      if (this.conflictKind(path) !== 'content') return undefined;
      const plain = await this.#toPlain(sides);
      const joined = plain && (await joinLines(plain.files as Sides, picks));
      const bytes = joined && (await this.#fromPlain(joined.bytes, plain.form));
      return bytes && { ...joined, bytes };
    } catch (error) {
      if (error instanceof Unreadable) return undefined;
      throw error;
    }
  }

  async #mergeText(sides: Sides): Promise<Buffer | ContentConflict> {
    const plain = await this.#toPlain(sides);
    if (!plain) return 'binary';
    const merged = await mergeLines(plain.files as Sides);
    return (merged && (await this.#fromPlain(merged, plain.form))) ?? 'content';
  }

  /** Plain UTF-8 needs no decoding, and is checked about as fast as it is copied. */
  async #toPlain(sides: Sides): Promise<{ files: Buffer[]; form?: Form } | undefined> {
    const isPlain = (bytes: Buffer): boolean =>
      isUtf8(bytes) && !charsetOf(bytes).bom && !bytes.includes(0) && (bytes.includes('\n') || !bytes.includes('\r'));
    if (sides.every(isPlain)) return { files: sides };
    return sides.every((bytes) => isText(bytes.subarray(0, TINY_BYTES)))
      ? this.#run('recode', [null, ...sides])
      : undefined;
  }

  async #fromPlain(bytes: Buffer, form: Form | undefined): Promise<Buffer | undefined> {
    return form ? (await this.#run('recode', [form, bytes]))?.files[0] : bytes;
  }

  async #run<Name extends 'mergeJson' | 'joinJson' | 'recode'>(
    name: Name,
    input: Parameters<Jobs[Name]>,
  ): Promise<Awaited<ReturnType<Jobs[Name]>>> {
    const bytes = input.reduce<number>((sum, each) => sum + (Buffer.isBuffer(each) ? each.length : 0), 0);
    if (bytes > TINY_BYTES) return this.#sandbox.run(name, () => input);
    const job = (await JOBS[name]()) as (...input: unknown[]) => Awaited<ReturnType<Jobs[Name]>>;
    return job(...input);
  }
}
