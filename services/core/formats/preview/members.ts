/** What is in a ZIP file of any size. Only its directory is read, which is at its end. */
import { fromRandomAccessReaderPromise, RandomAccessReader } from 'yauzl';
import { bufferOf } from '../readers/reader.ts';
import { endOf, LITTER, nameOf } from '../readers/zip.ts';
import { host } from '../sandbox/host.ts';
import { MOST, type Content, type Member } from './content.ts';

const BLOCK_BYTES = 2 ** 20;
const NAME_CHARACTERS = 1000;

class Blocks extends RandomAccessReader {
  #start = 0;
  #held: Buffer = Buffer.alloc(0);

  override read(into: Buffer, offset: number, length: number, at: number, done: (error: Error | null) => void): void {
    this.#bytes(at, length).then((bytes) => {
      done(bytes.copy(into, offset) < length ? new Error('It ends early.') : null);
    }, done);
  }

  async #bytes(at: number, length: number): Promise<Buffer> {
    if (at < this.#start || at + length > this.#start + this.#held.length)
      [this.#start, this.#held] = [at, bufferOf(await host.bytes(at, Math.max(length, BLOCK_BYTES)))];
    return this.#held.subarray(at - this.#start, at - this.#start + length);
  }
}

export async function listMembers(size: number): Promise<Content> {
  try {
    const from = Math.max(0, size - BLOCK_BYTES);
    const end = from + endOf(bufferOf(await host.bytes(from, BLOCK_BYTES)));
    const options = { decodeStrings: false, validateEntrySizes: false };
    const zip = await fromRandomAccessReaderPromise(new Blocks(), Math.min(end, size), options);
    const members: Member[] = [];
    for await (const entry of zip.eachEntry()) {
      const name = nameOf(entry);
      if (name.endsWith('/') || LITTER.test(name)) continue;
      if (members.length === MOST.members) return { kind: 'archive', members, truncated: true };
      const shown = name.slice(0, NAME_CHARACTERS).toWellFormed();
      members.push({ name: shown, size: entry.uncompressedSize, locked: entry.isEncrypted() });
    }
    return { kind: 'archive', members, truncated: false };
  } catch (cause) {
    throw new Error('it is damaged or cut short', { cause });
  }
}
