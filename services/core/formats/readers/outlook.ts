import { createRequire } from 'node:module';
import { decompressRTF } from '@kenjiuno/decompressrtf';
import type * as Library from '@kenjiuno/msgreader';
import { encodingOf } from './code-pages.ts';
import type { Enclosure } from './composition.ts';
import { decodeMarkup } from './html.ts';
import { mailbox, messageText, type Message } from './message.ts';
import { bufferOf, type Reader } from './reader.ts';
import { readRtf } from './rtf.ts';

// Node and bundlers disagree on what the default export of such a module is.
type Class = typeof Library.default extends { default: infer Inner } ? Inner : typeof Library.default;
const { default: MsgReader } = createRequire(import.meta.url)('@kenjiuno/msgreader') as { default: Class };
type FieldsData = Library.FieldsData;
type Parsed = { file: InstanceType<typeof MsgReader>; fields: FieldsData };

function parse(bytes: Buffer, ansiEncoding?: string): Parsed {
  const file = new MsgReader(new DataView(new Uint8Array(bytes).buffer));
  file.parserConfig = { ansiEncoding };
  const fields = file.getFileData();
  if (fields.error) throw new Error('it is damaged');
  return { file, fields };
}

/** Exchange's own addresses, which start with /O=, mean nothing to a person. */
const addressAmong = (...addresses: (string | undefined)[]): string | undefined =>
  addresses.find((each) => each?.includes('@'));

function enclosureOf({ file }: Parsed, attachment: FieldsData, at: number): Enclosure {
  const { fileName, fileNameShort, name, innerMsgContent, contentLength = 0 } = attachment;
  return {
    name: innerMsgContent ? `${name ?? at + 1}.msg` : (fileName ?? fileNameShort ?? name ?? String(at + 1)),
    size: contentLength,
    read: () => bufferOf(file.getAttachment(attachment).content),
  };
}

export function outlookMessage(bytes: Buffer): Message {
  // The code page of a file from before Unicode is known only once it has been read.
  const { messageCodepage, internetCodepage } = parse(bytes).fields;
  const parsed = parse(bytes, encodingOf(messageCodepage ?? (internetCodepage === 65001 ? 1252 : internetCodepage)));
  const { fields } = parsed;
  const people = (type: string): string =>
    (fields.recipients ?? [])
      .filter(({ recipType = 'to' }) => recipType === type)
      .map(({ name, smtpAddress, email }) => mailbox(name, addressAmong(smtpAddress, email)))
      .join(', ');
  const headers = {
    From: mailbox(fields.senderName, addressAmong(fields.senderSmtpAddress, fields.senderEmail)),
    To: people('to'),
    Cc: people('cc'),
    Bcc: people('bcc'),
    Date: /^date:(.*)/im.exec(fields.headers ?? '')?.[1] ?? fields.clientSubmitTime ?? fields.messageDeliveryTime,
    Start: fields.apptStartWhole,
    End: fields.apptEndWhole,
    Location: fields.apptLocation,
  };
  const html = fields.bodyHtml ?? (fields.html && decodeMarkup(fields.html));
  const rtf = fields.body?.trim() || html ? undefined : fields.compressedRtf;
  const plain = rtf ? readRtf(Buffer.from(decompressRTF([...rtf]))).text : fields.body;
  const attachments = (fields.attachments ?? []).map((each, at) => enclosureOf(parsed, each, at));
  // A mail that is only signed keeps its whole self as its one attachment.
  const isSealed = /^IPM\.Note\.SMIME$/i.test(fields.messageClass ?? '') && !plain?.trim() && !html;
  return { subject: fields.subject, headers, plain, html, attachments, isSealed };
}

export const readOutlook: Reader = (bytes, reading) => messageText(outlookMessage(bytes), reading);
