import type { Row, Trouble } from './inventory.ts';
import type { Site } from './site.ts';

export function troubleOf(error: unknown): Trouble {
  const { code } = error as { code?: string };
  if (code === 'name_too_long' || code === 'invalid_request' || code === 'ENAMETOOLONG') return 'name';
  if (code === 'forbidden') return 'outside';
  return ['quota_exceeded', 'ENOSPC', 'EDQUOT', 'SQLITE_FULL'].includes(code ?? '') ? 'full' : 'failed';
}

export function noteTrouble({ inventory }: Site, row: Row, trouble: Trouble | null): void {
  if (row.trouble !== trouble) inventory.update(row, { trouble });
}

/** The row stays in the share, and is tried again. The log gets the cause once. */
export function noteFailure(site: Site, row: Row, error: unknown): undefined {
  site.stopping.throwIfAborted();
  const trouble = troubleOf(error);
  if (trouble === 'failed' && row.trouble !== trouble) site.report(error);
  noteTrouble(site, row, trouble);
}
