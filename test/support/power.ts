import { onTestFinished, vi } from 'vitest';
import { Pace } from '../../services/storage/slices.ts';
import { Database } from '../../services/storage/sqlite.ts';

/**
 * Once `left` commits have been made, to the ledger or to the embedded engine, every later one fails, as if the power
 * had gone. `between` runs before each.
 */
export function powerCut(between = () => undefined) {
  const power = { left: Infinity, isOut: false, restore: () => Object.assign(power, { left: Infinity, isOut: false }) };
  let depth = 0;
  for (const name of ['transaction', 'lazily', 'run']) {
    const real = Database.prototype[name];
    const spy = vi.spyOn(Database.prototype, name).mockImplementation(function (...input) {
      if (depth === 0 && power.left < Infinity) between();
      if (depth === 0 && (power.isOut ||= power.left-- <= 0)) throw new Error('The power is off.');
      depth++;
      try {
        return real.apply(this, input);
      } finally {
        depth--;
      }
    });
    onTestFinished(() => spy.mockRestore());
  }
  const quiet = vi.spyOn(console, 'error').mockImplementation(() => undefined);
  onTestFinished(() => quiet.mockRestore());
  return power;
}

/** Slices end after so many items, whatever the machine's speed. */
export function slicesOf(items) {
  const counts = new WeakMap();
  const spy = vi.spyOn(Pace.prototype, 'isDue', 'get').mockImplementation(function () {
    counts.set(this, (counts.get(this) ?? 0) + 1);
    return counts.get(this) % items === 0;
  });
  onTestFinished(() => spy.mockRestore());
}
