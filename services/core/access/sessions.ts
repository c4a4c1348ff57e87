import { NasError } from '../base/errors.ts';
import { newToken, sha256 } from '../base/ids.ts';
import { DAY, HOUR, LIMITS } from '../base/limits.ts';
import { SYSTEM_TIME, type TimeSource } from '../ledger/clock.ts';
import { operatorWith, type Caller } from '../trust/trust.ts';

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

/** What a browser sent to show whose it is. */
export interface Cookie {
  cookie?: string;
  csrfToken?: string;
  /** A request that changes nothing needs no CSRF token. */
  safe: boolean;
}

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

  /** The person behind a token or, without one, a cookie. Undefined if neither is a session's. */
  callerOf(token: string | undefined, browser: Cookie | undefined): Caller | undefined {
    if (token) {
      if (this.holder('login', token) ?? this.holder('job', token)) return operatorWith(token, 'login');
      const reader = this.holder('basic', token);
      return reader ? operatorWith(token, 'login', reader) : undefined;
    }
    const person = this.holder('browser', browser?.cookie);
    if (!person || !browser?.cookie) return undefined;
    if (browser.safe || browser.csrfToken === csrfTokenOf(browser.cookie))
      return operatorWith(browser.cookie, 'browser', person);
    throw new NasError('forbidden', 'This request lacks its CSRF token. Reload the page.', {
      problem: 'page_outdated',
      csrf: true,
    });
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
