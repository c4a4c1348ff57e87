import { call, pages, type Reply } from './api.ts';

export type Gate = Reply<'operator/gates/list'>['gates'][number];

const EVERY_MS = 2000;

/** What waits for this person. */
class Inbox {
  value = $state.raw<{ gates: Gate[]; conflicts: Reply<'operator/proposals/list'>['proposals'] }>();
  error = $state.raw<unknown>();

  get count(): number {
    return (this.value?.gates.length ?? 0) + (this.value?.conflicts.length ?? 0);
  }

  async reload(): Promise<void> {
    try {
      const [gates, { proposals }] = await Promise.all([
        pages('operator/gates/list'),
        call('operator/proposals/list', { status: 'conflicted' }),
      ]);
      const value = {
        gates: gates.flatMap((page) => page.gates),
        conflicts: proposals.filter(({ gate_id }) => !gate_id),
      };
      if (JSON.stringify(value) !== JSON.stringify(this.value)) this.value = value;
      this.error = undefined;
    } catch (error) {
      this.error = error;
    }
  }

  /** Returns the way to stop. */
  watch(): () => void {
    let timer: ReturnType<typeof setTimeout> | undefined;
    let stopped = false;
    const look = (): void =>
      void this.reload().then(() => {
        if (!stopped) timer = setTimeout(look, EVERY_MS);
      });
    look();
    return () => {
      stopped = true;
      clearTimeout(timer);
    };
  }
}

export const inbox = new Inbox();
