/** Byte-pair encoding is quadratic in a run with no spaces, so text is counted a piece at a time. */
const PIECE = /[^]{1,1024}$|[^]{1,1023}\S(?= \S)|[^]{1,1024}/gu;
const PLAIN = { disallowedSpecial: new Set<string>() };

/** The longest start of `text` that fits the budget, counted in cl100k_base tokens. */
export async function fitTokens(text: string, budget: number): Promise<{ length: number; tokens: number }> {
  // The vocabulary takes 30 MB, which a box that nobody reads from can do without.
  const tokenizer = await import('gpt-tokenizer/encoding/cl100k_base');
  const count = (piece: string): number => tokenizer.countTokens(piece, PLAIN);
  let length = 0;
  let tokens = 0;
  let pieces = 0;
  for (const [piece] of text.matchAll(PIECE)) {
    const cost = count(piece);
    if (tokens + cost > budget) {
      const characters = [...piece];
      let fits = 0;
      for (let step = 512; step >= 1; step /= 2) {
        if (tokens + count(characters.slice(0, fits + step).join('')) <= budget) fits += step;
      }
      const start = characters.slice(0, fits).join('');
      return { length: length + start.length, tokens: tokens + count(start) };
    }
    length += piece.length;
    tokens += cost;
    if (++pieces % 32 === 0) await new Promise(setImmediate);
  }
  return { length, tokens };
}
