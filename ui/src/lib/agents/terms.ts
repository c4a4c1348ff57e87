import type { Request } from '../api.ts';

export const PRESETS = { edit: ['write', 'propose'], draft: ['write'], read: ['read'] } as const;
export const DURATIONS = [1, 7, 30, 90, 365];

/** What a person chooses for an agent. */
export interface Terms {
  preset: keyof typeof PRESETS;
  folders: string[];
  hidden: string[];
  days: number;
  memory: boolean;
}

export function defaultTerms(): Terms {
  return { preset: 'edit', folders: [], hidden: [], days: 90, memory: true };
}

export function leaseOf({
  preset,
  folders,
  hidden,
  days,
  memory,
}: Terms): Omit<Request<'operator/leases/create'>, 'role'> {
  return {
    grants: folders.map((path) => ({ path, actions: [...PRESETS[preset]] })),
    exclude: hidden,
    ttl: `${days}d`,
    memory,
  };
}

/** The plainest name for a set of actions. */
export function abilityOf(actions: string[]): string {
  if (actions.includes('write')) return actions.includes('propose') ? 'edit' : 'draft';
  return ['read', 'list', 'propose'].find((action) => actions.includes(action)) ?? 'pass';
}

/** A name as it was typed, as one word. */
export function roleOf(name: string): string {
  return name.replace(/[^\p{L}\p{M}\p{N}_.-]+/gu, '-').replace(/^[.-]+|[.-]+$/g, '');
}
