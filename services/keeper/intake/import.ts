import type { Report } from '../jobs.ts';
import type { ImportOrder } from '../../protocol/verbs.ts';

/** The importer is a client of the API, and so above the keeper, which is handed it. It must not block the caller. */
export type Importer = (
  order: ImportOrder,
  report: Report,
) => Promise<{ imported: number; unchanged: number; refused: { local: string; reason: string }[] }>;

const MOST_NAMED = 5;

/** Imports a folder that only root can read. Gives the words that sum it up. */
export async function runImport(importer: Importer, order: ImportOrder, report: Report): Promise<string> {
  report('Counting the files');
  const { imported, unchanged, refused } = await importer(order, report).catch((cause: Error) => {
    throw new Error(`${cause.message} Run it again, and it goes on from where it stopped.`, { cause });
  });
  const totals = `Files copied: ${imported}. Already there: ${unchanged}.`;
  if (refused.length === 0) return totals;
  const named = refused
    .slice(0, MOST_NAMED)
    .map(({ local, reason }) => `${local.slice(order.folder.length)} (${reason})`);
  throw new Error(`${totals} Not copied: ${refused.length}, such as ${named.join(', ')}.`);
}
