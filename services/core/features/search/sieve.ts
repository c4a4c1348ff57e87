/**
 * RE2 in JavaScript reads a few megabytes a second, and the native engine hundreds, but only the first is safe with any
 * pattern. So a native *sieve* goes first: a short row of character classes that every match must hold. It has no
 * repetition and no alternation, so it cannot backtrack. It is read off RE2's compiled program, and needs no second parser.
 */
import type { RE2JS } from 're2js';

/** re2js declares its program, but not these. `runes` is one character, or the two ends of each range. */
interface Instruction {
  op: number;
  out: number;
  arg: number;
  runes: ArrayLike<number>;
}
const OP = { alt: 1, altMatch: 2, fail: 5, match: 6, rune: 8, oneRune: 9, anyButLineEnd: 11 };
const FOLD_CASE = 1;

const LINE_END = 10;
const MOST_CLASSES = 16;
const MOST_STARTS = 100;

type Range = [number, number];
interface Program {
  inst: Instruction[];
  start: number;
}

const programOf = (pattern: RE2JS): Program => pattern.re2().prog as Program;
const takesCharacter = ({ op }: Instruction): boolean => op >= OP.rune && op <= OP.anyButLineEnd;

function rangesOf({ runes }: Instruction): Range[] {
  const ends = Array.from(runes);
  return ends.flatMap((first, at): Range[] => (at % 2 ? [] : [[first, ends[at + 1] ?? first]]));
}

/** The instructions to which these lead, going on from those that `passes`. */
function reached({ inst }: Program, from: number[], passes: (step: Instruction, at: number) => boolean): Set<number> {
  const seen = new Set(from);
  for (const at of seen) {
    const step = inst[at];
    if (!step || step.op === OP.match || step.op === OP.fail || !passes(step, at)) continue;
    seen.add(step.out);
    if (step.op === OP.alt || step.op === OP.altMatch) seen.add(step.arg);
  }
  return seen;
}

/** What each of the next characters may be, up to where a match could end. */
function classesFrom(program: Program, start: number, spansLines: boolean): Range[][] {
  const classes: Range[][] = [];
  for (let from = [start]; classes.length < MOST_CLASSES;) {
    const steps = [...reached(program, from, (step) => !takesCharacter(step))].flatMap((at) => program.inst[at] ?? []);
    const taking = steps.filter(takesCharacter);
    const ranges = [...new Map(taking.flatMap(rangesOf).map((range) => [range.join(), range])).values()];
    if (ranges.length === 0 || steps.some(({ op }) => op === OP.match)) break;
    // The pattern is shown CR LF as LF, and the sieve is not.
    if (spansLines && ranges.some(([first, last]) => first <= LINE_END && LINE_END <= last)) break;
    classes.push(ranges);
    from = taking.map(({ out }) => out);
  }
  return classes;
}

/** Roughly, the share of prose that a class takes. */
function shareOf(ranges: Range[]): number {
  const among = (low: number, high: number): number =>
    ranges.reduce((count, [first, last]) => count + Math.max(0, Math.min(last, high) - Math.max(first, low) + 1), 0);
  return Math.min(1, among(32, 32) * 0.15 + among(97, 122) * 0.03 + Math.min(60, among(0, Infinity)) * 0.005);
}

/** Whether the pattern names a line end itself, as `a\nb` does and `a\sb` does not. */
export function namesLineEnd(pattern: RE2JS): boolean {
  return programOf(pattern).inst.some(({ op, runes }) => op === OP.oneRune && runes[0] === LINE_END);
}

/** It finds a place within every match, and maybe others. For a pattern that can match nothing at all, that is any place. */
export function sieveOf(pattern: RE2JS): RegExp {
  const program = programOf(pattern);
  const spansLines = namesLineEnd(pattern);
  const isOnEveryWay = (at: number): boolean =>
    !reached(program, [program.start], (_, other) => other !== at)
      .values()
      .some((end) => program.inst[end]?.op === OP.match);
  let best = { classes: [] as Range[][], share: 1 };
  const steps = reached(program, [program.start], () => true);
  for (const start of steps.values().take(MOST_STARTS).filter(isOnEveryWay)) {
    const classes = classesFrom(program, start, spansLines);
    const share = classes.reduce((product, ranges) => product * shareOf(ranges), 1);
    if (share < best.share) best = { classes, share };
  }
  const point = (code: number): string => `\\u{${code.toString(16)}}`;
  const source = best.classes.map((ranges) => `[${ranges.map((range) => range.map(point).join('-')).join('')}]`);
  const foldsCase = program.inst.some(({ op, arg }) => op === OP.rune && arg & FOLD_CASE);
  return new RegExp(source.join(''), foldsCase ? 'giu' : 'gu');
}
