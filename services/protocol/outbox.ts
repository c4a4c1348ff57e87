/** What one channel has yet to be told: each alert once, and again when it has cleared. */

export interface Notice {
  id: string;
  kind: string;
  subject: string;
  message: string;
  since: number;
  values?: Record<string, string | number>;
}

export interface Word {
  alert: Notice;
  clearedAt?: number;
}

export interface Entry extends Word {
  /** The last that the channel heard of it. */
  told?: 'raised' | 'cleared';
  /** How often it has been told as cleared. A day of quiet forgets the entry, and this with it. */
  clears: number;
}

interface Store {
  read(): Entry[];
  write(entries: Entry[]): void;
}

const HOUR = 3_600_000;
const DAY = 24 * HOUR;
const MOST_ENTRIES = 200;
/** These tell of something that has happened, so their end is no news. */
const EVENTS = ['data_healed', 'name_changed', 'update_undone', 'ups_shut_down'];

export const keyOf = ({ kind, subject }: Pick<Notice, 'kind' | 'subject'>): string => `${kind} ${subject}`;
const isEvent = ({ alert }: Entry): boolean => EVENTS.includes(alert.kind);

/** How long an alert must stay away before that is told. One that comes back meanwhile has never left. */
const settling = ({ clears }: Entry): number => Math.min(30_000 * 4 ** clears, 6 * HOUR);

/** A disk that gave errors and has now failed is not better, though its first alert has ended. */
function hasTakenOver({ alert, clearedAt }: Entry, ended: Entry): boolean {
  const topicOf = ({ kind, subject }: Notice): string => `${kind.split('_')[0]} ${subject}`;
  const gap = Math.abs(alert.since - (ended.clearedAt ?? 0));
  return clearedAt === undefined && topicOf(alert) === topicOf(ended.alert) && gap < 30_000;
}

export class Outbox {
  readonly #store: Store;
  readonly #now: () => number;

  constructor(store: Store, now: () => number) {
    this.#store = store;
    this.#now = now;
  }

  /** `told` has the ids of alerts that reached the channel by another way. It writes only if something began or ended. */
  follow(standing: Notice[], told: string[] = []): void {
    const before = this.#store.read();
    const rest = new Map(standing.map((alert) => [keyOf(alert), alert]));
    const entries = before.flatMap((entry): Entry | [] => {
      const alert = rest.get(keyOf(entry.alert));
      rest.delete(keyOf(entry.alert));
      if (alert && entry.clearedAt === undefined) return entry;
      if (alert) return { alert, told: entry.told === 'raised' ? 'raised' : undefined, clears: entry.clears };
      if (entry.clearedAt !== undefined)
        return this.#away(entry) > (entry.told === 'cleared' ? DAY : 7 * DAY) ? [] : entry;
      return { ...entry, clearedAt: this.#now(), told: isEvent(entry) && entry.told ? 'cleared' : entry.told };
    });
    for (const alert of rest.values())
      entries.push({ alert, told: told.includes(alert.id) ? 'raised' : undefined, clears: 0 });
    const ended = entries.filter(({ clearedAt }) => clearedAt !== undefined);
    const dropped = ended.slice(0, Math.max(0, entries.length - MOST_ENTRIES));
    const next = entries.filter((entry) => !dropped.includes(entry));
    if (next.length !== before.length || next.some((entry, at) => entry !== before[at])) this.#store.write(next);
  }

  /** For a channel that was off: what ended meanwhile is not told. */
  reopen(standing: Notice[]): void {
    this.#store.write(this.#store.read().filter(({ alert }) => standing.some(({ id }) => id === alert.id)));
  }

  /** An alert that came and went before it could be sent is told once, as cleared. */
  due(): Word[] {
    const entries = this.#store.read();
    return entries.flatMap((entry): Word | [] => {
      const { alert, clearedAt, told } = entry;
      if (clearedAt === undefined) return told === 'raised' ? [] : { alert };
      if (told === 'cleared') return [];
      if (isEvent(entry)) return { alert };
      const isHeld = this.#away(entry) < settling(entry) || entries.some((other) => hasTakenOver(other, entry));
      return isHeld ? [] : { alert, clearedAt };
    });
  }

  sent(words: Word[]): void {
    const marked = this.#store.read().map((entry): Entry => {
      const word = words.find(({ alert }) => keyOf(alert) === keyOf(entry.alert));
      if (!word) return entry;
      const isOver = (isEvent(entry) ? entry : word).clearedAt !== undefined;
      if (!isOver) return { ...entry, told: 'raised' };
      // It may have come back while this was on its way.
      return { ...entry, told: entry.clearedAt === undefined ? undefined : 'cleared', clears: entry.clears + 1 };
    });
    this.#store.write(marked);
  }

  /** A board with no clock of its own may start in the past. */
  #away({ clearedAt = 0 }: Entry): number {
    return Math.abs(this.#now() - clearedAt);
  }
}
