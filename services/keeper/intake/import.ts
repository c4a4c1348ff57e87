import type { Report } from '../jobs.ts';
import { KeeperError, type ImportOrder, type Stage } from '../../protocol/verbs.ts';

/** The importer is a client of the API, and so above the keeper, which is handed it. It must not block the caller. */
export type Importer = (
  order: ImportOrder,
  report: Report,
) => Promise<{ imported: number; unchanged: number; into?: string; refused: { local: string; reason: string }[] }>;

const MOST_NAMED = 5;

/** Imports a folder that only root can read. Gives the words that sum it up. */
export async function runImport(
  importer: Importer,
  order: ImportOrder,
  report: Report,
): Promise<Stage & { imported: number; unchanged: number; into?: string }> {
  report({ stage: 'counting', message: 'Counting the files' });
  const { imported, unchanged, into, refused } = await importer(order, report).catch((cause: Error) => {
    throw new KeeperError('unavailable', `${cause.message} Run it again, and it goes on from where it stopped.`, {
      problem: 'import_stopped',
      output: cause.message,
    });
  });
  const totals = `Files copied: ${imported}. Already there: ${unchanged}.`;
  if (refused.length === 0) return { stage: 'imported', imported, unchanged, into, message: totals };
  const paths = refused.slice(0, MOST_NAMED).map(({ local }) => local.slice(order.folder.length));
  const named = paths.map((path, at) => `${path} (${refused[at]?.reason})`);
  throw new KeeperError('invalid', `${totals} Not copied: ${refused.length}, such as ${named.join(', ')}.`, {
    problem: 'import_partial',
    imported,
    unchanged,
    count: refused.length,
    paths,
    output: named.join('\n'),
  });
}
