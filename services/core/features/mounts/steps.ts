import type { ByteReader } from '../../base/byte-reader.ts';
import { Locks } from '../../base/locks.ts';
import type { Clock } from '../../ledger/clock.ts';
import type { Lease } from '../../trust/leases.ts';
import type { Branches } from '../../branches/branches.ts';
import type { Views } from '../../view/views.ts';
import type { Step } from '../../view/editor.ts';
import type { Mounts } from './mounts.ts';
import type { MountStates } from './states.ts';

interface Parts {
  clock: Clock;
  branches: Branches;
  views: Views;
  mounts: Mounts;
  mountStates: MountStates;
}

/** A file's bytes follow the list of steps. `number` counts up within a mount. */
type Announced = { number: number } & (
  Exclude<Step, { type: 'file' }> | (Omit<Extract<Step, { type: 'file' }>, 'bytes'> & { size: number })
);

export interface Receipt {
  /** Of each file, in order; null for one that had been applied already. */
  hashes: (string | null)[];
  room_bytes: number;
}

/** A mount's writes. A batch whose reply was lost is sent again, so each step is applied only once. */
export class MountSteps {
  readonly #parts: Parts;
  readonly #turns = new Locks();

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** `body` gives the bytes of each file, in order. */
  apply(lease: Lease, id: string, steps: Announced[], body: ByteReader): Promise<Receipt> {
    const { clock, branches, views, mounts, mountStates } = this.#parts;
    return this.#turns.hold(id, async () => {
      const mount = mounts.get(lease, id);
      const branch = mountStates.branchOf(mount);
      const fresh = steps.filter(({ number }) => number > mount.done);
      async function* withBytes(): AsyncGenerator<Step> {
        for (const step of steps) {
          const bytes = body.take(step.type === 'file' ? step.size : 0);
          if (step.number > mount.done) yield { ...step, bytes } as Step;
          else while (!(await bytes.next()).done);
        }
      }
      const done = Math.max(mount.done, ...steps.map(({ number }) => number));
      const also = (): void => {
        mounts.advance(mount, done);
        if (branch) branches.update(branch.id, { touched_at: clock.now() });
      };
      const entries = await views.writer(lease, branch, { mount: mount.id }).put(withBytes(), undefined, { also });
      const made = new Map(
        fresh.filter(({ type }) => !['attributes', 'remove'].includes(type)).map((step, at) => [step, entries[at]]),
      );
      const hashes = steps.flatMap((step) => (step.type === 'file' ? [made.get(step)?.hash ?? null] : []));
      return { hashes, room_bytes: await mountStates.roomOf(lease, branch) };
    });
  }
}
