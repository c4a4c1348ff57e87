/** What a person's saves would do to the files that they replace, which is how ransomware on her computer is told. */
import { buffer } from 'node:stream/consumers';
import { readQuietly } from '../../../storage/files.ts';
import { each } from '../../../storage/slices.ts';
import { repositoryOf } from '../../base/paths.ts';
import type { Contents } from '../../catalog/contents.ts';
import type { Entry } from '../../catalog/entry.ts';
import { HEAD_BYTES } from '../../formats/kinds.ts';
import { severityOf } from '../../formats/loss/comparison.ts';
import { isNoise } from '../../formats/loss/noise.ts';
import type { Row } from './inventory.ts';
import { headOf, steadily } from './reading.ts';
import type { Sight } from './sight.ts';
import type { Site } from './site.ts';

/** The most that an encrypted copy is larger than its original. */
const PADDING = 4096;

/** Of a changed file that has its hash. Undefined if it has changed again. */
export async function harmOf(site: Site, sight: Sight, row: Row): Promise<Row['harm'] | undefined> {
  const before = sight.of(row);
  if (!before?.size || [row.base_hash, before.hash].includes(row.hash) || repositoryOf(before.key)) return null;
  const main = site.workspace.contents(sight.lease.tree);
  const head = await headOf(site, row);
  if (!head) return undefined;
  const wasNoise = async (): Promise<boolean> =>
    isNoise(await buffer(await main.open(before, { start: 0, end: HEAD_BYTES - 1 })));
  if ((await isNoise(head)) && !(await wasNoise())) return 'scrambles';
  const after = { ...before, hash: row.hash, size: row.size };
  const comparison = await steadily(site, row, (file) => {
    const open: Contents['open'] = (entry, range) =>
      entry === after ? readQuietly(file, range) : main.open(entry, range);
    const load = async (entry: Entry): Promise<Buffer> => buffer(await open(entry));
    return site.comparer.compare(before, after, { open, load });
  });
  if (!comparison) return undefined;
  if (comparison.damage === 'kind' || comparison.damage === 'broken') return 'scrambles';
  const isReplaced = comparison.isTiny && comparison.kept < 0.3;
  return severityOf(comparison) === 'lost' || isReplaced ? 'loses' : null;
}

/**
 * Ransomware may write a new file and delete the old. So new noise counts as scrambled where a file of its name or size
 * has just gone from its folder, or while others are being scrambled.
 */
export async function markEncryptedCopies(site: Site, rows: Row[]): Promise<void> {
  const traces = new Set<string>();
  const stemOf = (name: string | null): string | undefined => name?.split('.')[0];
  await each(rows, ({ type, parent, base_parent, base_name, base_size, harm }) => {
    if (harm === 'scrambles') traces.add(`${parent}`);
    if (type !== 'file' || parent !== null) return;
    traces.add(`${base_parent}/${stemOf(base_name)}`).add(`${base_parent} ${Math.floor((base_size ?? 0) / PADDING)}`);
  });
  await each(traces.size ? rows : [], async (row) => {
    const { type, node, parent, name, size, harm, branch } = row;
    if (type !== 'file' || node || harm || branch) return;
    const step = Math.floor(size / PADDING);
    const signs = [`${parent}`, `${parent}/${stemOf(name)}`, `${parent} ${step}`, `${parent} ${step - 1}`];
    const head = signs.some((sign) => traces.has(sign)) ? await headOf(site, row) : undefined;
    if (head && (await isNoise(head))) site.inventory.update(row, { harm: 'scrambles' });
  });
}
