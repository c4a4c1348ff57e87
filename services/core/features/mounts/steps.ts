import type { ByteReader } from '../../base/byte-reader.ts';
import { invalid } from '../../base/errors.ts';
import { Locks } from '../../base/locks.ts';
import type { Clock } from '../../ledger/clock.ts';
import type { Idempotency } from '../../ledger/idempotency.ts';
import type { Lease } from '../../trust/leases.ts';
import type { Branch, Branches } from '../../branches/branches.ts';
import type { Views } from '../../view/views.ts';
import type { Step } from '../../view/editor.ts';
import type { Mount, Mounts } from './mounts.ts';
import type { Patcher } from './patcher.ts';
import { bytesSent, requireSound, SMALL_BYTES, type Changes } from './ranges.ts';
import type { MountStates } from './states.ts';

interface Parts {
  clock: Clock;
  idempotency: Idempotency;
  branches: Branches;
  views: Views;
  mounts: Mounts;
  mountStates: MountStates;
  patcher: Patcher;
}

/** A file's bytes follow the list of steps. `number` counts up within a mount. */
type Announced = { number: number } & (
  Exclude<Step, { type: 'file' }> | (Omit<Extract<Step, { type: 'file' }>, 'bytes'> & { size: number; patch?: Changes })
);

/** Of each file, in order; null for a small one that had been applied already. */
type Hashes = (string | null)[];

export interface Receipt {
  hashes: Hashes;
  room_bytes: number;
}

/**
 * Whether taking the steps again, over a part of their result, could move the wrong file or miss one. A move that comes
 * alone cannot, nor can one of a file that the batch itself has just written.
 */
function isUnsafeToRepeat(steps: Announced[]): boolean {
  const written = new Set<string>();
  for (const step of steps) {
    if (step.type === 'file') written.add(step.path);
    else if (step.type === 'move' && !written.delete(step.from)) return steps.length > 1;
  }
  return false;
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
    const { idempotency, mounts, mountStates } = this.#parts;
    for (const step of steps) {
      if (step.type !== 'file' || !step.patch) continue;
      if (steps.length > 1) throw invalid('steps', 'a patch must be the only step of its batch.');
      requireSound(step.patch, step.size);
    }
    return this.#turns.hold(id, async () => {
      const mount = mounts.get(lease, id);
      const branch = mountStates.branchOf(mount);
      const put = (): Promise<Hashes> => this.#put(lease, mount, branch, steps, body);
      const [step] = steps;
      // A mount patches a large file against the hash that it is told, so a repeat must give that again, even after a crash.
      const isLarge = steps.length === 1 && step?.type === 'file' && (step.patch ?? step.size > SMALL_BYTES);
      const hashes = (await (isLarge ? idempotency.once(id, String(step.number), step, put) : put())) as Hashes;
      return { hashes, room_bytes: await mountStates.roomOf(lease, branch) };
    });
  }

  async #put(
    lease: Lease,
    mount: Mount,
    branch: Branch | undefined,
    steps: Announced[],
    body: ByteReader,
  ): Promise<Hashes> {
    const { clock, branches, views, mounts, patcher } = this.#parts;
    const writer = views.writer(lease, branch, { mount: mount.id });
    const fresh = steps.filter(({ number }) => number > mount.done);
    async function* withBytes(): AsyncGenerator<Step> {
      for (const step of steps) {
        const bytes = body.take(step.type === 'file' ? bytesSent(step) : 0);
        if (step.number <= mount.done) while (!(await bytes.next()).done);
        else if (step.type !== 'file' || !step.patch) yield { ...step, bytes } as Step;
        else {
          const { patch } = step;
          const known = step.known ?? (patch.base ? [patch.base] : undefined);
          yield { ...step, bytes, known, patching: patcher.of(lease, writer.branch, { ...step, patch }) };
        }
      }
    }
    const done = Math.max(mount.done, ...steps.map(({ number }) => number));
    const also = (): void => {
      mounts.advance(mount, done);
      branches.update(writer.branch.id, { touched_at: clock.now() });
    };
    const progress = fresh.some(({ type }) => type === 'move') ? { mount: mount.id, done } : undefined;
    const entries = await writer.put(withBytes(), undefined, { also, progress, needsAlso: isUnsafeToRepeat(fresh) });
    const made = new Map(
      fresh.filter(({ type }) => !['attributes', 'remove'].includes(type)).map((step, at) => [step, entries[at]]),
    );
    return steps.flatMap((step) => (step.type === 'file' ? [made.get(step)?.hash ?? null] : []));
  }
}
