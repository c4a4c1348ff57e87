import { newToken, sha256 } from '../ids.ts';
import { SYSTEM_TIME, type TimeSource } from '../ledger/clock.ts';
import { DAY, HOUR, LIMITS } from '../limits.ts';

/** `login` is a bearer token from `nas login`, `browser` a cookie, `link` a code that buys one cookie, `basic` a password that was just checked, and `job` the token with which the keeper imports. */
export type SessionKind = 'login' | 'browser' | 'link' | 'basic' | 'job';

export const JOB_TOKEN = 'nas_job';

const LIFETIMES: Record<SessionKind, number> = {
  login: HOUR,
  browser: LIMITS.browserSession,
  link: DAY,
  basic: HOUR,
  job: 90 * DAY,
};

/** What a browser must send in a header with its cookie. Another site can make it send the cookie, but cannot read this. */
export function csrfTokenOf(token: string): string {
  return sha256(`csrf ${token}`);
}

/** What a password buys. Sessions live in memory, so they work with no pool, and end at a restart. */
export class Sessions {
  readonly #time: TimeSource;
  readonly #open = new Map<string, { kind: SessionKind; principal: string; end: number }>();

  constructor(time = SYSTEM_TIME) {
    this.#time = time;
  }

  open(
    kind: SessionKind,
    principal: string,
    token = newToken(kind === 'login' ? 'nas_operator' : kind),
  ): { token: string; expiresAt: number } {
    const now = this.#time.monotonic();
    for (const [hash, { end }] of this.#open) if (end <= now) this.#open.delete(hash);
    this.#open.set(sha256(token), { kind, principal, end: now + LIFETIMES[kind] });
    return { token, expiresAt: this.#time.wall() + LIFETIMES[kind] };
  }

  /** Whose it is, if it is alive and of this kind. */
  holder(kind: SessionKind, token: string | undefined): string | undefined {
    const session = token ? this.#open.get(sha256(token)) : undefined;
    return session?.kind === kind && this.#time.monotonic() < session.end ? session.principal : undefined;
  }

  end(token: string): void {
    this.#open.delete(sha256(token));
  }

  endKind(kind: SessionKind): void {
    for (const [hash, session] of this.#open) if (session.kind === kind) this.#open.delete(hash);
  }

  endAll(principal: string, except?: string): void {
    for (const [hash, session] of this.#open)
      if (session.principal === principal && hash !== sha256(except ?? '')) this.#open.delete(hash);
  }
}
