import Sqlite from 'better-sqlite3';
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
  const commit = () => {
    if (depth > 0) return;
    if (power.left < Infinity) between();
    if ((power.isOut ||= power.left-- <= 0)) throw new Error('The power is off.');
  };
  const inside = (work) => {
    depth++;
    try {
      return work();
    } finally {
      depth--;
    }
  };
  const wrap = (owner, name, wrapper) => {
    const real = owner[name];
    const spy = vi.spyOn(owner, name).mockImplementation(function (...input) {
      return wrapper(real.bind(this), ...input);
    });
    onTestFinished(() => spy.mockRestore());
  };
  for (const name of ['transaction', 'lazily', 'run'])
    wrap(Database.prototype, name, (real, ...input) => (commit(), inside(() => real(...input))));
  // A long write commits by itself, every few slices.
  wrap(Database.prototype, 'inSlices', (real, items, write) => real(items, (item) => inside(() => write(item))));
  wrap(Sqlite.prototype, 'exec', (real, sql) => {
    if (sql === 'COMMIT') commit();
    return real(sql);
  });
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
