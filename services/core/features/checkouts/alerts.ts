import { newId } from '../../base/ids.ts';
import { CAUSES, PATIENCE, type ShareState } from './state.ts';
import type { Parts } from './site.ts';

export const SHARE_ALERT_KINDS = ['share_stuck', 'share_scrambled'] as const;

export interface ShareAlert {
  id: string;
  kind: (typeof SHARE_ALERT_KINDS)[number];
  person: string;
  /** The path that is stuck, or else the person. */
  subject: string;
  message: string;
  since: number;
  dismissed?: true;
}

const SETTING = 'share_alerts';
/** These end when somebody answers, or when something else has gone first. */
const PASSING = ['conflict', 'gate', 'blocked'];

/** What the people of a box should see to in their shares. An alert lasts as long as its cause. */
export class ShareAlerts {
  readonly #parts: Pick<Parts, 'ledger' | 'clock'>;

  constructor(parts: Pick<Parts, 'ledger' | 'clock'>) {
    this.#parts = parts;
  }

  list(): ShareAlert[] {
    return this.#all().filter(({ dismissed }) => !dismissed);
  }

  /** With those that were dismissed, and in words that name no file. */
  forSending(): Omit<ShareAlert, 'person'>[] {
    return this.#all().map(({ id, kind, person, message, since }) => ({
      id,
      kind,
      subject: person,
      message: kind === 'share_stuck' ? `A file is stuck in the share of ${person}.` : message,
      since,
    }));
  }

  dismiss(id: string): void {
    this.#parts.ledger.setSetting(
      SETTING,
      this.#all().map((alert) => (alert.id === id ? { ...alert, dismissed: true } : alert)),
    );
  }

  /** `states` are by person, and are all there are. */
  update(states: Map<string, ShareState>): void {
    const { ledger, clock } = this.#parts;
    const known = this.#all();
    const now = [...states].flatMap(([person, { stuck, stuck_count, isAttacked }]) => {
      const first = stuck.find(
        ({ cause, since_age }) => !PASSING.includes(cause) || clock.age() - since_age > PATIENCE,
      );
      const others = stuck_count > 1 ? ` So are ${stuck_count - 1} others.` : '';
      const scrambled = `Files in the share of ${person} are being scrambled, as ransomware does. Main has the good ones. Disconnect that computer, then deny the gate.`;
      const troubles: Pick<ShareAlert, 'kind' | 'subject' | 'message'>[] = [];
      if (isAttacked) troubles.push({ kind: 'share_scrambled', subject: person, message: scrambled });
      if (first) {
        const message = `${first.path} is stuck in the share of ${person}: ${CAUSES[first.cause]}.${others}`;
        troubles.push({ kind: 'share_stuck', subject: first.path, message });
      }
      return troubles.map((trouble) => {
        const same = known.find(
          (alert) => alert.person === person && alert.kind === trouble.kind && alert.subject === trouble.subject,
        );
        return { id: newId('al'), since: clock.now(), ...same, person, ...trouble };
      });
    });
    if (JSON.stringify(now) !== JSON.stringify(known)) ledger.setSetting(SETTING, now);
  }

  #all(): ShareAlert[] {
    return this.#parts.ledger.setting<ShareAlert[]>(SETTING) ?? [];
  }
}
