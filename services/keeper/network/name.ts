/**
 * Holds on to the box's name under `.local`. Avahi goes on to `NAME-2` whenever a packet contradicts its probes, and that
 * is often one of its own, about an address that it has just lost. So the name is tried again and again, and is given up
 * only once another host's address has answered for it after every try.
 */
import { setTimeout } from 'node:timers/promises';
import { KeeperError } from '../../protocol/verbs.ts';
import type { Alerts } from '../alerts.ts';
import type { RecordFile } from '../record.ts';
import type { Avahi, Look } from './avahi.ts';

const SECOND = 1000;
/** Longer than the two minutes that an address record lives in caches and proxies, and time for a newcomer to give way. */
const ESTABLISHED_PATIENCE_MS = 150 * SECOND;
const NEWCOMER_PATIENCE_MS = 5 * SECOND;
/** Avahi slows down a name that is tried again and again without standing for five seconds. */
const PAUSE_STEP_MS = 6 * SECOND;
const LONGEST_PAUSE_MS = 30 * SECOND;
const STUCK_MS = 90 * SECOND;
const ECHO_MS = 10 * 60 * SECOND;
/** A host answers for its own name at once. */
const ANSWER_MS = 2 * SECOND;

interface Parts {
  avahi: Pick<Avahi, keyof Avahi>;
  identity: RecordFile<{ name: string }>;
  alerts: Pick<Alerts, 'set'>;
  hasOwner: () => boolean;
  addresses: () => string[];
  /** In milliseconds that setting the clock does not move. */
  now: () => number;
}

/** From asking Avahi for a name until it has it. */
interface Attempt {
  name: string;
  daemon: string;
  retries: number;
  triedAt: number;
  /** Since when another host has answered after each try. */
  rivalSince?: number;
}

export class BoxName {
  readonly #parts: Parts;
  /** When the box last had each. */
  readonly #ownAddresses = new Map<string, number>();
  #attempt: Attempt | undefined;
  /** The name that the household knows the box by. */
  #known: string;
  #settledAt: number;
  #published: string | undefined;

  constructor(parts: Parts) {
    this.#parts = parts;
    this.#known = this.#wanted;
    this.#settledAt = parts.now();
  }

  /** The box's name, while the network agrees that it is. */
  get held(): string | undefined {
    return this.#published === this.#wanted ? this.#published : undefined;
  }

  /** The name that Avahi has in its place, if any. */
  get passing(): string | undefined {
    return this.held ? undefined : this.#published;
  }

  get #wanted(): string {
    return this.#parts.identity.value.name;
  }

  async rename(name: string): Promise<void> {
    const { identity, alerts } = this.#parts;
    if (name !== this.#wanted && (await this.#rival(name).catch(() => undefined)))
      throw new KeeperError('exists', `name: another device on the network is called ${name}.local.`, {
        problem: 'box_name_taken',
        field: 'name',
        name,
      });
    identity.update({ name });
    alerts.set('name', []);
  }

  /** Call it every few seconds. */
  async tend(): Promise<void> {
    const { avahi, now } = this.#parts;
    this.#noteAddresses();
    const look = await avahi.look();
    const name = this.#wanted;
    if (!look.isSettled && now() - this.#settledAt < STUCK_MS) return;
    this.#settledAt = now();
    if (!look.isSettled) return avahi.restart();

    if (look.name === name) {
      this.#attempt = undefined;
      this.#published = this.#known = name;
      return avahi.publish(look);
    }
    if (this.#attempt?.name === name && this.#attempt.daemon === look.daemon) return this.#contend(this.#attempt, look);
    if (await avahi.tryName(name)) this.#attempt = { name, daemon: look.daemon, retries: 0, triedAt: now() };
  }

  /** A box that nobody has set up yet may have started first, as after a power cut, and taken an older one's name. */
  async giveWay(): Promise<void> {
    const { avahi, identity, hasOwner } = this.#parts;
    const name = this.held;
    if (!name || hasOwner() || !(await avahi.isClaimed(name))) return;
    if (hasOwner() || name !== this.#wanted) return;
    const [, stem = name, number = '1'] = /^(.+)-(\d+)$/.exec(name) ?? [];
    identity.update({ name: `${stem}-${Number(number) + 1}` });
  }

  async #contend(attempt: Attempt, look: Look): Promise<void> {
    const { avahi, hasOwner, now } = this.#parts;
    const { name } = attempt;
    const isEstablished = hasOwner() && this.#known === name;
    this.#published = look.name;
    await avahi.publish(look, isEstablished ? name : undefined);
    if (now() - attempt.triedAt < Math.min(attempt.retries * PAUSE_STEP_MS, LONGEST_PAUSE_MS)) return;

    const rival = await this.#rival(name);
    if (name !== this.#wanted) return;
    attempt.rivalSince = rival ? (attempt.rivalSince ?? now()) : undefined;
    // Measured to the last try, since an answer alone may come from the cache of a host that has gone.
    const disputed = attempt.triedAt - (attempt.rivalSince ?? Infinity);
    if (rival && disputed >= (isEstablished ? ESTABLISHED_PATIENCE_MS : NEWCOMER_PATIENCE_MS))
      return this.#concede(name, look.name, rival);
    if (!(await avahi.tryName(name))) return;
    attempt.retries++;
    attempt.triedAt = now();
  }

  #concede(lost: string, name: string, rival: string): void {
    const { identity, alerts, hasOwner } = this.#parts;
    const message = `Another device (${rival}) answers to ${lost}.local, so the box is now ${name}.local.`;
    console.log(message);
    identity.update({ name });
    if (hasOwner()) alerts.set('name', [{ kind: 'name_changed', subject: `${name}.local`, message }]);
  }

  /** The address that answers for the name, unless it is or lately was the box's own. */
  async #rival(name: string): Promise<string | undefined> {
    const address = await Promise.race([this.#parts.avahi.resolve(name), setTimeout(ANSWER_MS, undefined)]);
    this.#noteAddresses();
    return address && !this.#ownAddresses.has(address) ? address : undefined;
  }

  #noteAddresses(): void {
    const now = this.#parts.now();
    for (const address of this.#parts.addresses()) this.#ownAddresses.set(address, now);
    for (const [address, seen] of this.#ownAddresses) if (now - seen > ECHO_MS) this.#ownAddresses.delete(address);
  }
}
