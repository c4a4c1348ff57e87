/** The schemas of values that several operations take, each parsed once, here at the edge. */
import parseDuration from 'parse-duration';
import { z } from 'zod';
import { invalid } from '../core/base/errors.ts';
import { DAY, DEFAULTS, LIMITS } from '../core/base/limits.ts';
import { TAKES, type Resolution } from '../core/merge/conflicts.ts';
import { keyOf, parsePath, type TreePath } from '../core/base/paths.ts';
import { ACTIONS } from '../core/trust/scope.ts';
import { meaning } from '../protocol/problems.ts';

export function pathNamed(field: string): z.ZodType<TreePath, string> {
  return z.string().transform((text) => parsePath(text, field));
}

export const path = pathNamed('path').describe('An absolute path in the tree');

/** "1,5" and "1,500" mean different numbers in different countries, so a comma inside a number is refused. */
function refusal(text: string, examples: string): string {
  return /\d,\d/.test(text)
    ? `the comma in "${text}" is ambiguous. Write it as in ${examples}`
    : `write it as in ${examples}`;
}

export function duration(most: number): z.ZodType<number, string> {
  return z
    .string('expected a duration such as "48h" or "2 days"')
    .max(100)
    .transform((text, context) => {
      const parts = text
        .trim()
        .replace(/,\s|\band\b/gi, ' ')
        .split(/(?<=[a-z])\s*(?=[\d.])/i);
      const values = parts.map((part) => (/^\d*\.?\d+\s*[a-z]+$/i.test(part) ? (parseDuration(part) ?? NaN) : NaN));
      const total = Math.round(values.reduce((sum, value) => sum + value));
      if (total > 0 && total <= most) return total;
      context.addIssue(
        total > most
          ? {
              code: 'custom',
              message: `the limit is ${parseDuration(`${most}ms`, 'd')} days`,
              params: { problem: 'time_long', limit_seconds: most / 1000 },
            }
          : { code: 'custom', message: refusal(text, '90s, 1.5h or 2 days'), params: { problem: 'bad_duration' } },
      );
      return z.NEVER;
    })
    .describe('A duration, such as 48h or 2 days');
}

/** GB is 10^9 and GiB is 2^30. A bare G is GiB, as in `df` and `zfs`. */
export const size = z
  .union(
    [z.number(), z.string().max(100)],
    meaning('expected a size such as 1000, "10GB" or "10 GiB"', { problem: 'bad_size' }),
  )
  .transform((value, context) => {
    const [, number, prefix, unit] =
      /^(\d*\.?\d+)\s*([kmgtp]?)(i?b?|bytes?)$/.exec(String(value).trim().toLowerCase()) ?? [];
    const bytes = Math.floor(
      Number(number) * (unit?.startsWith('b') ? 1000 : 1024) ** (prefix ? 'kmgtp'.indexOf(prefix) + 1 : 0),
    );
    if (Number.isSafeInteger(bytes)) return bytes;
    const message = refusal(String(value), '1000, 1.5GB or 10 GiB');
    context.addIssue({ code: 'custom', message, params: { problem: 'bad_size' } });
    return z.NEVER;
  })
  .describe('Bytes, or a size such as 10GB or 10 GiB');

const WORD = String.raw`[\p{L}\p{N}_][\p{L}\p{M}\p{N}_.-]*`;

/** Composing a run of accents takes time by its square, so what could never shrink to `most` is cut first. */
export function composed(most: number): z.ZodString {
  return z
    .string()
    .trim()
    .overwrite((text) => text.slice(0, 5 * most).normalize());
}

/** These names also stand in Git refs and share names. */
function nameOf(pattern: string, most: number, allowed: string): z.ZodString {
  const expression = new RegExp(`^${pattern}$`, 'u');
  return composed(most)
    .max(most)
    .refine(
      (name) => expression.test(name) && !/\.\.|\.(lock)?(\/|$)/.test(name),
      meaning(`use letters, digits and ${allowed}`, { problem: 'bad_name' }),
    );
}

export const word = nameOf(WORD, 64, '"_", "." or "-", with no spaces');
export const branchName = nameOf(`${WORD}(/${WORD})*`, 200, '"_", ".", "-" or "/", with no spaces');
export const personName = composed(200)
  .toLowerCase()
  .overwrite((name) => name.replace(/\s+/g, '-'))
  .regex(
    /^\p{L}[\p{L}\p{M}\p{N}-]{0,29}$/u,
    meaning('use up to 30 letters, digits or "-", starting with a letter', { problem: 'bad_person_name' }),
  );
export const id = z.string().trim().min(1).max(200);
export const password = z.string().max(1024).describe("The owner's password");
export const passphrase = z.string().max(1024).describe("The pool's passphrase, or its recovery key");
export const confirm = z.array(z.string().max(2000)).max(64).default([]).describe("Each disk's confirmation");
/** What every call that erases disks takes. */
export const erasing = { disks: z.array(id).min(1).max(64), confirm, password };
export const prose = z.string().max(4000);
export const branch = branchName.optional().describe('Defaults to the current branch');
export const intent = prose.optional().describe('Why, in a sentence, for the person who reviews it');
export const time = z.string().describe('RFC 3339, UTC');
export const count = z.number().int().nonnegative();

export const commit = id.optional().describe('As of this commit');
export const glob = z.string().min(1).max(500).optional().describe('Relative, as in **/*.{jpg,heic}');

const MOMENT = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?) ?(Z|[+-]\d\d:?\d\d)?)?$/i;

