import { existsSync, readFileSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { Mutex } from 'async-mutex';
import { KeeperError, type Output, type UpsChoice, type UpsReading } from '../../protocol/verbs.ts';
import type { Alerts, Trouble } from '../alerts.ts';
import { RecordFile } from '../record.ts';
import type { Device, Nut } from './nut.ts';

interface Saved {
  choice: UpsChoice;
  /** Of the UPS that has answered, and is missed if it stops. */
  model?: string;
}

/** Longer than upsmon waits before it takes a UPS that was on battery for dead. */
const PATIENCE = 120_000;
const SCANS = 12;
const SHUTDOWN_SHOWN = 7 * 86_400_000;

/** Finds a UPS, has NUT look after it, and turns what it says into alerts. */
export class Ups {
  readonly #record: RecordFile<Saved>;
  readonly #nut: Nut;
  readonly #alerts: Alerts;
  readonly #now: () => number;
  readonly #turns = new Mutex();
  /** What NUT was last set up for: the choice, and the devices that were plugged in. */
  #seen: string | undefined;
  #device: Device | undefined;
  #reading: UpsReading | undefined;
  #heardAt: number;
  #misses = 0;

  constructor(state: string, nut: Nut, alerts: Alerts, now = (): number => performance.now()) {
    this.#record = new RecordFile<Saved>(join(state, 'ups.json'), { choice: { mode: 'auto' } });
    this.#nut = nut;
    this.#alerts = alerts;
    this.#now = now;
    this.#heardAt = now();
  }

  describe(): Output<'ups'> {
    const { choice, model } = this.#record.value;
    return { state: this.#state, choice, model, reading: this.#reading };
  }

  /** Call it once, at the start. */
  tellOfShutdown(): void {
    const { lastWords } = this.#nut;
    if (!existsSync(lastWords)) return;
    const down_at = statSync(lastWords).mtime.toISOString().replace(/\.\d+/, '');
    const status = readFileSync(lastWords, 'utf8');
    const [cause, why] = /\bLB\b/.test(status)
      ? ['low', "the power was out and the UPS's battery was low"]
      : status.trim()
        ? ['asked', 'the UPS asked for it']
        : ['silent', 'the UPS stopped answering while it was on battery'];
    const message = `The box shut itself down at ${down_at}, because ${why}. It is running again.`;
    this.#alerts.set('ups_shutdown', [
      { kind: 'ups_shut_down', subject: down_at, message, values: { down_at, cause } },
    ]);
    rmSync(lastWords);
  }

  async choose(choice: UpsChoice): Promise<void> {
    if (choice.mode === 'manual' && !this.#nut.hasDriver(choice.driver))
      throw new KeeperError('invalid', `driver: the box has none named ${choice.driver}.`, {
        problem: 'bad_ups_driver',
        field: 'driver',
      });
    await this.#turns.runExclusive(async () => {
      await this.#nut.stop();
      this.#record.update({ choice });
      [this.#seen, this.#device, this.#reading] = [undefined, undefined, undefined];
      this.forget();
    });
    await this.tend();
  }

  /** For a UPS that was taken away on purpose. */
  forget(): void {
    this.#record.update({ model: undefined });
    for (const source of ['ups', 'ups_contact']) this.#alerts.set(source, []);
  }

  tend(): Promise<void> {
    return this.#turns.runExclusive(async () => {
      await this.#follow();
      const before = this.#reading;
      this.#reading = this.#device && (await this.#nut.read());
      if (this.#reading) this.#heard(this.#reading, before);
      const { model: subject } = this.#record.value;
      const message = `The box has lost contact with the UPS ${subject}. Check its USB cable.`;
      if (subject && this.#state === 'lost') this.#alerts.set('ups_contact', [{ kind: 'ups_lost', subject, message }]);
      const shutdown = this.#alerts.standing().find(({ kind }) => kind === 'ups_shut_down');
      if (shutdown && Date.now() - shutdown.since > SHUTDOWN_SHOWN) this.#alerts.set('ups_shutdown', []);
    });
  }

  get #isOverdue(): boolean {
    return this.#now() - this.#heardAt >= PATIENCE;
  }

  get #state(): Output<'ups'>['state'] {
    const { choice, model } = this.#record.value;
    if (choice.mode === 'off') return 'off';
    if (this.#reading) return this.#reading.onBattery ? 'battery' : 'mains';
    if (!this.#device && !model) return 'none';
    if (!this.#isOverdue) return 'connecting';
    return model ? 'lost' : 'silent';
  }

  async #follow(): Promise<void> {
    const { choice } = this.#record.value;
    const plugged = choice.mode === 'off' ? [] : this.#nut.plugged();
    const seen = JSON.stringify([choice, plugged]);
    if (seen === this.#seen) return;
    const device = choice.mode === 'manual' ? choice : plugged.length ? await this.#nut.scan() : undefined;
    // A cable that comes loose in a power cut must still end in a shutdown, and a scan may fail on a busy device.
    if (!device && this.#device && !this.#isOverdue) return;
    if (!device && plugged.length && ++this.#misses % SCANS) return;
    if (device) await this.#nut.run(device, Boolean(this.#device) && !this.#reading);
    else await this.#nut.stop();
    if (device && !this.#device) this.#heardAt = this.#now();
    [this.#seen, this.#device] = [seen, device];
  }

  #heard({ model: subject, onBattery, needsBattery }: UpsReading, before: UpsReading | undefined): void {
    this.#heardAt = this.#now();
    if (subject !== this.#record.value.model) this.#record.updateIfAble({ model: subject });
    this.#alerts.set('ups_contact', []);
    // A flicker, or the UPS's own test of a few seconds, is seen once at most.
    if (onBattery && !before?.onBattery) return;
    const troubles: Trouble[] = [];
    const add = (kind: Trouble['kind'], message: string): number => troubles.push({ kind, subject, message });
    if (onBattery)
      add(
        'ups_on_battery',
        `The power is out, and the UPS ${subject} is on battery. The box will shut down before it runs out.`,
      );
    if (needsBattery) add('ups_battery_worn', `The battery of the UPS ${subject} is worn out. Replace it.`);
    this.#alerts.set('ups', troubles);
  }
}
