/** A mail as text, whichever program saved it. */
import type { Extract } from '../extract.ts';
import { Composition, type Enclosure } from './composition.ts';
import { htmlText } from './html.ts';
import { oneLine } from './notation.ts';
import type { Reading } from './reader.ts';

export interface Message {
  subject?: string;
  headers: Record<string, string | undefined>;
  plain?: string;
  html?: string;
  attachments: Enclosure[];
  isSealed: boolean;
  problem?: string;
}

export const mailbox = (name = '', address = ''): string =>
  name && address && name !== address ? `${name} <${address}>` : name || address;

/** Many senders put only a line about their HTML in the plain part, and the figures in the HTML alone. */
function bodyOf({ plain = '', html = '' }: Message): string {
  const [words, shown] = [plain.replace(/\r\n?/g, '\n').trim(), htmlText(html)];
  const amount = (text: string): number => text.replace(/https?:\S+|[\s|]/g, '').length;
  const figures = new Set(words.match(/\d+/g));
  const hasAll = amount(words) >= 0.8 * amount(shown) && (shown.match(/\d{2,}/g) ?? []).every((n) => figures.has(n));
  if (hasAll || amount(shown) === 0) return words;
  // Neither may be dropped unless the other says the same.
  const said = new Set(shown.toLowerCase().match(/[\p{L}\p{N}]+/gu));
  const own =
    words
      .replace(/https?:\S+/g, '')
      .toLowerCase()
      .match(/[\p{L}\p{N}]+/gu) ?? [];
  return own.filter((word) => !said.has(word)).length > own.length / 10 ? `${words}\n\n${shown}` : shown;
}

/** It starts with a heading, so that this text is never taken for a mail, and written over the one that it came from. */
export async function messageText(message: Message, reading: Reading): Promise<Extract> {
  const subject = oneLine(message.subject ?? '') || '(no subject)';
  const headers = Object.entries(message.headers).map(([name, value]) => (value ? `${name}: ${oneLine(value)}\n` : ''));
  const composition = new Composition();
  const sealed = 'it is encrypted or sealed, and only a mail program can open it';
  if (message.isSealed) composition.lacks(sealed);
  if (message.problem) composition.lacks(message.problem);
  const body = message.isSealed ? `[Not read: ${sealed}.]` : bodyOf(message);
  composition.addHeaded(`Subject: ${subject}`, `${headers.join('')}\n${body}`);
  if (!message.isSealed) for (const file of message.attachments) await composition.enclose('Attachment', file, reading);
  return composition.done();
}
