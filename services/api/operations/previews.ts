import { z } from 'zod';
import { LIMITS } from '../../core/base/limits.ts';
import { BLOCKS, NOTES } from '../../core/formats/preview/content.ts';
import { saveTyped } from '../../core/view/typing.ts';
import * as field from '../fields.ts';
import { operation } from '../operation.ts';
import { receipt, unmerged } from './files.ts';

const { path, branch, commit, count } = field;
const flag = z.boolean().optional();
const words = z.string().optional();

const spans = z.array(
  z.object({
    text: z.string(),
    bold: flag,
    italic: flag,
    struck: flag,
    code: flag,
    href: words.describe('Only ever http, https or mailto'),
    path: words.describe('A link to a file of the tree'),
    picture: words.describe('The path of a picture that stands here'),
    note: z.enum(NOTES).optional(),
    by: words,
  }),
);
const blocks = z.array(
  z.object({
    type: z.enum(BLOCKS),
    spans,
    level: count.optional(),
    label: words.describe("An item's number. A bullet has none"),
    quoted: flag,
    rows: z.array(z.array(spans)).optional(),
    has_header: flag,
  }),
);
const sheet = z.object({
  name: z.string(),
  hidden: z.boolean(),
  columns: z.array(z.string()),
  rows: z.array(z.object({ number: z.number(), cells: z.array(z.string()) })),
  blocks: blocks.describe('Comments and text boxes'),
  truncated: z.boolean(),
});
const enclosed = z.object({ name: z.string(), size: z.number() });
const mail = z.object({
  subject: z.string(),
  headers: z.array(z.object({ name: z.string(), value: z.string() })),
  attachments: z.array(enclosed),
  sealed: z.boolean(),
});

export const previewOperations = {
  'operator/files/preview': operation({
    summary: 'Lay a file out for a person, as blocks, rows or pages',
    members: true,
    input: { path, branch, commit },
    output: {
      kind: z.enum(['picture', 'video', 'audio', 'pages', 'sheets', 'document', 'mail', 'archive', 'text', 'none']),
      sha256: z.string(),
      size: count,
      truncated: z.boolean(),
      problem: words.describe('Why there is no preview, or why its text cannot be edited'),
      bytes: count.optional().describe('The limit that the problem names'),
      animated: flag,
      pages: z.array(z.object({ width: count, height: count })).optional(),
      sheets: z.array(sheet).optional(),
      blocks: blocks.optional(),
      mail: mail.optional(),
      members: z.array(enclosed.extend({ locked: z.boolean() })).optional(),
      text: words.describe('Of any file that is text'),
      charset: words,
      text_limit: count.describe('The most bytes of text that are shown or saved'),
      writable: z.boolean().describe("It is main's current version, in a folder that the caller may change"),
    },
    async run(call, input) {
      const reader = await call.reader(input.branch);
      const file = await reader.locate(input.path, input.commit);
      const { hash, size, key } = file.entry;
      return {
        ...(await call.box.previewer.of(file)),
        sha256: hash ?? '',
        size,
        text_limit: LIMITS.previewTextBytes,
        writable: !reader.branch && input.commit === undefined && reader.lease.scope.allows('write', key),
      };
    },
  }),

  'operator/files/save_text': operation({
    summary: "Replace a file's text on a branch, keeping its encoding and line ends, unless it has changed",
    members: true,
    writes: true,
    input: {
      path,
      new_text: z.string().transform((text) => text.toWellFormed()),
      sha256: field.id.describe('Of the version that was edited'),
      as_utf8: flag.describe("Give up the file's own encoding"),
      branch,
    },
    output: { path: z.string(), size: count, sha256: words },
    async run(call, input) {
      const typed = { path: input.path, text: input.new_text, hash: input.sha256, asUtf8: input.as_utf8 };
      return unmerged(call, receipt(await saveTyped(await call.writer(input.branch), typed)));
    },
  }),
};
