/** Folders as a person browses and downloads them. */
import { tzOffset } from '@date-fns/tz';
import { z } from 'zod';
import { LIMITS } from '../../core/base/limits.ts';
import { childOf, keyOf, parsePath, type TreePath } from '../../core/base/paths.ts';
import { compareSince } from '../../core/view/comparing.ts';
import { ORDERS } from '../../core/view/orders.ts';
import { measure, outermost } from '../../core/view/packing.ts';
import { gather } from '../../storage/slices.ts';
import * as field from '../fields.ts';
import { operation } from '../operation.ts';
import { wholeEntry, describeListed } from './listing.ts';

const { count } = field;
const source = { branch: field.branch, commit: field.commit };
const ordering = {
  path: field.path.prefault('/'),
  sort: z.enum(ORDERS).default('name'),
  order: z.enum(['asc', 'desc']).default('asc'),
  locale: z
    .string()
    .regex(/^[a-z]{2,3}(-[A-Z]{2})?$/, 'expected a language, such as es or en-GB')
    .default('en')
    .describe('Whose alphabet orders the names'),
  offset: z.number().int().min(0).default(0),
  ...source,
};
const totals = {
  count: count.describe('Of the whole folder'),
  folders: count.describe('How many of those are folders, which come first'),
  version: z.string().describe('Replies of one version are parts of one order'),
};
const selection = { paths: z.array(z.string()).min(1).max(LIMITS.zipEntries), ...source };
const measured = { files: count, folders: count, bytes: count };

export const timeZone = z
  .string()
  .max(60)
  .refine((name) => !Number.isNaN(tzOffset(name, new Date())), 'expected a time zone, such as Europe/Madrid')
  .optional()
  .describe("Where it will be unpacked; by default the box's own");

async function parsed(paths: string[]): Promise<TreePath[]> {
  return outermost(await gather(paths, (path) => parsePath(path, 'paths')));
}

export const folderOperations = {
  'operator/folders/window': operation({
    summary: 'List any stretch of a folder, folders first and in natural order',
    members: true,
    input: { ...ordering, limit: z.number().int().min(0).max(1000).default(100) },
    output: {
      entry: wholeEntry.describe('What is at the path. A file holds nothing'),
      entries: z.array(wholeEntry),
      ...totals,
    },
    async run(call, { path, branch, commit, offset, limit, ...order }) {
      const browsing = (await call.reader(branch)).browse(path, commit);
      const entry = describeListed(browsing, browsing.top);
      if (entry.type !== 'directory') return { entry, entries: [], count: 0, folders: 0, version: '' };
      const { slice, ...rest } = await call.box.orders.of(browsing, order);
      const entries = await gather(await slice(offset, offset + limit), (name) => {
        const child = browsing.find(keyOf(childOf(browsing.top.key, name)));
        return child && describeListed(browsing, child);
      });
      return { entry, entries, ...rest };
    },
  }),

  'operator/folders/names': operation({
    summary: 'Give the names in any stretch of a folder, in that same order',
    members: true,
    input: { ...ordering, limit: z.number().int().min(0).optional() },
    output: { names: z.array(z.string()), ...totals },
    async run(call, { path, branch, commit, offset, limit = Infinity, ...order }) {
      const { slice, ...rest } = await call.box.orders.of((await call.reader(branch)).browse(path, commit), order);
      return { names: await slice(offset, offset + limit), ...rest };
    },
  }),

  'operator/folders/measure': operation({
    summary: 'Count the files and bytes at and beneath some paths',
    members: true,
    input: selection,
    output: measured,
    run: async (call, { paths, branch, commit }) =>
      measure(await call.reader(branch), { paths: await parsed(paths), commit }),
  }),

  'operator/folders/compare': operation({
    summary: 'Count what restoring a path from a commit would change in main',
    members: true,
    input: { path: field.path, commit: field.id },
    output: {
      changed: count.describe('Would become as they were'),
      gone: count.describe('Would come back'),
      added: count.describe('Would go'),
      head: z.string().describe("Main's newest commit"),
    },
    async run({ box, lease }, { path, commit }) {
      const head = box.mainline.head(lease.tree).id;
      return { head, ...(await compareSince(box.views.reader(lease, undefined), path, commit)) };
    },
  }),

  'files/zip': operation({
    summary: 'Give the address from which these files and folders can be downloaded as one ZIP',
    input: { ...selection, time_zone: timeZone },
    output: { url: z.string().describe('GET it within ten minutes, as the same caller'), ...measured },
    async run(call, { paths, branch, commit, time_zone }) {
      const reader = await call.reader(branch);
      const chosen = { paths: await parsed(paths), branch: reader.branch?.name ?? 'main', commit, time_zone };
      const total = await call.box.downloads.weigh(reader, chosen);
      const id = call.box.downloads.keep(call.lease, chosen);
      return { url: `/zip/${encodeURIComponent(call.lease.tree)}/?selection=${id}`, ...total };
    },
  }),
};
