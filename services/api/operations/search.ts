import { z } from 'zod';
import { causeOf, invalid } from '../../core/base/errors.ts';
import { LIMITS, MINUTE } from '../../core/base/limits.ts';
import { keyOf } from '../../core/base/paths.ts';
import { embed } from '../../core/features/search/vectors.ts';
import { isOwner } from '../../core/trust/leases.ts';
import { fitItems } from '../../core/view/tokens.ts';
import type { Call } from '../call.ts';
import * as field from '../fields.ts';
import { operation } from '../operation.ts';

const { count } = field;

export const query = z.string().max(LIMITS.queryCharacters).describe('Plain words');
export const ranked = {
  budget_tokens: field.budgetTokens,
  cursor: field.paging.cursor,
  limit: z.number().int().min(1).max(LIMITS.pageEntries).default(20),
};
export const rankedReply = { tokens: count, truncated: z.boolean(), ...field.nextCursor };

/** The first of `items` that fit the budget. `items` begin at `start`, and `more` says that others follow them. */
export async function budgeted<Item>(
  call: Call,
  items: Item[],
  page: { start: number; more: boolean; budget?: number },
): Promise<{ kept: Item[]; tokens: number; truncated: boolean; next_cursor?: string }> {
  const fit = await fitItems(items, page.budget ?? Infinity);
  const truncated = page.more || fit.count < items.length;
  if (truncated && fit.count === 0) call.notices.push('The budget is too small for the next result. Raise it.');
  const next_cursor = truncated && fit.count > 0 ? field.encodeCursor(page.start + fit.count) : undefined;
  return { kept: items.slice(0, fit.count), tokens: fit.tokens, truncated, next_cursor };
}

const status = {
  files: count,
  merges_waiting: count.describe('0 once everything in main is searchable, scans included'),
  scans_waiting: count.describe('Scans, photos and videos that are yet to be looked at'),
  unreadable: z.array(z.object({ path: z.string(), problem: z.string() })).describe('The first hundred'),
  embeddings: z
    .object({ url: z.string(), model: z.string(), texts_waiting: count, failure: z.string().optional() })
    .optional(),
};

async function statusOf({ box: { indexer, vectors }, lease }: Call): Promise<z.input<z.ZodObject<typeof status>>> {
  const endpoint = vectors.endpoint();
  return {
    ...indexer.summary(lease.tree),
    merges_waiting: indexer.waiting(lease.tree) || Number(indexer.hasBacklog),
    scans_waiting: indexer.index.countChores(),
    embeddings: endpoint && { url: endpoint.url, model: endpoint.model, ...(await vectors.status()) },
  };
}

export const searchOperations = {
  'files/search': operation({
    summary: 'Find files by the words in their names and contents',
    input: {
      query: query.refine((text) => text.trim(), 'it is empty'),
      path: field.path.prefault('/'),
      include_quarantine: z.boolean().default(false),
      ...ranked,
      branch: field.branch,
      commit: field.id.optional().describe('For the operator: as of this commit of main'),
    },
    output: {
      hits: z.array(z.object({ path: z.string(), snippet: z.string(), pointer: z.string() })),
      mode: z.enum(['text', 'hybrid']),
      ...rankedReply,
    },
    async run(call, input) {
      const reader = await call.reader(input.branch);
      const start = field.decodeCursor(input.cursor, count) ?? 0;
      // Searching where nothing is gives the error that listing there would.
      reader.list(input.path, undefined, input.commit).next();
      if (input.commit && !isOwner(call.lease)) throw invalid('commit', 'a lease searches its branch, or main.');
      const past = input.commit === undefined ? undefined : call.box.mainline.commit(call.lease.tree, input.commit);
      const state = past ? call.box.catalog.stateAt(past) : undefined;
      const { found, mode, notices } = await call.box.search.find(reader, {
        text: input.query,
        under: keyOf(input.path),
        quarantine: input.include_quarantine,
        most: start + input.limit + 1,
        lookUp: state ? (key) => state.get(key) : reader.lookUp(),
        past,
      });
      call.notices.push(...notices);
      const page = found.slice(start, start + input.limit);
      const hits = [];
      const snippets = await Promise.all(page.map(async ({ entry, snippet }) => ({ entry, ...(await snippet()) })));
      for (const { entry, text, lines } of snippets) {
        hits.push({
          path: entry.path,
          snippet: text,
          pointer: reader.pointer(entry, past ?? (await reader.commitOf(entry)), lines),
        });
      }
      const more = found.length > start + input.limit;
      const { kept, ...rest } = await budgeted(call, hits, { start, more, budget: input.budget_tokens });
      call.box.trust.reconfirm(call.lease);
      call.box.ledger.lazily(() => {
        for (const [at, { entry }] of page.entries()) {
          const snippet = kept[at]?.snippet;
          if (snippet) reader.account(entry, Buffer.byteLength(snippet), true);
        }
      });
      return { hits: kept, mode, ...rest };
    },
  }),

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
      if (!endpoint === !off) throw invalid('endpoint', 'give either it and a model, or "off".');
      if (endpoint) {
        await call.confirmPerson(password);
        await embed(endpoint, ['Agent NAS'], AbortSignal.timeout(MINUTE)).catch((error: unknown) => {
          throw invalid(
            'endpoint',
            `the endpoint failed a trial (${causeOf(error)}). Check the address, model and key.`,
          );
        });
      }
      await call.box.vectors.setEndpoint(endpoint);
      return statusOf(call);
    },
  }),
};
