/** The verbs for a pool whose disks come late, drop out and return. */

/**
 * Why a `missing` pool has not been started, though some of its disks are there:
 *
 *   waiting    the others may still be spinning up
 *   stale      they are older than what the box last used
 *   diverged   each holds changes that another lacks
 *   foreign    another system has used the pool, and has not exported it
 */
export const HOLDUPS = ['waiting', 'stale', 'diverged', 'foreign'] as const;

export interface Holdup {
  reason: (typeof HOLDUPS)[number];
  /** The labels of the disks that are not there. */
  absent: string[];
}
