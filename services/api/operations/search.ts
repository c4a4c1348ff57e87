import { z } from 'zod';
import { causeOf, invalid } from '../../core/base/errors.ts';
import { DEFAULTS, LIMITS, MINUTE } from '../../core/base/limits.ts';
import { keyOf } from '../../core/base/paths.ts';
import type { Commit } from '../../core/catalog/catalog.ts';
import type { Entry } from '../../core/catalog/entry.ts';
import { embed, TRIAL } from '../../core/features/search/vectors.ts';
import type { Findings, Found } from '../../core/features/search/search.ts';
import { MOST_UNSEARCHED } from '../../core/features/search/unsearched.ts';
import { isOwner } from '../../core/trust/leases.ts';
import type { Reader } from '../../core/view/reader.ts';
import { each } from '../../storage/slices.ts';
import type { Call } from '../call.ts';
import * as field from '../fields.ts';
import { operation } from '../operation.ts';
import { findingOperations } from './finding.ts';
import { budgeted, fitting, query, ranked, rankedReply } from './ranked.ts';

const { count } = field;

/** How far a search can be paged. All that comes before a page is found again for it. */
const MOST_RESULTS = 100_000;
const DEFAULT_HITS = 20;
/** For the examples of unsearched files, or the folders, beside the hits. */
const ASIDE_TOKENS = 400;
const PROBLEM_CHARACTERS = 200;

const troubles = z.array(z.object({ path: z.string(), problem: z.string() }));
const hit = z.object({
  path: z.string(),
  snippet: z.string(),
  pointer: z.string().optional().describe('Missing for a name that may only be listed'),
  partial: z.boolean().optional().describe('It has only some of the words'),
  recognised: z.boolean().optional().describe('Its text was recognised in a scan or a picture, and may be wrong'),
});
const asides = {
  partial: z.boolean().optional().describe('Some of these have only some of the words'),
  folders: z.array(z.string()).optional().describe('By name: the first folders that match'),
  unsearched: z
    .object({
      count: count.describe(`Up to ${MOST_UNSEARCHED}`),
      waiting: count.describe('Those of them whose text is yet to be recognised'),
      examples: troubles,
    })
    .optional()
    .describe('The files in reach whose words could not all be searched'),
};

async function hitsOf(reader: Reader, page: Found[], past: Commit | undefined): Promise<z.input<typeof hit>[]> {
  const hits = [];
  const snippets = await Promise.all(page.map(async (found) => ({ ...found, ...(await found.snippet()) })));
  let cited: { entry: Entry; commit: Commit } | undefined;
  for (const { entry, text, lines, partial, recognised } of snippets) {
    const mayCite = entry.type === 'file' && reader.lease.scope.allows('read', entry.key);
    if (mayCite && cited?.entry.key !== entry.key) cited = { entry, commit: past ?? (await reader.commitOf(entry)) };
    hits.push({
      path: entry.path,
      snippet: text,
      pointer: mayCite && cited ? reader.pointer(entry, cited.commit, lines) : undefined,
      partial: partial || undefined,
      recognised: recognised || undefined,
    });
  }
  return hits;
}

/** What goes beside the results, with its notices. */
async function asidesOf(
  call: Call,
  { folders, unsearched, found }: Findings,
  shown: Found[],
): Promise<z.input<z.ZodObject<typeof asides>>> {
  const few = async <Item>(items: Item[]): Promise<Item[]> =>
    items.slice(0, (await fitting(items, ASIDE_TOKENS)).count);
  const partial = shown.some((one) => one.partial) || undefined;
  if (partial) call.notices.push('What is marked partial has only some of the words, and may not be the answer.');
  if (unsearched && found.every((one) => one.partial)) {
    const { count, waiting } = unsearched;
    const files = count === 1 ? '1 file' : `${count === MOST_UNSEARCHED ? 'At least ' : ''}${count} files`;
    const advice = waiting ? ' Search again later for those that wait, or read them.' : '';
    call.notices.push(`${files} could not be searched: see unsearched.${advice}`);
  }
  const examples = (unsearched?.examples ?? []).map(({ entry, problem }) => ({
    path: entry.path,
    problem: problem.slice(0, PROBLEM_CHARACTERS).toWellFormed(),
  }));
  return {
    partial,
    folders: folders.length ? await few(folders.map(({ path }) => path)) : undefined,
    unsearched: unsearched && { ...unsearched, examples: await few(examples) },
  };
}

const status = {
  files: count,
  merges_waiting: count.describe('0 once everything in main is searchable, scans included'),
  scans_waiting: count.describe('Scans, photos and videos that are yet to be looked at'),
  unreadable: troubles.describe('The first hundred'),
  embeddings: z
    .object({
      url: z.string(),
      model: z.string(),
      texts_waiting: count,
      failure: z.string().optional(),
      set_aside: troubles.describe('The first hundred files with a passage that it refuses'),
    })
    .optional(),
};

async function statusOf({ box: { indexer, vectors }, lease }: Call): Promise<z.input<z.ZodObject<typeof status>>> {
  const endpoint = vectors.endpoint();
  const { refused: set_aside, ...summary } = indexer.summary(lease.tree);
  return {
    ...summary,
    merges_waiting: indexer.waiting(lease.tree) || Number(indexer.hasBacklog),
    scans_waiting: indexer.index.countChores(),
    embeddings: endpoint && { url: endpoint.url, model: endpoint.model, set_aside, ...(await vectors.status()) },
  };
}

