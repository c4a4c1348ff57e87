/** The places where two sides' changes to one file clash, and the choice at each. */

/** `both` is main's lines, then the branch's. */
export const SIDES = ['main', 'branch', 'both'] as const;
export type Side = (typeof SIDES)[number];

export interface Hunk {
  /** Where it starts in main's side. */
  line: number;
  main: string;
  branch: string;
  /** Whether `both` can be picked. */
  joins: boolean;
}

export interface Picks {
  hunks?: Side[];
  rest: 'main' | 'branch';
}

export interface Joined {
  bytes: Buffer;
  hunks: Hunk[];
}
