import picomatch from 'picomatch';
import { RE2JS } from 're2js';
import { invalid } from './errors.ts';

/** What picomatch looks ahead for, to rule out ".", ".." and empty names, none of which is in a tree. */
const GUARDS = /\(\?!(?:\(\?:\^\|\\\/\))?\\\.\{1,2\}\(\?:\\\/\|\$\)\)|\(\?=\.\)/g;
/** Brackets that hold no choice are part of a name, as in "scan (1).pdf". */
const PLAIN_BRACKETS = /(?<![?*+@!\\])\(([^()|]*)\)/g;
const MOST_IN_RANGE = 1000;
const LONGEST_SOURCE = 30_000;
/** For JavaScript's engine, whose time grows with the product of the choices. */
const MOST = { groups: 3, choices: 20 };

function expandRange(first: string, last: string): string {
  if (!/^\d+$/.test(first + last)) return `[${first}-${last}]`;
  const length = Number(last) - Number(first) + 1;
  if (length < 1 || length > MOST_IN_RANGE) throw new Error(`a range counts up, by at most ${MOST_IN_RANGE}`);
  return `(?:${Array.from({ length }, (_, step) => String(Number(first) + step).padStart(first.length, '0')).join('|')})`;
}

/** JavaScript's own engine takes minutes over a few stars, so it gets only what RE2 cannot express, and only if that is short. */
function compile(glob: string): (path: string) => boolean {
  const options = { dot: true, nocase: true, posix: true, windows: false, expandRange };
  const source = picomatch.makeRe(glob.replace(PLAIN_BRACKETS, '\\($1\\)'), options).source.replace(GUARDS, '');
  if (source.length > LONGEST_SOURCE) throw new Error('its ranges are too many');
  if (!/\(\?<?[!=]/.test(source)) {
    const pattern = RE2JS.compile(source, RE2JS.CASE_INSENSITIVE | RE2JS.DOTALL);
    return (path) => pattern.testExact(path);
  }
  const count = (text: string, mark: RegExp): number => text.split(mark).length - 1;
  const hasManyChoices = count(source, /\|/) > MOST.choices || count(glob, /[{(]/) > MOST.groups;
  if (hasManyChoices || count(glob, /\*+|\++|!\(/) > 3 || /[*+]\(|\)[*+?{]|\][*+{]/.test(glob))
    throw new Error('beside "!(…)" it may have two other wildcards. Or start it with "!"');
  const pattern = new RegExp(source, 'is');
  return (path) => pattern.test(path);
}

/**
 * Tells whether a path, given from a folder and with no leading slash, matches. It is blind to case. A name that starts with a
 * dot is matched only by a glob that has such a name.
 */
export function matcherOf(given: string): (relative: string) => boolean {
  const isNegated = /^!(?!\()/.test(given.trim());
  const glob = given.trim().slice(Number(isNegated)).normalize().replace(/^\.\//, '');
  if (glob.startsWith('/'))
    throw invalid('glob', 'it is relative to the folder, so write it as in **/*.jpg.', { problem: 'bad_pattern' });
  const namesDots = /(^|[/{,(|])\./.test(glob.replace(/(?<=[^/{,(|])[{(][^/})]*/g, ''));
  try {
    const matches = compile(glob);
    return (relative) =>
      (namesDots || !/(^|\/)\./.test(relative)) && (relative === glob || matches(relative.normalize())) !== isNegated;
  } catch (error) {
    throw invalid('glob', `${(error as Error).message}.`, { problem: 'bad_pattern' });
  }
}

/** How many folders deep a glob can match, where 1 is the folder's own entries. */
export function depthOf(glob: string): number {
  return glob.includes('**') || /^\s*!(?!\()/.test(glob) ? Infinity : glob.split('/').length;
}
