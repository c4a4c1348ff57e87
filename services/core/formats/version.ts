/** A file as a parser is given it, and the errors of one that defeats its parser. */
import type { Readable } from 'node:stream';
import type { ByteRange } from '../../storage/engine.ts';
import { NasError } from '../base/errors.ts';
import { LIMITS } from '../base/limits.ts';
import type { Entry } from '../catalog/entry.ts';
import { Unreadable } from './sandbox/sandbox.ts';

/** A version of a file, whose bytes are fetched only if they are needed. */
export interface Version {
  entry: Entry;
  load(): Promise<Buffer>;
  open(range: ByteRange): Promise<Readable>;
  /** Who waits for it. Askers take turns at the parsers. */
  asker?: string;
}

function causeOf({ message, pastLimit }: Unreadable): { problem: string } {
  if (pastLimit) return { problem: 'file_past_limits' };
  if (/locked|encrypted/.test(message)) return { problem: 'file_locked' };
  const isOtherKind = /does not read|from before|another method|of no kind/.test(message);
  return isOtherKind ? { problem: 'file_unsupported' } : { problem: 'file_damaged' };
}

/** A parser's failure becomes an error that names the file. */
export async function named<Result>({ entry: { path } }: Version, work: () => Promise<Result>): Promise<Result> {
  try {
    return await work();
  } catch (error) {
    if (!(error instanceof Unreadable)) throw error;
    const message = `${path} could not be read: ${error.message}. Its bytes can be, with encoding "base64".`;
    const details = { path, ...causeOf(error), unreadable: error.message };
    throw new NasError(error.pastLimit ? 'too_large' : 'invalid_request', message, details);
  }
}

/** The same for work that loads the whole file. */
export function guarded<Result>(file: Version, work: () => Promise<Result>): Promise<Result> {
  return named(file, () => {
    if (file.entry.size > LIMITS.documentBytes) throw new Unreadable(`it is over ${LIMITS.documentBytes} bytes`, true);
    return work();
  });
}

/** Why a document could not be read. Any other error is thrown again. */
export function problemOf(error: unknown): string {
  if (error instanceof NasError && typeof error.details.unreadable === 'string') return error.details.unreadable;
  throw error;
}
