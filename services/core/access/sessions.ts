import { NasError } from '../base/errors.ts';
import { newId, newToken, sha256 } from '../base/ids.ts';
import { DAY, HOUR, LIMITS, MINUTE } from '../base/limits.ts';
import { SYSTEM_TIME, type TimeSource } from '../ledger/clock.ts';
import { operatorWith, type Caller } from '../trust/trust.ts';
import { requireRoute, type Pass } from './passes.ts';
import { readSessions, writeSessions, type Saved, type Session } from './session-file.ts';

export type { Session };
type Kind = Session['kind'];

export const JOB_TOKEN = 'nas_job';

const LIFETIMES: Record<Kind, number> = {
  login: HOUR,
  pass: LIMITS.transferPass,
  browser: LIMITS.browserSession,
  link: DAY,
  basic: HOUR,
  job: 90 * DAY,
};
const PREFIXES: Partial<Record<Kind, string>> = { login: 'nas_operator', pass: 'nas_pass', job: JOB_TOKEN };
const BEARERS: Kind[] = ['login', 'pass', 'job', 'basic'];
/** The others are made again when they are needed. */
const SAVED: Kind[] = ['login', 'pass', 'browser'];
/** A crash loses this much of the running time, and of when each was last used. */
const SAVE_EVERY_MS = 10 * MINUTE;

/** Where a request came from. */
export interface Origin {
  address: string;
  userAgent: string;
}

/** What a browser sent to show whose it is. */
export interface Cookie {
  cookie?: string;
  csrfToken?: string;
  /** A request that changes nothing needs no CSRF token. */
  safe: boolean;
}

interface Settings {
  time?: TimeSource;
  file?: string;
  /** Changes with a person's password. Undefined while it cannot be read, as a member's cannot with no pool. */
  stampOf?: (principal: string) => string | undefined;
}

/** What a browser must send in a header with its cookie. Another site can make it send the cookie, but cannot read this. */
export function csrfTokenOf(token: string): string {
  return sha256(`csrf ${token}`);
}

/**
 * What a password buys. Each ends when the wall clock or the running time says so, or when its person's password is no
 * longer the one that bought it, however that came about. An end is written down before it is reported.
 */
export class Sessions {
  readonly #time: TimeSource;
  readonly #file: string | undefined;
  readonly #stampOf: (principal: string) => string | undefined;
  readonly #offset: number;
  /** By hash. */
  readonly #open: Map<string, Session>;
  /** By hash, what cuts off each request that is under way. */
  readonly #requests = new Map<string, Set<() => void>>();
  /** The hashes of those whose person is changing the password through them. */
  readonly #changing = new Set<string>();
  /** Those that have signed in before, the latest last. */
  #browsers: Saved['browsers'];
  #savedAge: number;

  constructor({ time = SYSTEM_TIME, file, stampOf = () => '' }: Settings = {}) {
    const saved = file === undefined ? undefined : readSessions(file);
    this.#time = time;
    this.#file = file;
    this.#stampOf = stampOf;
    // The time that it was off counts too, as far as the clock can tell.
    this.#savedAge = saved ? saved.age + Math.max(0, time.wall() - saved.savedAt) : 0;
    this.#offset = this.#savedAge - time.monotonic();
    this.#open = new Map(saved?.sessions.map((session) => [session.hash, session]));
    this.#browsers = saved?.browsers ?? [];
  }

  open(
    kind: Kind,
    principal: string,
    given: { token?: string; origin?: Origin; parent?: string; pass?: Pass } = {},
  ): { token: string; expiresAt: number } {
    const { token = newToken(PREFIXES[kind] ?? kind), origin, parent, pass } = given;
    const now = this.#time.wall();
    const session: Session = {
      id: newId('in'),
      hash: sha256(token),
      kind,
      principal,
      stamp: this.#stampOf(principal) ?? '',
      parent,
      pass,
      userAgent: origin?.userAgent.slice(0, 300) ?? '',
      address: origin?.address ?? '',
      begunAt: now,
      usedAt: now,
      expiresAt: now + LIFETIMES[kind],
      expiresAge: this.#age() + LIFETIMES[kind],
    };
    this.#drop(this.of(principal, [kind]).slice(LIMITS.signIns - 1));
    this.#open.set(session.hash, session);
    if (SAVED.includes(kind)) this.#save();
    return { token, expiresAt: session.expiresAt };
  }

