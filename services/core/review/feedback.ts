import type { Answer, Proposal } from './proposals.ts';

/** What of a proposal did not reach main because a person said so, for its agent to read. */
export interface LeftOut {
  /** Absent where it is the whole proposal. */
  path?: string;
  why: string;
  /** The person's own words. */
  reason?: string;
}

function whyOf({ take, hunks }: Answer): string | undefined {
  if (take === 'both') return "It conflicted, and was kept under another name beside main's.";
  if (take === 'content') return 'It conflicted, and a person wrote their own version.';
  const keptMain = hunks ? hunks.includes('main') : take === 'main';
  return keptMain ? "Where it conflicted, a person kept main's side." : undefined;
}

export function leftOutOf({ status, reason: words, summary, resolutions }: Proposal): LeftOut[] {
  const reason = words ?? undefined;
  if (status === 'denied') return [{ why: 'A person denied it, and its changes have left the branch.', reason }];
  if (summary.sent_back)
    return [{ why: 'It was sent back unmerged, and its changes are still on the branch.', reason }];
  if (status !== 'merged') return [];
  const declined = (summary.declined?.paths ?? []).map((path) => ({
    path,
    why: 'A person approved the rest without it.',
    reason,
  }));
  const resolved = [...new Map(resolutions.map((answer) => [answer.key, answer])).values()].flatMap((answer) => {
    const why = whyOf(answer);
    return why ? { path: answer.key, why, reason: answer.reason } : [];
  });
  return [...declined, ...resolved];
}
