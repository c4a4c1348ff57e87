/** A mount's writes: one line of JSON that lists them, and then the bytes of each file, or of a patch's ranges, in order. */
import { z } from 'zod';
import type { Call } from '../../api/call.ts';
import * as field from '../../api/fields.ts';
import { parseInput } from '../../api/operation.ts';
import { ByteReader } from '../../core/base/byte-reader.ts';
import { invalid, NasError } from '../../core/base/errors.ts';
import { LIMITS } from '../../core/base/limits.ts';
import type { Range } from '../../core/features/mounts/ranges.ts';
import type { Receipt } from '../../core/features/mounts/steps.ts';
import { parseBody } from './json.ts';

const common = {
  number: field.count,
  path: field.path,
  mode: z.int().min(0).max(0o7777).optional(),
  mtime: z.int().min(-8e15).max(8e15).optional(),
  known: z.array(z.string().length(64)).min(1).max(4).optional(),
};
const isCount = (value: unknown): boolean => Number.isSafeInteger(value) && (value as number) >= 0;
const isRange = (value: unknown): boolean => Array.isArray(value) && value.length === 2 && value.every(isCount);
const patch = z.object({
  base: z.string().length(64).optional(),
  kept: field.count,
  // A schema for each pair would take seconds over a body full of them.
  ranges: z.custom<Range[]>(
    (all) => Array.isArray(all) && all.every(isRange),
    'expected pairs of a start and a length',
  ),
});
export const header = z.object({
  steps: z
    .array(
      z.discriminatedUnion('type', [
        z.object({ ...common, type: z.literal('file'), size: field.count, patch: patch.optional() }),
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
});

export type Batch = z.input<typeof header>;

export async function applySteps(call: Call, mountId: string, chunks: AsyncIterable<Buffer>): Promise<Receipt> {
  const { box, lease } = call;
  const body = new ByteReader(chunks, () => invalid('body', 'it ends before the bytes that its steps announce.'));
  const line = await body.line(LIMITS.bodyBytes);
  if (!line)
    throw new NasError('too_large', `The list of steps holds at most ${LIMITS.bodyBytes} bytes. Send several.`);
  // A patch comes alone, and each of its ranges is three values.
  const json = parseBody(line, LIMITS.bodyValues + 3 * LIMITS.patchRanges);
  return box.mountSteps.apply(lease, mountId, parseInput(header, json).steps, body);
}
