/** What nasd and the keeper tell each other about a suspended pool. */

export interface Suspension {
  since: number;
  /** The labels of the disks that are not there. */
  absent: string[];
}

/** A nasd that has opened the pool makes this. It goes with the unit's runtime folder. */
export const USES_POOL = '/run/nasd/uses-pool';
