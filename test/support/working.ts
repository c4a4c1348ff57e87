import { setTimeout } from 'node:timers/promises';
import { expect } from 'vitest';
import { eventually } from './guest-box.ts';

/** Reads /docs/a.md, writes and merges, until it is stopped. */
export function keepWorking(agent, pause = 0) {
  const notes: Record<string, string> = {};
  let stopped = false;
  const working = (async () => {
    for (let round = 0; !stopped; round++) {
      const [path, content] = [`/docs/notes/${round}`, `${round}: ${await agent.read('/docs/a.md')}`];
      await agent.write({ [path]: content });
      expect(await agent.propose()).toMatchObject({ status: 'merged' });
      notes[path] = content;
      await setTimeout(pause);
    }
  })();
  // A failure is thrown by the next of these calls.
  working.catch(() => undefined);
  return {
    async mergesAgain() {
      const merged = Object.keys(notes).length;
      await Promise.race([working, eventually(() => expect(Object.keys(notes).length).toBeGreaterThan(merged))]);
    },
    stop: () => ((stopped = true), working.then(() => notes)),
  };
}
