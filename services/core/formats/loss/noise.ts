import { charsetOf, decodeAs } from '../../base/text.ts';

/** Whether a file starts as encrypted bytes do: as no text and no known format, with all byte values about as likely. */
export async function isNoise(head: Buffer): Promise<boolean> {
  if (head.length < 8 || decodeAs(head, charsetOf(head), true) !== undefined) return false;
  const expected = 256 * (1 - (255 / 256) ** head.length);
  const printable = head.filter((byte) => byte >= 0x20 && byte < 0x7f).length;
  if (new Set(head).size < 0.8 * expected || printable > 0.7 * head.length) return false;
  const { fileTypeFromBuffer } = await import('file-type');
  return !(await fileTypeFromBuffer(head).catch(() => undefined));
}
