import { compilePattern } from '../base/patterns.ts';
import { LIMITS } from '../base/limits.ts';

export interface Replaced {
  text: string;
  count: number;
}

let compiled: { source: string; pattern: ReturnType<typeof compilePattern> } | undefined;

/**
 * Replaces every match. `$1`, `$<name>` and `$&` stand for what was matched. It runs in a `Sandbox`, since each search is linear
 * but their sum need not be.
 */
export function replaceMatches(text: string, source: string, replacement: string): Replaced {
  if (compiled?.source !== source) compiled = { source, pattern: compilePattern(source, 'old_text') };
  // RE2 would take the CR of a line's end for part of the line.
  const isCrlf = text.includes('\r\n') && !/(?<!\r)\n/.test(text) && !source.includes('\\r');
  const subject = isCrlf ? text.replaceAll('\r\n', '\n') : text;
  const { pattern } = compiled;
  const matcher = pattern.matcher(subject);
  const expand = (reference: string, group: string | undefined, name: string | undefined): string => {
    if (reference === '$$') return '$';
    const isKnown = name ? Object.hasOwn(pattern.namedGroups(), name) : Number(group ?? 0) <= matcher.groupCount();
    return isKnown ? (matcher.group(name ?? Number(group ?? 0)) ?? '') : reference;
  };
  let [result, at, count] = ['', 0, 0];
  while (matcher.find()) {
    result += subject.slice(at, matcher.start()) + replacement.replace(/\$(?:[$&]|(\d\d?)|<(\w+)>)/g, expand);
    [at, count] = [matcher.end(), count + 1];
    if (result.length > LIMITS.textBytes) throw new Error(`it would grow past ${LIMITS.textBytes} bytes`);
  }
  result += subject.slice(at);
  return { text: isCrlf ? result.replace(/\r?\n/g, '\r\n') : result, count };
}
