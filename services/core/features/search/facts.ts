import { extname } from 'node:path';
import { lookup } from 'mime-types';
import { each } from '../../../storage/slices.ts';
import { NasError } from '../../base/errors.ts';
import type { Entry } from '../../catalog/entry.ts';
import type { Facts } from '../../formats/extract.ts';
import type { Reader } from '../../view/reader.ts';
import type { Described } from './chores.ts';
import type { Indexer } from './indexer.ts';

export type FileFacts = Facts & { mime: string };

const AT_ONCE = 4;
const TEXTUAL =
  /^(text|message)\/|[/+](json5?|xml|yaml|toml|sql|javascript|rtf|mbox|postscript|x-sh|x-tex|x-subrip|x-httpd-php)$/;

/** Text's bytes do not tell its type. Its extension does, unless that also stands for something else, as `.ts` does. */
function mimeOf(path: string, found: string): string {
  const usual = found === 'text/plain' && lookup(extname(path));
  return usual && TEXTUAL.test(usual) ? usual : found;
}

/** By path, and by hash too, where the `mime` of a text is that of one of its names. */
export async function factsOf(
  indexer: Indexer,
  { lease, branch }: Reader,
  entries: Entry[],
): Promise<Map<string, FileFacts>> {
  const source = { tree: lease.tree, branch: branch?.id };
  const byHash = new Map<string, FileFacts>();
  const lacking = new Map<string, Entry>();
  await each(entries, (entry) => {
    if (entry.type !== 'file' || !entry.hash) return;
    const known = indexer.index.factsOf(entry.hash);
    if (known) byHash.set(entry.hash, known);
    else lacking.set(entry.hash, entry);
  });

  const described: Described[] = [];
  const rest = lacking.entries();
  const describe = async (): Promise<void> => {
    for (const [hash, entry] of rest) {
      const reading = await indexer.supply.describe(source, entry, lease.id);
      if (!reading)
        throw new NasError('stale_read', `${entry.path} changed during this call. Repeat it.`, {
          problem: 'path_changed',
          path: entry.path,
        });
      const { mime, facts } = reading;
      byHash.set(hash, { ...facts, mime });
      if (facts) described.push({ hash, mime, facts });
    }
  };
  await Promise.all(Array.from({ length: AT_ONCE }, describe));
  if (described.length) await indexer.keepFacts(described);

  const found = new Map<string, FileFacts>();
  await each(entries, ({ path, hash }) => {
    const facts = byHash.get(hash ?? '');
    if (!hash || !facts) return;
    const named = { ...facts, mime: mimeOf(path, facts.mime) };
    found.set(path, named).set(hash, named);
  });
  return found;
}