  /** If it is alive. */
  find(token: string | undefined): Session | undefined {
    const session = token ? this.#open.get(sha256(token)) : undefined;
    if (!session) return undefined;
    const stamp = this.#stampOf(session.principal);
    if (this.#isOver(session, stamp)) return void this.#drop([session]);
    return stamp === undefined ? undefined : session;
  }

  /** Whose it is, if it is alive and of this kind. */
  holder(kind: Kind, token: string | undefined): string | undefined {
    const session = this.find(token);
    return session?.kind === kind ? session.principal : undefined;
  }

  /** A person's, the last used first. */
  of(principal: string, kinds: Kind[]): Session[] {
    this.#dropWhatIsOver();
    return [...this.#open.values()]
      .filter((session) => session.principal === principal && kinds.includes(session.kind))
      .reverse()
      .sort((a, b) => b.usedAt - a.usedAt);
  }

  /** The person behind a token or, without one, a cookie. Undefined if neither is a session's. */
  callerOf(
    token: string | undefined,
    browser: Cookie | undefined,
    origin?: Origin,
    route?: string,
  ): Caller | undefined {
    const shown = token || browser?.cookie;
    const session = this.find(shown);
    if (!shown || !session || !(token ? BEARERS : ['browser']).includes(session.kind)) return undefined;
    if (session.pass) requireRoute(session.pass, route);
    if (!token && !browser?.safe && browser?.csrfToken !== csrfTokenOf(shown)) {
      const details = { problem: 'page_outdated', csrf: true };
      throw new NasError('forbidden', 'This request lacks its CSRF token. Reload the page.', details);
    }
    session.usedAt = this.#time.wall();
    session.address = origin?.address ?? session.address;
    return operatorWith(shown, token ? 'login' : 'browser', session.principal);
  }

  /** Calls `cut` if this token's session ends. Gives what withdraws that. */
  onEnd(token: string, cut: () => void): () => void {
    const hash = sha256(token);
    const cuts = this.#requests.get(hash) ?? new Set();
    this.#requests.set(hash, cuts.add(cut));
    return () => void (cuts.delete(cut) && cuts.size === 0 && this.#requests.delete(hash));
  }

  /** With the links and passes that they asked for. Those do outlast one that merely runs out. */
  end(sessions: Session[]): void {
    const ids = new Set(sessions.map(({ id }) => id));
    this.#drop([...this.#open.values()].filter(({ id, parent = '' }) => ids.has(id) || ids.has(parent)));
  }

  endKind(kind: Kind): void {
    this.#drop([...this.#open.values()].filter((session) => session.kind === kind));
  }

  endAll(principal: string, except?: string): void {
    const spared = sha256(except ?? '');
    this.#drop([...this.#open.values()].filter((each) => each.principal === principal && each.hash !== spared));
  }

  /** Runs a change of a person's password, which ends all their sessions but the one with this token. */
  async outlasting<Result>(
    principal: string,
    token: string | undefined,
    change: () => Promise<Result>,
  ): Promise<Result> {
    const session = this.find(token);
    if (session) this.#changing.add(session.hash);
    try {
      const result = await change();
      if (session) session.stamp = this.#stampOf(principal) ?? '';
      this.endAll(principal, token);
      this.#save();
      return result;
    } finally {
      if (session) this.#changing.delete(session.hash);
    }
  }

  /** Whether the browser with this mark has signed in as this person, with the password that they have now. */
  knows(mark: string | undefined, principal: string): boolean {
    const [hash, stamp] = [sha256(mark ?? ''), this.#stampOf(principal)];
    return this.#browsers.some((each) => each.hash === hash && each.principal === principal && each.stamp === stamp);
  }

  /** Gives the mark for the browser to keep: its own if the box gave it that, since people share browsers. */
  remember(given: string | undefined, principal: string): string {
    const mark = given && this.#browsers.some(({ hash }) => hash === sha256(given)) ? given : newToken('mark');
    const entry = { hash: sha256(mark), principal, stamp: this.#stampOf(principal) ?? '' };
    const isCurrent = (each: typeof entry): boolean => (this.#stampOf(each.principal) ?? each.stamp) === each.stamp;
    const others = this.#browsers.filter((each) => each.principal !== principal && isCurrent(each));
    const own = this.#browsers.filter((each) => each.principal === principal && each.hash !== entry.hash);
    this.#browsers = [...others, ...[...own.filter(isCurrent), entry].slice(-LIMITS.signIns)];
    this.#save();
    return mark;
  }

  /** Call it every few seconds. */
  tend(): void {
    this.#dropWhatIsOver();
    if (this.#age() - this.#savedAge >= SAVE_EVERY_MS) this.flush();
  }

  /** Saves the running time, unless nothing depends on it. */
  flush(): void {
    if (this.#saved().length) this.#save();
  }

  #save(): void {
    const age = (this.#savedAge = this.#age());
    const content = { savedAt: this.#time.wall(), age, sessions: this.#saved(), browsers: this.#browsers };
    if (this.#file) writeSessions(this.#file, { format: 1, ...content });
  }

  #saved(): Session[] {
    return [...this.#open.values()].filter(({ kind }) => SAVED.includes(kind));
  }

  #age(): number {
    return this.#offset + this.#time.monotonic();
  }

  #isOver(session: Session, stamp = this.#stampOf(session.principal)): boolean {
    if (this.#time.wall() >= session.expiresAt || this.#age() >= session.expiresAge) return true;
    return stamp !== undefined && stamp !== session.stamp && !this.#changing.has(session.hash);
  }

  #dropWhatIsOver(): void {
    this.#drop([...this.#open.values()].filter((session) => this.#isOver(session)));
  }

  #drop(sessions: Session[]): void {
    for (const { hash } of sessions) this.#open.delete(hash);
    if (sessions.some(({ kind }) => SAVED.includes(kind))) this.#save();
    for (const { hash } of sessions) for (const cut of [...(this.#requests.get(hash) ?? [])]) cut();
  }
}
