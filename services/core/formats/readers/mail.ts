import { extension } from 'mime-types';
import PostalMime, { type Address, type Attachment } from 'postal-mime';
import { decodeText } from '../../base/text.ts';
import type { Enclosure } from './composition.ts';
import { mailbox, messageText, type Message } from './message.ts';
import { PastLimit, type Reader } from './reader.ts';

const people = (addresses: (Address | undefined)[] = []): string =>
  addresses
    .flatMap((each) => each?.group ?? each ?? [])
    .map(({ name, address }) => mailbox(name, address))
    .join(', ');

function enclosureOf({ filename, mimeType, content }: Attachment, at: number): Enclosure {
  const bytes = Buffer.from(content as ArrayBuffer);
  const name = filename || `${at + 1}.${extension(mimeType) || 'bin'}`;
  const lacksExtension = mimeType === 'message/rfc822' && !/\.eml$/i.test(name);
  return { name: lacksExtension ? `${name}.eml` : name, size: bytes.length, read: () => bytes };
}

/** Without what Apple Mail or a mailbox put around it. One that declares no encoding is in that of its writer's desk. */
function sourceOf(bytes: Buffer): Buffer | string {
  const start = bytes.toString('latin1', 0, 1024);
  const [before = '', length] = /^(?:\xef\xbb\xbf)?\s*(?:From .*\r?\n|(\d+) *\n)?/.exec(start) ?? [];
  const mail = bytes.subarray(before.length, length ? before.length + Number(length) : undefined);
  return /charset\s*=/i.test(mail.toString('latin1', 0, 2 ** 20)) ? mail : (decodeText(mail)?.text ?? mail);
}

/** A download that broke off lacks the line that ends its parts. */
function isCutShort(bytes: Buffer, type: string): boolean {
  const [, quoted, bare] = /^multipart\/.*?\bboundary\s*=\s*(?:"([^"]+)"|([^\s;]+))/is.exec(type) ?? [];
  return (quoted ?? bare) !== undefined && !bytes.includes(`--${quoted ?? bare}--`);
}

export async function mailMessage(bytes: Buffer): Promise<Message> {
  const mail = await PostalMime.parse(sourceOf(bytes), { forceRfc822Attachments: true }).catch(
    (error: Error & { code?: string }) => {
      throw error.code?.startsWith('EMAX') ? new PastLimit(`it is too large a mail (${error.message})`) : error;
    },
  );
  const header = (name: string): string | undefined => mail.headers.find(({ key }) => key === name)?.value;
  const headers = {
    From: people([mail.from]),
    'Reply-To': people(mail.replyTo),
    To: people(mail.to),
    Cc: people(mail.cc),
    Bcc: people(mail.bcc),
    Date: header('date'),
  };
  const attachments = mail.attachments.map(enclosureOf);
  const type = header('content-type') ?? '';
  const isSealed = /^(multipart\/encrypted|application\/(x-)?pkcs7-mime)/i.test(type);
  const problem = isCutShort(bytes, type) ? 'it is cut short, so its last part may be incomplete' : undefined;
  const hasNoParts = problem && !mail.text && !mail.html && attachments.length === 0;
  const plain = hasNoParts ? decodeText(bytes)?.text.replace(/^[^]*?\n\r?\n/, '') : mail.text;
  return { subject: mail.subject, headers, plain, html: mail.html, attachments, isSealed, problem };
}

export const readMail: Reader = async (bytes, reading) => messageText(await mailMessage(bytes), reading);
