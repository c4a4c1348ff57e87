/** A trial's title starts with its row in docs/limits.md, by which rows.test.ts finds it. */
import { afterEach, expect, onTestFinished, test, vi } from 'vitest';
import { LIMITS } from '../../../services/core/base/limits.ts';

export const MiB = 2 ** 20;
export const text = (length) => 'a'.repeat(length);
export const times = (length, make) => Array.from({ length }, (_, at) => make(at));

/** One that takes seconds of the processor, or hundreds of megabytes of disk. */
export const costly = (title, work) => test.runIf(process.env.NAS_LONG)(title, { timeout: 900_000 }, work);

export function lowered(limit, value) {
  const spy = vi.spyOn(LIMITS, limit, 'get').mockReturnValue(value);
  onTestFinished(() => spy.mockRestore());
}

// The heap's cap leaves buffers out. The test's own copies count too.
afterEach(() => expect(process.resourceUsage().maxRSS / 1024, 'MiB resident').toBeLessThan(1280));
