import type { Reason } from '../../review/gates.ts';
import type { Row } from './inventory.ts';
import type { Sight } from './sight.ts';
import type { Site } from './site.ts';

const SCRAMBLES = 'scrambles';
const ADVICE = 'Disconnect the computer that saved them, then deny this to put them back.';

export function isScrambling({ code }: Reason): boolean {
  return code === SCRAMBLES;
}

/** Why these changes wait at a gate. */
export function alarmsFor({ inventory }: Site, sight: Sight, rows: Row[]): Reason[] {
  const reason = (code: string, found: Row[], words: (files: string) => string): Reason[] => {
    const count = found.length;
    const paths = found.slice(0, 10).flatMap((row) => sight.byNode(row.node)?.path ?? inventory.pathOf(row) ?? []);
    return count ? [{ code, message: words(`${count} file${count === 1 ? '' : 's'}`), count, paths }] : [];
  };
  const scrambled = rows.filter(({ harm, parent }) => harm === 'scrambles' && parent !== null);
  const replaced = rows.filter(({ harm, node, parent }) => harm && node && parent !== null);
  const deleted = rows.filter(({ parent, type }) => parent === null && type === 'file');
  return [
    ...reason(SCRAMBLES, scrambled, (files) => `It scrambles ${files}, as ransomware does. ${ADVICE}`),
    ...reason('loses_content', replaced, (files) => `It loses content from ${files}.`),
    ...reason('deletes', deleted, (files) => `It deletes ${files}.`),
  ];
}
