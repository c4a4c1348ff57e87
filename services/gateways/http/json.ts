import { invalid, NasError } from '../../core/base/errors.ts';
import { LIMITS } from '../../core/base/limits.ts';

function endOfString(text: string, start: number): number {
  for (let at = text.indexOf('"', start + 1); at >= 0; at = text.indexOf('"', at + 1)) {
    let backslashes = 0;
    while (text[at - backslashes - 1] === '\\') backslashes++;
    if (backslashes % 2 === 0) return at;
  }
  return text.length;
}

/** Three bytes of `{},` take 60 once parsed, and a thousand once refused. And whatever walks a value recurses. */
function requireModest(text: string, mostValues: number): void {
  const marks = /["[\]{},]/g;
  let [values, depth] = [0, 0];
  while (marks.test(text)) {
    const mark = text[marks.lastIndex - 1];
    if (mark === '"') marks.lastIndex = endOfString(text, marks.lastIndex - 1) + 1;
    else if (mark === ']' || mark === '}') depth--;
    else if (++values > mostValues)
      throw new NasError('too_large', `A request holds at most ${mostValues} values. Send several.`);
    else if (mark !== ',' && ++depth > LIMITS.bodyDepth)
      throw new NasError('too_large', `A request's JSON is nested at most ${LIMITS.bodyDepth} deep.`);
  }
}

/** A request's JSON. An empty one stands for `{}`. */
export function parseBody(bytes: Uint8Array, mostValues: number = LIMITS.bodyValues): unknown {
  try {
    const text = new TextDecoder('utf-8', { fatal: true }).decode(bytes).trim();
    requireModest(text, mostValues);
    return JSON.parse(text || '{}');
  } catch (error) {
    if (error instanceof NasError) throw error;
    throw invalid('body', `it is not valid JSON in UTF-8 (${(error as Error).message}).`);
  }
}
