/**
 * RE2 in JavaScript reads a few megabytes a second, and the native engine hundreds, but only the first is safe with any
 * pattern. So a native *sieve* goes first: a small tree of character classes, one branch of which every match must hold. It
 * has no repetition, so at each place it takes no more steps than it has classes. It is read off RE2's compiled program,
 * and needs no second parser.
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
const MOST_CLASSES = 128;
const MOST_DEPTH = 32;
const MOST_RANGES = 16;
const MOST_STARTS = 100;

type Range = [number, number];
interface Program {
  inst: Instruction[];
  start: number;
}

/** `share` is roughly that of the places in prose at which it catches. */
interface Tree {
  source: string;
  share: number;
  classes: number;
}
const ANYWHERE: Tree = { source: '', share: 1, classes: 0 };

const programOf = (pattern: RE2JS): Program => pattern.re2().prog as Program;
const takesCharacter = ({ op }: Instruction): boolean => op >= OP.rune && op <= OP.anyButLineEnd;

/** A class as large as all letters takes in whatever is not ASCII, which is quicker to test. */
function rangesOf({ runes }: Instruction): Range[] {
  const ends = Array.from(runes);
  const ranges = ends.flatMap((first, at): Range[] => (at % 2 ? [] : [[first, ends[at + 1] ?? first]]));
  return ranges.length > MOST_RANGES ? [...ranges.filter(([first]) => first < 0x80), [0x80, 0x10ffff]] : ranges;
}

function classOf(ranges: Range[]): Tree {
  const among = (low: number, high: number): number =>
    ranges.reduce((count, [first, last]) => count + Math.max(0, Math.min(last, high) - Math.max(first, low) + 1), 0);
  const point = (code: number): string => `\\u{${code.toString(16)}}`;
  return {
    source: `[${ranges.map((range) => range.map(point).join('-')).join('')}]`,
    share: among(32, 32) * 0.15 + among(97, 122) * 0.025 + Math.min(40, among(0, Infinity)) * 0.005,
    classes: 1,
  };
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

/** Gives the tree of what may follow an instruction, to a depth or to where a match could end. Undefined if it is too large. */
function planter(program: Program, spansLines: boolean): (at: number, depth: number) => Tree | undefined {
  const forks = new Map<number, { first: Tree; out: number }[]>();
  const forkAt = (at: number): { first: Tree; out: number }[] => {
    const steps = [...reached(program, [at], (step) => !takesCharacter(step))].flatMap((to) => program.inst[to] ?? []);
    const ways = steps.filter(takesCharacter).map((step) => ({ ranges: rangesOf(step), out: step.out }));
    // The pattern is shown CR LF as LF, and the sieve is not.
    const mayEndLine = ways.some(({ ranges }) => ranges.some(([first, last]) => first <= LINE_END && LINE_END <= last));
    if (steps.some(({ op }) => op === OP.match) || (spansLines && mayEndLine)) return [];
    return ways.map(({ ranges, out }) => ({ first: classOf(ranges), out }));
  };
  const grow = (at: number, depth: number, room: number): Tree | undefined => {
    if (depth === 0) return ANYWHERE;
    const ways = forks.get(at) ?? forkAt(at);
    forks.set(at, ways);
    const sources: string[] = [];
    let [share, classes] = [0, 0];
    for (const { first, out } of ways) {
      const rest = ++classes > room ? undefined : grow(out, depth - 1, room - classes);
      if (!rest) return undefined;
      sources.push(first.source + rest.source);
      share += first.share * rest.share;
      classes += rest.classes;
    }
    if (ways.length === 0 || share >= 1) return { ...ANYWHERE, classes };
    return { source: ways.length > 1 ? `(?:${sources.join('|')})` : sources.join(''), share, classes };
  };
  return (at, depth) => grow(at, depth, MOST_CLASSES);
}

const costOf = ({ share, classes }: Tree): number => share * (20 + classes);

/** Whether the pattern names a line end itself, as `a\nb` does and `a\sb` does not. */
export function namesLineEnd(pattern: RE2JS): boolean {
  return programOf(pattern).inst.some(({ op, runes }) => op === OP.oneRune && runes[0] === LINE_END);
}

/** It finds a place within every match, and maybe others. For a pattern that can match nothing at all, that is any place. */
export function sieveOf(pattern: RE2JS): RegExp {
  const program = programOf(pattern);
  const treeAt = planter(program, namesLineEnd(pattern));
  const isOnEveryWay = (at: number): boolean =>
    !reached(program, [program.start], (_, other) => other !== at)
      .values()
      .some((end) => program.inst[end]?.op === OP.match);
  let best = ANYWHERE;
  const steps = reached(program, [program.start], () => true);
  for (const start of steps.values().take(MOST_STARTS).filter(isOnEveryWay)) {
    for (let depth = 1, tree; depth <= MOST_DEPTH && (tree = treeAt(start, depth)); depth++)
      if (costOf(tree) < costOf(best)) best = tree;
  }
  const foldsCase = program.inst.some(({ op, arg }) => op === OP.rune && arg & FOLD_CASE);
  return new RegExp(best.source, foldsCase ? 'giu' : 'gu');
}
