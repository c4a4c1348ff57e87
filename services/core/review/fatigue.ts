import { DAY } from '../base/limits.ts';
import type { Ledger } from '../ledger/ledger.ts';
import type { Clock } from '../ledger/clock.ts';
import type { Mainline } from '../history/mainline.ts';
import type { Catalog } from '../catalog/catalog.ts';

interface Parts {
  ledger: Ledger;
  catalog: Catalog;
  clock: Clock;
  mainline: Mainline;
}

/** So many answers, nearly all of them yes, suggest that the gates are no longer being read. */
const FATIGUE = { answers: 20, rate: 0.95 };

export interface Tally {
  merges: number;
  auto_merged: number;
  approved: number;
  denied: number;
}

export interface ReviewStatistics extends Tally {
  approval_rate?: number;
  median_seconds_to_answer?: number;
  fatigue: boolean;
  reasons: { code: string; approved: number; denied: number }[];
  days: (Tally & { date: string })[];
}

export class Fatigue {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** How a tree's gates were answered over the last days, today included, in UTC. */
  statistics(tree: string, days: number): ReviewStatistics {
    const { ledger, catalog, clock, mainline } = this.#parts;
    const since = (Math.floor(clock.now() / DAY) - days + 1) * DAY;
    const answers = ledger.all<{ status: 'approved' | 'denied'; time: number; wait: number; reasons: string }>(
      `SELECT status, decided_at AS time, decided_at - gates.created_at AS wait, reasons FROM gates JOIN leases ON leases.id = lease_id
     WHERE status IN ('approved', 'denied') AND kind != 'pairing' AND decided_at >= @since AND tree = @tree ORDER BY wait`,
      { since, tree },
    );
    const merges = catalog.countMerges(mainline.tree(tree).layer, since, DAY);
    const count = (some: typeof answers): Pick<Tally, 'approved' | 'denied'> => {
      const approved = some.filter(({ status }) => status === 'approved').length;
      return { approved, denied: some.length - approved };
    };
    const tally = (merged: typeof merges, answered: typeof answers): Tally => ({
      merges: merged.reduce((sum, row) => sum + row.merges, 0),
      auto_merged: merged.reduce((sum, row) => sum + row.auto_merged, 0),
      ...count(answered),
    });
    const byDay = Map.groupBy(answers, ({ time }) => Math.floor((time - since) / DAY));
    const byReason = Map.groupBy(
      answers.flatMap((answer) =>
        (JSON.parse(answer.reasons) as { code: string }[]).map(({ code }) => ({ ...answer, code })),
      ),
      ({ code }) => code,
    );
    const rate = answers.length ? count(answers).approved / answers.length : undefined;
    const middle = answers[Math.floor(answers.length / 2)];
    return {
      ...tally(merges, answers),
      approval_rate: rate,
      median_seconds_to_answer: middle && Math.max(0, Math.round(middle.wait / 1000)),
      fatigue: answers.length >= FATIGUE.answers && (rate ?? 0) >= FATIGUE.rate,
      reasons: [...byReason].map(([code, some]) => ({ code, ...count(some) })),
      days: Array.from({ length: days }, (_, day) => ({
        date: new Date(since + day * DAY).toISOString().slice(0, 10),
        ...tally(
          merges.filter((row) => row.period === day),
          byDay.get(day) ?? [],
        ),
      })),
    };
  }
}
