/** The steps of a person's upload that are JSON. The bytes go to `gateways/http/uploads.ts`. */
import { z } from 'zod';
import { LIMITS } from '../../core/base/limits.ts';
import { rfc3339 } from '../../core/base/time.ts';
import { REFUSALS, type Verdict } from '../../core/features/uploads/verdicts.ts';
import * as field from '../fields.ts';
import { operation } from '../operation.ts';

const sha256 = z.string().regex(/^[0-9a-f]{64}$/, 'expected 64 hexadecimal digits');
const key = field.id.describe("The sender's name for a file that comes in pieces");

const offer = {
  path: z.string().max(4 * LIMITS.pathBytes),
  size: field.count.default(0),
  sha256: sha256.optional(),
  mtime: z.iso.datetime({ offset: true }).transform(Date.parse).optional(),
  replaces: sha256.optional().describe('The version that it may replace'),
  keep_both: z.boolean().optional().describe('If its name is taken, it gets a number'),
};

export const offers = z
  .array(
    z
      .strictObject({ ...offer, type: z.enum(['file', 'directory']).default('file') })
      .refine(({ type, size }) => type === 'file' || size === 0, 'a folder has no size'),
  )
  .max(LIMITS.archiveEntries);

export const anywhere = z.boolean().default(false).describe('Skip what the person has under any name, in any folder');

const results = z.array(
  z.object({
    status: z.enum(['accepted', 'needs_hash', 'present', 'taken', 'refused']),
    path: z.string().optional().describe('Where it goes, or already is'),
    existing: z.object({ sha256: z.string(), size: field.count, mtime: field.time }).optional(),
    reason: z.enum(REFUSALS).optional(),
    other: z.string().optional().describe('What it clashes with'),
  }),
);

export function resultsOf(verdicts: Verdict[]): z.input<typeof results> {
  return verdicts.map((verdict) => {
    if (verdict.status !== 'taken') return verdict;
    const { path, hash, size, mtime } = verdict.existing;
    return { status: 'taken', path, existing: { sha256: hash ?? '', size, mtime: rfc3339(mtime) } };
  });
}

export const uploadOperations = {
  'operator/uploads/check': operation({
    summary: 'Say what would become of files, before they are sent',
    members: true,
    input: { entries: offers, anywhere },
    output: { results, free_bytes: field.count },
    run: async ({ box, lease }, { entries, anywhere }) => ({
      results: resultsOf(await box.landings.foresee(lease, entries, { anywhere })),
      free_bytes: await box.uploads.freeBytes(),
    }),
  }),

  'operator/uploads/settle': operation({
    summary: 'End a batch that got no answer, and say what became of the files that arrived',
    members: true,
    input: { id: field.id },
    output: { results: results.optional().describe('Absent if the box knows nothing of that batch') },
    async run({ box, lease }, { id }) {
      const verdicts = await box.uploads.settle(lease, id);
      return { results: verdicts && resultsOf(verdicts) };
    },
  }),

  'operator/uploads/resume': operation({
    summary: 'Say how much of a large file has arrived',
    members: true,
    input: { key },
    output: { received: field.count },
    run: async ({ box, lease }, { key }) => ({ received: await box.pieces.received(lease, key) }),
  }),

  'operator/uploads/finish': operation({
    summary: "Join a large file's pieces, check its hash, and merge it into main",
    members: true,
    writes: true,
    input: { key, ...offer, sha256, anywhere, intent: field.intent },
    output: { results, commit: z.string().optional() },
    async run({ box, lease }, { key, anywhere, intent, ...file }) {
      const landed = await box.uploads.finish(lease, key, { ...file, type: 'file' }, { anywhere, intent });
      return { results: resultsOf(landed.verdicts), commit: landed.commit };
    },
  }),

  'operator/uploads/abandon': operation({
    summary: "Delete a large file's pieces",
    members: true,
    writes: true,
    input: { key },
    output: {},
    async run({ box: { pieces }, lease }, { key }) {
      await pieces.using(lease, key, () => pieces.drop(lease, key));
      return {};
    },
  }),
};
