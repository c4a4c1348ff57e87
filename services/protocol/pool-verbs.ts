/** The verbs for a pool whose disks come late, drop out and return. */
import { z } from 'zod';

/**
 * Why a `missing` pool has not been started:
 *
 *   waiting    some of its disks may still be spinning up
 *   stale      those that are there are, or may be, older than what the box last used
 *   diverged   each holds changes that another lacks
 *   foreign    another system has used the pool, and has not exported it
 */
export const HOLDUPS = ['waiting', 'stale', 'diverged', 'foreign'] as const;

export interface Holdup {
  reason: (typeof HOLDUPS)[number];
  /** The labels of the disks that are not there. */
  absent: string[];
  /** A start would use some of these, and leave the others untouched. */
  present: { label: string; writtenAt: number; isUsed: boolean }[];
}

/** A disk that has `diverged` holds changes that the pool lacks. */
export const CONDITIONS = ['working', 'errors', 'unplugged', 'failed', 'diverged'] as const;

export const POOL_VERBS = {
  clearErrors: z.strictObject({}),
  startPool: z.strictObject({ despite: z.enum(HOLDUPS), password: z.string().max(1024) }),
};