export const searchOperations = {
  'files/search': operation({
    summary: 'Find files by words, exact text, a regular expression or a part of their names',
    input: {
      query: query.min(1),
      match: z.enum(['words', 'exact', 'regex', 'name']).default('words'),
      path: field.path.prefault('/'),
      glob: z.string().min(1).max(LIMITS.queryCharacters).optional().describe('Such as **/*.md'),
      paths_only: z.boolean().default(false),
      include_quarantine: z.boolean().default(false),
      ...ranked,
      limit: ranked.limit.unwrap().optional(),
      branch: field.branch,
      commit: field.id.optional().describe('For the operator: as of this commit of main'),
    },
    output: {
      hits: z.array(hit).optional(),
      paths: z.array(z.string()).optional().describe('With paths_only, in place of hits'),
      count: count.optional().describe('With paths_only: the files that match, on all pages'),
      mode: z.enum(['text', 'hybrid']),
      ...asides,
      ...rankedReply,
    },
    async run(call, input) {
      const { match, glob, paths_only: counting, limit = counting ? DEFAULTS.pageEntries : DEFAULT_HITS } = input;
      if (!input.query.trim() && (match === 'words' || match === 'name'))
        throw invalid('query', 'it is empty.', { problem: 'required' });
      const reader = await call.reader(input.branch);
      const start = field.decodeCursor(input.cursor, count) ?? 0;
      if (start >= MOST_RESULTS)
        throw invalid('cursor', `a search gives ${MOST_RESULTS} results. Narrow path or glob.`, {
          problem: 'too_many_results',
          limit: MOST_RESULTS,
        });
      // Searching where nothing is gives the error that listing there would.
      reader.list(input.path, undefined, input.commit).next();
      if (input.commit && !isOwner(call.lease)) throw invalid('commit', 'a lease searches its branch, or main.');
      const past = input.commit === undefined ? undefined : call.box.mainline.commit(call.lease.tree, input.commit);
      const state = past ? call.box.catalog.stateAt(past) : undefined;
      const lookUp = state ? state.get.bind(state) : reader.lookUp();
      const findings = await call.box.search.find(reader, {
        text: input.query,
        match,
        under: keyOf(input.path),
        glob,
        quarantine: input.include_quarantine,
        most: start + limit + 1,
        counting,
        lookUp,
        past,
      });
      const { found, mode } = findings;
      call.notices.push(...findings.notices);
      if (found.length === 0 && glob && !/\/|\*\*/.test(glob))
        call.notices.push('That glob matches only directly in path. Start it with **/ for the folders beneath.');

      const page = found.slice(start, start + limit);
      const hits = counting ? undefined : await hitsOf(reader, page, past);
      const paths = page.map(({ entry }) => entry.path);
      const paging = { start, more: found.length > start + limit, budget: input.budget_tokens };
      const { kept, ...rest } = await budgeted<unknown>(call, hits ?? paths, paging);
      const shown = page.slice(0, kept.length);

      const read = new Map<string, { entry: Entry; bytes: number }>();
      for (const [at, { entry }] of shown.entries()) {
        const bytes = Buffer.byteLength(hits?.[at]?.snippet ?? '');
        if (bytes || counting || match !== 'words')
          read.set(entry.key, { entry, bytes: bytes + (read.get(entry.key)?.bytes ?? 0) });
      }
      // The count tells of files beyond the page too.
      await each(findings.fromOutside, (key) => {
        const entry = lookUp(key);
        if (entry && !read.has(key)) read.set(key, { entry, bytes: 0 });
      });
      call.box.trust.reconfirm(call.lease);
      if (match !== 'name' && !isOwner(call.lease))
        await call.box.ledger.inSlices(read.values(), ({ entry, bytes }) => reader.account(entry, bytes, true));

      const results = hits
        ? { hits: hits.slice(0, kept.length) }
        : { paths: paths.slice(0, kept.length), count: findings.count };
      return { ...results, mode, ...(await asidesOf(call, findings, shown)), ...rest };
    },
  }),

  ...findingOperations,

  'operator/search/status': operation({
    summary: 'Show how far the index has come, and which files it could not read',
    input: {},
    output: status,
    run: statusOf,
  }),

  'operator/search/rebuild': operation({
    summary: 'Throw the index away, and make it again in the background',
    writes: true,
    input: {},
    output: status,
    run: (call) => call.box.indexer.rebuild().then(() => statusOf(call)),
  }),

  'operator/search/embeddings': operation({
    summary: 'Search by meaning too, by sending all indexed text to an OpenAI-compatible endpoint',
    writes: true,
    input: {
      endpoint: z
        .url({ protocol: /^https?$/ })
        .optional()
        .describe('Such as http://localhost:11434/v1'),
      model: field.id.optional(),
      api_key: z.string().trim().max(4000).optional(),
      off: z.boolean().optional().describe('Go back to text only'),
      password: field.password.optional(),
    },
    output: status,
    async run(call, { endpoint: url, model, api_key, off, password }) {
      const endpoint = url && model ? { url, model, api_key } : undefined;
      if (!endpoint === !off)
        throw invalid('endpoint', 'give either it and a model, or "off".', { problem: 'required' });
      if (endpoint) {
        await call.confirmPerson(password);
        await embed(endpoint, TRIAL, AbortSignal.timeout(MINUTE)).catch((error: unknown) => {
          throw invalid(
            'endpoint',
            `the endpoint failed a trial (${causeOf(error)}). Check the address, model and key.`,
            { problem: 'address_unanswered', output: causeOf(error) },
          );
        });
      }
      await call.box.vectors.setEndpoint(endpoint);
      return statusOf(call);
    },
  }),
};
