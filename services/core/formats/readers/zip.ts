/** A ZIP file's members, none of which unpacks to more than its limit, whatever size it declares. */
import { isUtf8 } from 'node:buffer';
import { constants, crc32, inflateRawSync } from 'node:zlib';
import { fromBufferPromise, getFileNameLowLevel, type Entry, type ZipFile } from 'yauzl';
import { LOCKED, PART_BYTES, PastLimit, type Allowance } from './reader.ts';

const MOST_MEMBERS = 50_000;
const [STORED, DEFLATED, UTF8_NAME, END_BYTES] = [0, 8, 0x800, 22];
const START_BYTES = 8192;
export const LITTER = /(^|\/)(__MACOSX\/|(\.DS_Store|Thumbs\.db|desktop\.ini|\._[^/]*)$)/i;

export interface Member {
  name: string;
  size: number;
  /** As it lies in the archive. */
  packed(): Promise<Buffer>;
  start(): Promise<Buffer>;
  read(): Promise<Buffer>;
}

/** macOS and many libraries write names in UTF-8 without saying so. Others are in CP437. */
export function nameOf({ generalPurposeBitFlag: flags, fileNameRaw: raw, extraFields }: Entry): string {
  return getFileNameLowLevel(isUtf8(raw) ? flags | UTF8_NAME : flags, raw, extraFields, false).normalize();
}

/** Web servers append line ends, or a whole page, to what they send. */
export function endOf(bytes: Buffer): number {
  const end = bytes.lastIndexOf('PK\x05\x06', -END_BYTES, 'latin1');
  return end + END_BYTES + bytes.readUInt16LE(end + END_BYTES - 2);
}

async function listed(bytes: Buffer): Promise<{ zip: ZipFile; entries: Entry[] }> {
  try {
    const whole = bytes.subarray(0, endOf(bytes));
    const zip = await fromBufferPromise(whole, { decodeStrings: false, validateEntrySizes: false });
    if (zip.entryCount > MOST_MEMBERS) throw new PastLimit(`it has over ${MOST_MEMBERS} members`);
    return { zip, entries: await Array.fromAsync(zip.eachEntry()) };
  } catch (cause) {
    throw cause instanceof PastLimit ? cause : new Error('it is damaged or cut short', { cause });
  }
}

/** In lower case. */
export async function namesIn(bytes: Buffer): Promise<string[]> {
  return (await listed(bytes)).entries.map((entry) => nameOf(entry).toLowerCase());
}

function memberOf(bytes: Buffer, zip: ZipFile, entry: Entry, allowance: Allowance): Member {
  const { uncompressedSize: size, compressionMethod: method } = entry;
  const packed = async (): Promise<Buffer> => {
    const { fileDataStart } = await zip.readLocalFileHeaderPromise(entry, { minimal: true });
    return bytes.subarray(fileDataStart, fileDataStart + entry.compressedSize);
  };
  const unpacking = async (work: (data: Buffer) => Buffer): Promise<Buffer> => {
    if (entry.isEncrypted()) throw new Error(LOCKED);
    if (method !== STORED && method !== DEFLATED) throw new Error('it is packed by another method than Deflate');
    try {
      return work(await packed());
    } catch (cause) {
      if (cause instanceof PastLimit) throw cause;
      const isBomb = (cause as { code?: string }).code === 'ERR_BUFFER_TOO_LARGE';
      throw new Error(isBomb ? 'it unpacks to more than the size that it declares' : 'it is damaged', { cause });
    }
  };
  const start = (data: Buffer): Buffer => {
    const first = data.subarray(0, START_BYTES);
    const unpacked = method === STORED ? first : inflateRawSync(first, { finishFlush: constants.Z_SYNC_FLUSH });
    allowance.take('bytes', unpacked.length);
    return unpacked;
  };
  const read = (data: Buffer): Buffer => {
    if (size > PART_BYTES) throw new PastLimit(`it unpacks to over ${PART_BYTES / 2 ** 20} MiB`);
    allowance.take('bytes', Math.max(size, data.length));
    const room = { maxOutputLength: size + 1, chunkSize: size + 64 };
    const content = method === STORED || data.length === 0 ? data : inflateRawSync(data, room);
    if (crc32(content) !== entry.crc32) throw new Error('Its checksum is wrong.');
    return content;
  };
  return { name: nameOf(entry), size, packed, start: () => unpacking(start), read: () => unpacking(read) };
}

/** Without its folders. */
export async function membersOf(bytes: Buffer, allowance: Allowance): Promise<Member[]> {
  const { zip, entries } = await listed(bytes);
  return entries.map((entry) => memberOf(bytes, zip, entry, allowance)).filter(({ name }) => !name.endsWith('/'));
}
