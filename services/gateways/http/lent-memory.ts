import type { ServerResponse } from 'node:http';
import { BLOCK_BYTES } from '../../core/features/mounts/ranges.ts';

const MOST_LENT = 4;

/** Held weakly, so that an idle box keeps none. */
const spares: WeakRef<Buffer>[] = [];
let lent = 0;

/** Memory for the bytes of a reply, if it is one such block. Making and collecting it anew costs more than sending it. */
export function memoryFor(response: ServerResponse, length: number): Buffer | undefined {
  if (length !== BLOCK_BYTES || lent === MOST_LENT || response.closed) return undefined;
  const memory = spares.pop()?.deref() ?? Buffer.allocUnsafeSlow(BLOCK_BYTES);
  lent++;
  response.once('close', () => {
    lent--;
    // After a reply that was cut off or refused, a read into it may still be under way.
    if (response.writableFinished && response.statusCode === 206) spares.push(new WeakRef(memory));
  });
  return memory;
}
