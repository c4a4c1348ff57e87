import type { Client } from '../api/client.ts';
import type { Problem } from '../core/features/fsck/fsck.ts';

export interface Findings {
  clean: boolean;
  versions: number;
  problems: Problem[];
}

/** `progress` is told how many versions are checked so far. */
export async function fsck(client: Client, quick?: boolean, progress?: (versions: number) => void): Promise<Findings> {
  const problems: Problem[] = [];
  let versions = 0;
  for await (const page of client.pages('operator/storage/check', { quick })) {
    problems.push(...page.problems);
    versions += page.versions;
    progress?.(versions);
  }
  return { clean: problems.length === 0, versions, problems };
}
