import { invalid, type NasError } from '../base/errors.ts';

/** Byte-pair encoding is quadratic in a run with no spaces, so text is counted a piece at a time. */
const PIECE = /[^]{1,1024}$|[^]{1,1023}\S(?= \S)|[^]{1,1024}/gu;
const PLAIN = { disallowedSpecial: new Set<string>() };

let loaded: typeof import('gpt-tokenizer/encoding/cl100k_base') | undefined;

export function tooSmall(): NasError {
  return invalid('budget_tokens', 'it is too small to hold anything. Raise it.');
}

/** The longest start, or end, of `text` that fits the budget, counted in cl100k_base tokens. */
export async function fitTokens(
  text: string,
  budget: number,
  side: 'start' | 'end' = 'start',
): Promise<{ length: number; tokens: number }> {
  // The vocabulary takes 30 MB, which a box that nobody reads from can do without.
  const tokenizer = (loaded ??= await import('gpt-tokenizer/encoding/cl100k_base'));
  const count = (piece: string): number => tokenizer.countTokens(piece, PLAIN);
  let length = 0;
  let tokens = 0;
  let pieces = 0;
  for (const [piece] of side === 'start' ? text.matchAll(PIECE) : [...text.matchAll(PIECE)].reverse()) {
    const cost = count(piece);
    if (tokens + cost > budget) {
      const characters = [...piece];
      const part = (size: number): string =>
        (side === 'start' ? characters.slice(0, size) : characters.slice(Math.max(0, characters.length - size))).join(
          '',
        );
      let fits = 0;
      for (let step = 512; step >= 1; step /= 2) if (tokens + count(part(fits + step)) <= budget) fits += step;
      return { length: length + part(fits).length, tokens: tokens + count(part(fits)) };
    }
    length += piece.length;
    tokens += cost;
    if (++pieces % 32 === 0) await new Promise(setImmediate);
  }
  return { length, tokens };
}

export async function countTokens(text: string): Promise<number> {
  return (await fitTokens(text, Infinity)).tokens;
}

/** How many of the first items fit the budget as a JSON array, and what that array costs. */
export async function fitItems(items: unknown[], budget: number): Promise<{ count: number; tokens: number }> {
  const texts = items.map((item) => JSON.stringify(item));
  const array = (count: number): string => `[${texts.slice(0, count).join(',')}]`;
  const whole = array(items.length);
  const fit = await fitTokens(whole, budget);
  if (fit.length === whole.length) return { count: items.length, tokens: fit.tokens };
  let length = 1;
  for (let count = texts.findIndex((text) => (length += text.length + 1) > fit.length); count > 0; count--) {
    const tokens = await countTokens(array(count));
    if (tokens <= budget) return { count, tokens };
  }
  return { count: 0, tokens: 0 };
}
