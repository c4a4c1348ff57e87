import { hash } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { keyOf } from '../protocol/outbox.ts';
import type { Alert } from '../protocol/verbs.ts';
import { RecordFile } from './record.ts';

export type Trouble = Pick<Alert, 'kind' | 'subject' | 'message' | 'values'>;

type Kept = Alert & { source: string; dismissed?: true };

interface Saved {
  standing: Kept[];
  /** The list of releases that would never clear the newer kinds. It stays as it is, for a rollback to one. */
  alerts: Kept[];
  /** Those of `alerts` that have been taken into `standing`. */
  adopted: string[];
}

/**
 * What the owner should see to. An alert is its kind and its subject, whatever its message says by now. It lasts as
 * long as its cause, and one that comes back is a new one.
 */
export class Alerts {
  /** Called when an alert has begun or ended. */
  onChange: () => void = () => undefined;
  readonly #record: RecordFile<Saved>;

  constructor(file: string) {
    this.#record = new RecordFile<Saved>(file, { standing: [], alerts: [], adopted: [] });
    const { standing, alerts, adopted } = this.#record.value;
    const fresh = alerts.filter(({ id }) => !adopted.includes(id));
    const others = standing.filter((alert) => !fresh.some((each) => keyOf(each) === keyOf(alert)));
    if (fresh.length)
      this.#record.updateIfAble({ standing: [...others, ...fresh], adopted: alerts.map(({ id }) => id) });
  }

  list(): Alert[] {
    return this.#record.value.standing.flatMap(({ source, dismissed, ...alert }) => (dismissed ? [] : alert));
  }

  /** With those that were dismissed. */
  standing(): Alert[] {
    return this.#record.value.standing.map(({ source, dismissed, ...alert }) => alert);
  }

  /** Replaces all that `source` has reported. */
  set(source: string, troubles: Trouble[]): void {
    const { standing } = this.#record.value;
    const before = standing.filter((alert) => alert.source === source);
    const own = [...new Map(troubles.map((trouble) => [keyOf(trouble), trouble]))].map(([key, trouble]): Kept => {
      const since = Date.now();
      const id = hash('sha256', `${since} ${source} ${key}`).slice(0, 12);
      return { id, since, source, ...before.find((alert) => keyOf(alert) === key), ...trouble };
    });
    const idsOf = (alerts: Kept[]): Set<string> => new Set(alerts.map(({ id }) => id));
    if (isDeepStrictEqual(idsOf(own), idsOf(before))) {
      // A figure may change every minute, and is not worth a write to a cheap card.
      this.#record.value.standing = standing.map((alert) => own.find(({ id }) => id === alert.id) ?? alert);
      return;
    }
    this.#record.updateIfAble({ standing: [...standing.filter((alert) => alert.source !== source), ...own] });
    this.onChange();
  }

  dismiss(id: string): void {
    const { standing } = this.#record.value;
    this.#record.updateIfAble({
      standing: standing.map((alert) => (alert.id === id ? { ...alert, dismissed: true } : alert)),
    });
  }
}
