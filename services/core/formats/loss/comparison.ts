/** What a file's new version keeps of its old one, and when that is a loss. docs/policy.md gives the thresholds' reasons. */

/** Ways to spoil a file that no share of its content describes. */
export const DAMAGES = ['kind', 'broken', 'garbled', 'picture', 'quality', 'metadata'] as const;
export type Damage = (typeof DAMAGES)[number];

export interface Comparison {
  /** False if all that stood there still does, in its order. */
  alters: boolean;
  /** The share of the old content that the new version has. */
  kept: number;
  /** The new content's amount, as a share of the old. */
  size: number;
  /** The old content's: the letters of its words, or bytes. */
  amount: number;
  /** A line or two. */
  isTiny?: boolean;
  damage?: Damage;
  /** Where the shares would mislead. */
  severity?: Severity;
  /** A sample of the runs of words that are gone, by which to find them in another file. */
  missing?: number[];
  /** The first few lines that are gone. */
  removed?: string[];
  /** Only parts of the file were looked at. */
  sampled?: true;
}

export const UNALTERED: Comparison = { alters: false, kept: 1, size: 1, amount: 0 };

/** `worn` is too little to ask about, unless it is done to many files. */
export type Severity = 'none' | 'worn' | 'lost';

/** In letters, or bytes. */
const PAGE = 1500;
/** Text that is replaced is more often meant than text that is cut, so it may keep less. */
const LEAST_KEPT = { usually: 0.3, ifReworked: 0.2 };
const MOST_CUT = { ofAny: 0.5, ofPages: 0.25 };
const WORN_SHARE = 0.25;

/** Somebody wrote into it: it grew by half, or it is short and has a tenth that is new. */
function isReworked({ kept, size, amount }: Comparison): boolean {
  return size >= 1.5 || (amount < PAGE && size - kept >= 0.1);
}

export function severityOf(comparison: Comparison): Severity {
  const { kept, size, amount, isTiny, damage } = comparison;
  if (damage) return 'lost';
  if (comparison.severity) return comparison.severity;
  // What is gone, and has nothing in its place.
  const cut = 1 - Math.max(kept, Math.min(size, 1));
  if (isTiny) return cut >= MOST_CUT.ofAny ? 'worn' : 'none';
  const isLost = isReworked(comparison)
    ? kept < LEAST_KEPT.ifReworked
    : kept < LEAST_KEPT.usually || cut >= (cut * amount >= PAGE ? MOST_CUT.ofPages : MOST_CUT.ofAny);
  if (isLost) return 'lost';
  return cut >= WORN_SHARE ? 'worn' : 'none';
}

/** With this share of what it lacks found in other files. */
export function rescued(comparison: Comparison, found: number): Comparison {
  const { kept, size } = comparison;
  const moved = (1 - kept) * found;
  return { ...comparison, kept: kept + moved, size: size + moved };
}
