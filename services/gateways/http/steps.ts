/** A mount's writes: one line of JSON that lists them, and then the bytes of each file, in order. */
import { z } from 'zod';
import type { Call } from '../../api/call.ts';
import * as field from '../../api/fields.ts';
import { parseInput } from '../../api/invoke.ts';
import { branchOf, roomOf } from '../../api/operations/mounts.ts';
import { ByteReader } from '../../core/byte-reader.ts';
import { invalid, NasError } from '../../core/errors.ts';
import { LIMITS } from '../../core/limits.ts';
import { Locks } from '../../core/locks.ts';
import { keyOf } from '../../core/paths.ts';
import { Writer, type Step } from '../../core/view/writer.ts';

const common = {
  /** Counts up within a mount, so that a batch that is sent again is applied once. */
  number: field.count,
  path: field.path,
  mode: z.int().min(0).max(0o7777).optional(),
  mtime: z.int().min(-8e15).max(8e15).optional(),
  known: z.array(z.string().length(64)).min(1).max(4).optional(),
};
const header = z.object({
  steps: z
    .array(
      z.discriminatedUnion('type', [
        z.object({ ...common, type: z.literal('file'), size: field.count }),
        z.object({
          ...common,
          type: z.literal('symlink'),
          target: z
            .string()
            .min(1)
            .max(LIMITS.pathBytes)
            .regex(/^[^\0]*$/),
        }),
        z.object({ ...common, type: z.literal('move'), from: field.pathNamed('from') }),
        z.object({ ...common, type: z.enum(['directory', 'attributes', 'remove']) }),
      ]),
    )
    .max(LIMITS.archiveEntries),
  writing: z.array(field.path).max(LIMITS.pageEntries).default([]),
});

export type Batch = z.input<typeof header>;
export interface Receipt {
  /** Of each file, in order; null for one that had been applied already. */
  hashes: (string | null)[];
  room_bytes: number;
}

const turns = new Locks();

export async function applySteps(call: Call, mountId: string, chunks: AsyncIterable<Buffer>): Promise<Receipt> {
  const { box, lease } = call;
  const body = new ByteReader(chunks, () => invalid('body', 'it ends before the bytes that its steps announce.'));
  const line = await body.line(LIMITS.bodyBytes);
  if (!line)
    throw new NasError('too_large', `The list of steps holds at most ${LIMITS.bodyBytes} bytes. Send several.`);
  const json: unknown = await Promise.try(() => JSON.parse(line.toString()) as unknown).catch(() => {
    throw invalid('body', 'its first line is not JSON.');
  });
  const { steps, writing } = parseInput(header, json);
  return turns.hold(mountId, async () => {
    const mount = box.mounts.get(lease, mountId);
    const branch = branchOf(call, mount);
    const fresh = steps.filter(({ number }) => number > mount.done);
    async function* withBytes(): AsyncGenerator<Step> {
      for (const step of steps) {
        const bytes = body.take(step.type === 'file' ? step.size : 0);
        if (step.number > mount.done) yield { ...step, bytes } as Step;
        else while (!(await bytes.next()).done);
      }
    }
    const done = Math.max(mount.done, ...steps.map(({ number }) => number));
    box.mounts.presence(mount).writing = writing.map(keyOf);
    const also = (): void => {
      box.ledger.update('mounts', mount.id, { done });
      if (branch) box.branches.update(branch.id, { touched_at: box.clock.now() });
    };
    const entries = await new Writer(box, lease, branch, { mount: mount.id }).put(withBytes(), undefined, { also });
    const made = new Map(
      fresh.filter(({ type }) => !['attributes', 'remove'].includes(type)).map((step, at) => [step, entries[at]]),
    );
    const hashes = steps.flatMap((step) => (step.type === 'file' ? [made.get(step)?.hash ?? null] : []));
    return { hashes, room_bytes: await roomOf(call, branch) };
  });
}
