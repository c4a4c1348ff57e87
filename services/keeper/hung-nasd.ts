/**
 * nasd calls the pool synchronously, so a suspended pool hangs it for good, with its ports. It is killed, which takes
 * effect when the pool resumes, and another is started, which has no storage until then and can say why.
 */
import { existsSync } from 'node:fs';
import { USES_POOL, type Handlers, type Status, type Verb } from '../protocol/verbs.ts';
import { command } from './command.ts';

/** Call it every second. The next nasd has no mark until it opens the pool, so each is replaced once. */
export async function replaceHungNasd(pool: Status['pool']): Promise<void> {
  if (pool === 'suspended' && existsSync(USES_POOL)) await command('systemctl', ['start', 'nas-replace-nasd.service']);
}

/** What nasd's recovery must find either done or not begun. */
const CHANGES: Verb[] = [
  'create',
  'fork',
  'setQuota',
  'seal',
  'rollback',
  'pin',
  'unpin',
  'destroySnapshot',
  'destroyFork',
  'makeFolder',
  'limitFolder',
  'destroyFolder',
];

/**
 * Adds the verb `settle`. A change outlives the nasd that asked for it, by days if the pool is suspended, and a snapshot
 * that appeared after the next nasd had rolled its merge back would be taken for that merge.
 */
export function withSettle(handlers: Partial<Handlers>): Partial<Handlers> {
  const running = new Set<Promise<unknown>>();
  const followed = CHANGES.map((verb) => {
    const handle = handlers[verb] as ((...given: unknown[]) => unknown) | undefined;
    const follow = (...given: unknown[]): Promise<unknown> => {
      const change = Promise.try(() => handle?.(...given));
      running.add(change);
      return change.finally(() => running.delete(change));
    };
    return [verb, handle && follow] as const;
  });
  return { ...handlers, ...Object.fromEntries(followed), settle: async () => void (await Promise.allSettled(running)) };
}