/** A date or a time, in UTC unless it says otherwise, or how long ago. It is given the present, since a box has its own clock. */
export function momentOf(text: string, name: string): (now: number) => number {
  const [, date = '', clock = '00:00', offset = 'Z'] = MOMENT.exec(text.trim()) ?? [];
  const time = z.iso.date().safeParse(date).success ? Date.parse(`${date}T${clock}${offset}`) : NaN;
  if (!Number.isNaN(time)) return () => time;
  const ago = duration(100 * 365 * DAY).safeParse(text.replace(/\s+ago\s*$/i, ''));
  if (ago.success) return (now) => now - ago.data;
  throw invalid(name, 'write it as in 2025-03-31 or 2025-03-31T18:00:00Z, or as how long ago, such as 7d.', {
    problem: 'bad_date',
  });
}

export const moment = z
  .string()
  .max(100)
  .transform((text) => momentOf(text, 'modified_after'))
  .describe('A date, a time, or as long ago as 7d');

export const budgetTokens = z.number().int().min(1).optional();
export const reviewStatus = z.enum(['unreviewed', 'auto_merged', 'approved']);

export const grant = z.strictObject({ path: pathNamed('grants.path'), actions: z.array(z.enum(ACTIONS)).min(1) });
export const grants = z.array(grant).min(1).max(LIMITS.grants);
export const exclude = z.array(pathNamed('exclude')).max(LIMITS.grants);
export const budgets = z.strictObject({
  read_bytes: size.optional(),
  write_bytes: size.optional(),
  requests: count.optional(),
});
const host = z.string().trim().toLowerCase().min(1).max(300);
export const egress = z.preprocess(
  (value) => (typeof value === 'string' ? [value] : value),
  z.array(host).max(LIMITS.grants),
);

export const encoding = z
  .preprocess(
    (value) => (typeof value === 'string' ? value.toLowerCase().replace('-', '') : value),
    z.enum(['utf8', 'base64']),
  )
  .optional();

export function bytesOf(content: string, given: 'utf8' | 'base64' | undefined): Buffer {
  if (given !== 'base64') {
    if (!content.isWellFormed())
      throw invalid('content', 'it is not valid Unicode. Send such bytes as base64.', { problem: 'bad_characters' });
    return Buffer.from(content);
  }
  const digits = content.replace(/\s+/g, '').replace(/={1,2}$/, '');
  if (/[^\w+/-]/.test(digits) || digits.length % 4 === 1)
    throw invalid('content', 'it is not valid base64.', { problem: 'bad_value' });
  return Buffer.from(digits, 'base64');
}

export const resolutionFields = { path, take: z.enum(TAKES), content: z.string().optional(), encoding };

export function resolutionOf(given: z.output<z.ZodObject<typeof resolutionFields>>): Resolution {
  const { take, content } = given;
  if ((take === 'content') !== (content !== undefined))
    throw invalid('content', 'give it when, and only when, take is "content".', { problem: 'bad_value' });
  const bytes = content && bytesOf(content, given.encoding).toString('base64');
  return {
    key: keyOf(given.path),
    take,
    content: bytes,
    isText: (!!content && given.encoding !== 'base64') || undefined,
  };
}

export const resolve = z
  .array(z.strictObject(resolutionFields).transform(resolutionOf))
  .optional()
  .describe('How to settle each conflict');

export const paging = {
  cursor: z.string().max(2000).optional().describe('The next_cursor of the previous page'),
  limit: z.number().int().min(1).max(LIMITS.pageEntries).default(DEFAULTS.pageEntries),
};
export const nextCursor = { next_cursor: z.string().optional() };

export function encodeCursor(position: unknown): string {
  return Buffer.from(JSON.stringify(position)).toString('base64url');
}

export function decodeCursor<Position>(cursor: string | undefined, schema: z.ZodType<Position>): Position | undefined {
  try {
    return cursor ? schema.parse(JSON.parse(Buffer.from(cursor, 'base64url').toString())) : undefined;
  } catch {
    throw invalid('cursor', 'it did not come from this call. Start again without it.', { problem: 'list_outdated' });
  }
}

/** One page of a list that `fetch` continues after a position. */
export function page<Item, Position>(
  { cursor, limit }: { cursor?: string; limit: number },
  schema: z.ZodType<Position>,
  fetch: (after: Position | undefined, most: number) => Iterable<Item>,
  positionOf: (item: Item) => Position,
): { items: Item[]; next_cursor?: string } {
  const items = Iterator.from(fetch(decodeCursor(cursor, schema), limit + 1))
    .take(limit + 1)
    .toArray();
  const last = items.length > limit ? items[limit - 1] : undefined;
  return { items: items.slice(0, limit), next_cursor: last === undefined ? undefined : encodeCursor(positionOf(last)) };
}

/** One page of a list that is already in memory. */
export function pageOf<Item>(
  request: { cursor?: string; limit: number },
  all: Item[],
): { items: Item[]; next_cursor?: string } {
  const start = decodeCursor(request.cursor, count) ?? 0;
  const end = start + request.limit;
  return { items: all.slice(start, end), next_cursor: end < all.length ? encodeCursor(end) : undefined };
}

export const migration = z
  .object({
    progress: z.number().describe('From 0 to 1'),
    failed: z.boolean().describe('It met a fault, such as a full disk, and is being tried again'),
  })
  .optional()
  .describe("While the ledger is being brought to this release's format");
