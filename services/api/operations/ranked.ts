/** What search and recall share: a query, and a page of results under a budget. */
import { z } from 'zod';
import { LIMITS } from '../../core/base/limits.ts';
import { fitItems } from '../../core/view/tokens.ts';
import type { Call } from '../call.ts';
import * as field from '../fields.ts';

/** One token can be a hundred spaces or dashes, and some clients cut a reply by its characters. */
const CHARACTERS_A_TOKEN = 7;

export const query = z.string().max(LIMITS.queryCharacters);
export const ranked = {
  budget_tokens: field.budgetTokens,
  cursor: field.paging.cursor,
  limit: z.number().int().min(1).max(LIMITS.pageEntries).default(20),
};
export const rankedReply = { tokens: field.count, truncated: z.boolean(), ...field.nextCursor };

/** How many of the first items fit the budget, in tokens and in characters, and what they cost. */
export function fitting(items: unknown[], budget: number): Promise<{ count: number; tokens: number }> {
  let room = budget * CHARACTERS_A_TOKEN;
  const over = items.findIndex((item) => (room -= JSON.stringify(item).length + 1) < 0);
  return fitItems(over < 0 ? items : items.slice(0, over), budget);
}

/** The first of `items` that fit the budget. `items` begin at `start`, and `more` says that others follow them. */
export async function budgeted<Item>(
  call: Call,
  items: Item[],
  page: { start: number; more: boolean; budget?: number },
): Promise<{ kept: Item[]; tokens: number; truncated: boolean; next_cursor?: string }> {
  const fit = await fitting(items, page.budget ?? Infinity);
  const truncated = page.more || fit.count < items.length;
  if (truncated && fit.count === 0) call.notices.push('The budget is too small for the next result. Raise it.');
  const next_cursor = truncated && fit.count > 0 ? field.encodeCursor(page.start + fit.count) : undefined;
  return { kept: items.slice(0, fit.count), tokens: fit.tokens, truncated, next_cursor };
}
