import { countTokens, fitTokens } from './tokens.ts';

/** What some content may cost, or does: in tokens, and in tokens and characters once it is escaped as JSON. */
export interface Budget {
  tokens: number;
  jsonTokens: number;
  jsonCharacters: number;
}

export type Side = 'start' | 'end';

/** With a limit on characters, all of a reply but its content may take this many tokens beyond those asked for. */
const ENVELOPE_TOKENS = 1000;

/** A limit on characters is one on the reply as JSON text, and so brings one on that text's tokens. */
export function budgetOf(tokens = Infinity, characters?: number): Budget {
  const jsonTokens = characters === undefined ? Infinity : tokens + ENVELOPE_TOKENS;
  return { tokens, jsonTokens, jsonCharacters: characters ?? Infinity };
}

export function combine(a: Budget, b: Budget, each: (a: number, b: number) => number): Budget {
  return {
    tokens: each(a.tokens, b.tokens),
    jsonTokens: each(a.jsonTokens, b.jsonTokens),
    jsonCharacters: each(a.jsonCharacters, b.jsonCharacters),
  };
}

export const less = (a: Budget, b: Budget): Budget => combine(a, b, (have, cost) => have - cost);

/** What a part of a reply takes of a budget. `tokens` are those of its content. */
export async function costOf(part: unknown, tokens: number, budget: Budget): Promise<Budget> {
  const json = JSON.stringify(part);
  const jsonTokens = budget.jsonTokens === Infinity ? 0 : await countTokens(json);
  return { tokens, jsonTokens, jsonCharacters: json.length + 1 };
}

const escaped = (text: string): string => JSON.stringify(text).slice(1, -1);

function partOf(text: string, length: number, side: Side): string {
  if (length >= text.length) return text;
  return side === 'start'
    ? text.slice(0, length).replace(/[\ud800-\udbff]$/, '')
    : text.slice(text.length - length).replace(/^[\udc00-\udfff]/, '');
}

/** The longest start, or end, that is no longer than `most` once it is escaped. */
function withinEscaped(text: string, most: number, side: Side): string {
  if (text.length * 6 <= most || (text.length <= most && escaped(text).length <= most)) return text;
  let length = 0;
  for (let step = 2 ** 21; step >= 1; step /= 2)
    if (length + step <= most && escaped(partOf(text, length + step, side)).length <= most) length += step;
  return partOf(text, length, side);
}

/** How much of the start, or end, of `text` fits. `tokens` is exact when all of it does. */
export async function fit(
  text: string,
  budget: Budget,
  side: Side = 'start',
): Promise<{ length: number; tokens: number }> {
  const short = withinEscaped(text, budget.jsonCharacters, side);
  const { length, tokens } = await fitTokens(short, budget.tokens, side);
  if (budget.jsonTokens === Infinity) return { length, tokens };
  const part = partOf(short, length, side);
  const room = await fitTokens(escaped(part), Math.max(0, budget.jsonTokens), side);
  return { length: withinEscaped(part, room.length, side).length, tokens };
}
