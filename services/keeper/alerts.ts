import { hash } from 'node:crypto';
import type { Alert } from '../protocol/verbs.ts';
import { RecordFile } from './record.ts';

export type Trouble = Pick<Alert, 'kind' | 'subject' | 'message'>;

type Kept = Alert & { source: string; dismissed?: true };

/** What the owner should see to. An alert lasts as long as its cause, and one that comes back is a new one. */
export class Alerts {
  readonly #record: RecordFile<{ alerts: Kept[] }>;

  constructor(file: string) {
    this.#record = new RecordFile(file, { alerts: [] as Kept[] });
  }

  list(): Alert[] {
    return this.#record.value.alerts.flatMap(({ source, dismissed, ...alert }) => (dismissed ? [] : alert));
  }

  /** Replaces all that `source` has reported. */
  set(source: string, troubles: Trouble[]): void {
    const { alerts } = this.#record.value;
    const own = troubles.map((trouble): Kept => {
      const since = Date.now();
      const id = hash('sha256', `${since} ${trouble.message}`).slice(0, 12);
      return alerts.find(({ message }) => message === trouble.message) ?? { ...trouble, id, since, source };
    });
    const next = [...alerts.filter((alert) => alert.source !== source), ...own];
    if (next.length !== alerts.length || next.some((alert) => !alerts.includes(alert)))
      this.#record.update({ alerts: next });
  }

  dismiss(id: string): void {
    const { alerts } = this.#record.value;
    this.#record.update({ alerts: alerts.map((alert) => (alert.id === id ? { ...alert, dismissed: true } : alert)) });
  }
}
