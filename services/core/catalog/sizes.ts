import { setImmediate } from 'node:timers/promises';
import type { Ledger } from '../ledger/ledger.ts';

const SLICE_ROWS = 2000;
const AFTER = 'entries AS version INDEXED BY entries_by_node WHERE layer = @layer AND node > @after';

const IN_HEAD = 'until IS NULL';
const ONLY_IN_SNAPSHOTS = `until IS NOT NULL
  AND EXISTS (SELECT 1 FROM commits WHERE layer = @layer AND kept AND seq >= since AND seq < until)
  AND NOT EXISTS (SELECT 1 FROM entries INDEXED BY entries_by_node
                  WHERE layer = @layer AND node = version.node AND hash = version.hash AND until IS NULL)`;

/** The bytes of main's files now, and of the other versions that its snapshots still hold. Other calls run between slices. */
export async function sizesOf(ledger: Ledger, layer: number): Promise<{ head: number; earlier: number }> {
  const sizes = { head: 0, earlier: 0 };
  for (let after = ''; ; await setImmediate()) {
    const last = ledger.get<{ node: string | null }>(
      `SELECT max(node) AS node FROM (SELECT node FROM ${AFTER} ORDER BY node LIMIT ${SLICE_ROWS})`,
      { layer, after },
    )?.node;
    if (!last) return sizes;
    const sum = (condition: string): number =>
      ledger.get<{ bytes: number }>(
        `SELECT total(size) AS bytes
         FROM (SELECT DISTINCT node, hash, size FROM ${AFTER} AND node <= @last AND hash IS NOT NULL AND ${condition})`,
        { layer, after, last },
      )?.bytes ?? 0;
    sizes.head += sum(IN_HEAD);
    sizes.earlier += sum(ONLY_IN_SNAPSHOTS);
    after = last;
  }
}
