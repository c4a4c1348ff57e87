import { MAIN } from '../../branches/branches.ts';
import { sha256 } from '../../base/ids.ts';

/** A bucket's name has 3 to 63 small letters, digits and hyphens. A digest tells apart names that are alike in those. */
export function bucketOf(tree: string, branch?: string): string {
  const exact = branch === undefined ? tree : `${tree}--${branch}`;
  if ((branch ?? MAIN) === MAIN && /^[a-z\d][a-z\d-]{1,61}[a-z\d]$/.test(exact)) return exact;
  const alike = exact
    .toLowerCase()
    .replace(/[^a-z\d-]+/g, '-')
    .replace(/^-+/, '');
  return `${alike.slice(0, 54) || 'b'}-${sha256(exact).slice(0, 8)}`;
}
