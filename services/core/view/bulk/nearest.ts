/** Tells why a text was not found: where the nearest one is, and how it differs. */
import { diffChars } from 'diff';
import { lineFinder } from '../../base/text.ts';

/** So much of the wanted text is compared. */
const PROBE = 400;
const GRAM = 3;
const SLACK = 64;
const SHOWN = { differences: 3, characters: 300 };

const NAMES: Record<string, string> = {
  ' ': 'space',
  '\t': 'tab',
  '\n': 'line end',
  '\r': 'carriage return',
  '\u00a0': 'no-break space',
  '\u00ad': 'soft hyphen',
  '\u200b': 'zero-width space',
  '\u202f': 'narrow no-break space',
  '\ufeff': 'byte order mark',
};

function gramAt(text: string, at: number): number {
  let hash = 0;
  for (let step = 0; step < GRAM; step++) hash = hash * 31 + (text.charCodeAt(at + step) | 0x20);
  return hash & 0xffff;
}

/** Where the probe would start if most of its runs of three characters were in place. One pass over the text. */
function likeliestStart(text: string, probe: string): number {
  const places = new Int16Array(0x10000).fill(-1);
  for (let at = probe.length - GRAM; at >= 0; at--) places[gramAt(probe, at)] = at;
  const votes = new Uint16Array(((text.length + PROBE) >> 3) + 2);
  for (let at = 0; at + GRAM <= text.length; at++) {
    const place = places[gramAt(text, at)] ?? -1;
    const bucket = (at - place + PROBE) >> 3;
    if (place >= 0) votes[bucket] = (votes[bucket] ?? 0) + 1;
  }
  let [best, most] = [0, 0];
  for (let bucket = 0; bucket + 1 < votes.length; bucket++) {
    const sum = (votes[bucket] ?? 0) + (votes[bucket + 1] ?? 0);
    if (sum > most) [best, most] = [bucket, sum];
  }
  return Math.max(0, (best << 3) - PROBE);
}

/** The stretch of `text` that is fewest edits from the probe. */
function closest(text: string, probe: string): { start: number; end: number; edits: number } {
  const cost = (a: string | undefined, b: string | undefined): number =>
    a === b ? 0 : a?.toLowerCase() === b?.toLowerCase() ? 0.2 : 1;
  let row = Array.from({ length: text.length + 1 }, (_, at) => ({ start: at, end: at, edits: 0 }));
  for (let at = 0; at < probe.length; at++) {
    const next = [{ start: 0, end: 0, edits: at + 1 }];
    for (let end = 1; end <= text.length; end++) {
      const ways = [
        [row[end - 1], cost(probe[at], text[end - 1])],
        [row[end], 1],
        [next[end - 1], 1],
      ] as const;
      const costs = ways.map(([from, step]) => (from?.edits ?? Infinity) + step);
      const edits = Math.min(...costs);
      next.push({ start: ways[costs.indexOf(edits)]?.[0]?.start ?? 0, end, edits });
    }
    row = next;
  }
  return row.reduce((best, each) => (each.edits <= best.edits ? each : best));
}

function named(text: string): string {
  if (text === '') return 'nothing';
  const [first = '', ...rest] = text;
  const code = (character: string): string =>
    `U+${(character.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, '0')}`;
  const name = rest.every((other) => other === first) ? NAMES[first] : undefined;
  if (name)
    return `${rest.length ? `${rest.length + 1} ${name}s` : `a ${name}`}${first > '~' ? ` (${code(first)})` : ''}`;
  const odd = [...new Set(text.match(/[^\x20-\x7e\n]/gu))].slice(0, 3).map(code);
  return JSON.stringify(text.slice(0, 40).toWellFormed()) + (odd.length ? ` (${odd.join(', ')})` : '');
}

/** Undefined if nothing is near. */
export function nearest(text: string, wanted: string): { message: string; line: number; text: string } | undefined {
  // Of a long text, the first stretch that is missing.
  let skipped = 0;
  while (skipped + PROBE < wanted.length && skipped < 50 * PROBE && text.includes(wanted.slice(0, skipped + PROBE)))
    skipped += PROBE / 2;
  const probe = wanted.slice(skipped, skipped + PROBE);
  const from = Math.max(0, likeliestStart(text, probe) - SLACK);
  const around = text.slice(from, from + Math.ceil(1.5 * probe.length) + 2 * SLACK);
  const { start, end, edits } = closest(around, probe);
  if (edits === 0 || edits > probe.length / 2) return undefined;

  const found = around.slice(start, end).toWellFormed();
  const differences: { yours: string; its: string }[] = [];
  let isOpen = false;
  for (const { added, removed, value } of diffChars(probe, found)) {
    if ((added || removed) && !isOpen) differences.push({ yours: '', its: '' });
    const last = differences.at(-1);
    isOpen = added || removed;
    if (last && isOpen) last[added ? 'its' : 'yours'] += value;
  }
  const told = differences
    .slice(0, SHOWN.differences)
    .map(({ yours, its }) => `${named(its)} where yours has ${named(yours)}`);
  const more = differences.length > told.length ? `, and ${differences.length - told.length} more differences` : '';
  const line = lineFinder(text)(from + start);
  const quoted = JSON.stringify(found.slice(0, SHOWN.characters).toWellFormed());
  return {
    line,
    text: found,
    message: `The nearest text is on line ${line}: ${quoted}. It has ${told.join('; ')}${more}.`,
  };
}
