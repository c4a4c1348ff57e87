/** Carries the alerts to the owner, with neither the pool nor nasd: by mail, to the endpoint, and by a monitor's ping. */
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { Notice } from '../../protocol/outbox.ts';
import { KeeperError, type Input, type Mail, type Output, type Status } from '../../protocol/verbs.ts';
import { postingOf, type Channel } from '../../protocol/webhook.ts';
import type { Alerts } from '../alerts.ts';
import { RecordFile } from '../record.ts';
import { Allowance } from './allowance.ts';
import { carry, type Carry } from './courier.ts';
import { Line, type Time } from './line.ts';
import { Ping } from './ping.ts';

export interface Parts {
  state: string;
  alerts: Alerts;
  name: () => string;
  zone: () => string;
  pool: () => Status['pool'];
  time?: Time;
  carry?: Carry;
}

const MINUTE = 60_000;
/** Longer than systemd's watchdog takes to restart it. */
const NASD_PATIENCE = 10 * MINUTE;

export class Alerting {
  readonly #parts: Required<Parts>;
  readonly #mail: Line<Mail>;
  readonly #endpoint: Line<Channel>;
  readonly #ping: Ping;
  /** As nasd last gave them. It sends them to the endpoint itself. */
  readonly #shares: RecordFile<{ alerts: Notice[] }>;
  readonly #tests: Allowance;
  #nasdWellAt: number;

  constructor(given: Parts) {
    const parts = { time: { wall: Date.now, monotonic: () => performance.now() }, carry, ...given };
    const { state, time, name, zone } = (this.#parts = parts);
    this.#mail = new Line(join(state, 'mail.json'), time, {
      room: Infinity,
      send: (mail, words) => parts.carry({ by: 'mail', mail, box: name(), zone: zone(), words }),
    });
    this.#endpoint = new Line(join(state, 'endpoint.json'), time, {
      room: 1,
      send: async (channel, [word]) =>
        word && parts.carry({ by: 'endpoint', channel, box: name(), posting: postingOf(word, 'storage') }),
    });
    this.#ping = new Ping(join(state, 'ping.json'), parts.carry, time);
    this.#shares = new RecordFile(join(state, 'share-alerts.json'), { alerts: [] as Notice[] });
    this.#tests = new Allowance(10, 5 * MINUTE, time.monotonic);
    this.#nasdWellAt = time.monotonic();
    parts.alerts.onChange = () => void this.deliver();
  }

  describe(): Output<'channels'> {
    const { setting, failure } = this.#mail;
    const refused = this.#endpoint.failure;
    const shown = ({ secret, ...mail }: Mail): Output<'channels'>['mail'] => ({ ...mail, failure });
    return {
      mail: setting && shown(setting),
      ping: this.#ping.describe(),
      endpointFailure: refused && { cause: refused.message, status: refused.problem.status as number | undefined },
    };
  }

  checkIn({ isWell, ledger }: Input<'checkIn'>): void {
    const { alerts, time } = this.#parts;
    if (ledger && !isDeepStrictEqual(ledger.channel, this.#endpoint.setting))
      this.#endpoint.change(ledger.channel, alerts.standing(), ledger.told);
    if (ledger?.shares) this.#takeShares(ledger.shares);
    if (!isWell) return;
    this.#nasdWellAt = time.monotonic();
    alerts.set('nasd', []);
  }

  /** Settings are kept only if a test gets through. */
  async setMail(wanted: Mail | undefined): Promise<void> {
    const mail = wanted && { ...wanted, secret: this.#secretFor(wanted) };
    if (mail) await this.#test(mail);
    this.#mail.change(mail, this.#forMail());
    void this.deliver();
  }

  async testMail(): Promise<void> {
    const { setting } = this.#mail;
    if (!setting) throw new KeeperError('missing', 'Mail is not set up. Run: nas mail set', { problem: 'mail_unset' });
    // This takes no password, and must not be a way to fill the mailbox or have the account barred.
    const seconds = Math.ceil(this.#tests.wait / 1000);
    if (seconds)
      throw new KeeperError('throttled', `That is many tests. Try again in ${seconds} seconds.`, {
        problem: 'mail_many_tests',
        seconds,
      });
    this.#tests.spend();
    await this.#test(setting);
    this.#mail.mended();
  }

  setPing(url: string | undefined): Promise<void> {
    return this.#ping.set(url);
  }

  /** Never fails. */
  async deliver(): Promise<void> {
    await Promise.all([this.#mail.deliver(this.#forMail()), this.#endpoint.deliver(this.#parts.alerts.standing())]);
  }

  /** Watches nasd, and tells the monitor. */
  async watch(): Promise<void> {
    const { alerts, time, pool, name } = this.#parts;
    // A pool that hangs may take nasd with it, and has an alert of its own.
    if (pool() === 'suspended') this.#nasdWellAt = time.monotonic();
    const message =
      'The box is on, but has stopped serving files. Restart it, and save a support bundle if that goes on.';
    if (time.monotonic() - this.#nasdWellAt >= NASD_PATIENCE)
      alerts.set('nasd', [{ kind: 'service_down', subject: name(), message }]);
    const isDown = alerts.standing().some(({ kind }) => kind === 'service_down');
    await this.#ping.tend(!isDown && ['none', 'online'].includes(pool()));
  }

  #forMail(): Notice[] {
    return [...this.#parts.alerts.standing(), ...this.#shares.value.alerts];
  }

  #takeShares(shares: { kind: string; person: string }[]): void {
    const known = this.#shares.value.alerts;
    const alerts = shares.map(({ kind, person: subject }) => {
      const since = this.#parts.time.wall();
      const same = known.find((alert) => alert.kind === kind && alert.subject === subject);
      return same ?? { id: `${since} ${kind} ${subject}`, kind, subject, message: `${kind}: ${subject}`, since };
    });
    if (!isDeepStrictEqual(alerts, known)) this.#shares.updateIfAble({ alerts });
  }

  /** The saved password goes to no other server. */
  #secretFor({ server, security, user, secret }: Mail): string | undefined {
    if (!user) return undefined;
    if (security === 'none')
      throw new KeeperError('invalid', 'security: the box sends no password unencrypted. Choose starttls or tls.', {
        problem: 'mail_in_the_clear',
        field: 'security',
      });
    const saved = this.#mail.setting;
    const found = secret || (saved?.server === server && saved.user === user && saved.secret);
    if (found) return found;
    throw new KeeperError('invalid', 'mail_password: a login needs one.', {
      problem: 'required',
      field: 'mail_password',
      secret_required: 'mail_password',
    });
  }

  #test(mail: Mail): Promise<void> {
    const { carry, name, zone } = this.#parts;
    return carry({ by: 'mail', mail, box: name(), zone: zone(), words: [] });
  }
}
