import type { PoolSpace } from '../../protocol/verbs.ts';
import type { Footprint } from '../engine.ts';

/** ZFS does not say whose the cloned blocks are, so the volumes are what the rest leaves of the pool's figure. */
export function footprintOf(space: PoolSpace): Footprint {
  let left = space.used;
  const take = (most: number): number => {
    const taken = Math.min(left, most);
    left -= taken;
    return taken;
  };
  return {
    ledger: take(space.ledger),
    timeMachine: take(space.timeMachine),
    foreign: take(space.foreign),
    replaced: space.replaced.map(({ second, bytes }) => ({ time: second * 1000, bytes: take(bytes) })),
    volumes: left,
    mayStoreTwice: true,
    shares: 0,
    sharedVersions: space.previousVersions,
    incoming: 0,
  };
}
