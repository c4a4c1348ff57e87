import { RE2JS } from 're2js';
import { invalid } from './errors.ts';
import { LIMITS } from './limits.ts';

/** A regular expression that runs in linear time. ^ and $ stand at each line's ends, and `(?i)` makes it blind to case. */
export function compilePattern(source: string, field: string, flags = 0): RE2JS {
  if (source.length > LIMITS.patternCharacters)
    throw invalid(field, `a pattern has at most ${LIMITS.patternCharacters} characters.`, { problem: 'bad_pattern' });
  try {
    return RE2JS.compile(RE2JS.translateRegExp(source), RE2JS.MULTILINE | flags);
  } catch (error) {
    const advice = /\(\?<?[=!]|\\[1-9k]/.test(source) ? ' RE2 has no lookaround and no back-references.' : '';
    throw invalid(field, `${(error as Error).message.slice(0, 200)}.${advice}`, { problem: 'bad_pattern' });
  }
}
