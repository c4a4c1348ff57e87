import { DAY, HOUR } from '../../base/limits.ts';
import { Occasions } from '../../ledger/occasions.ts';
import type { Site } from './site.ts';

/** Older ones are thinned to one a day. */
const HOURLY = 12 * HOUR;
const MOST = 48;

/** Windows' Previous Versions: a snapshot of the checkout for each hour in which it changed, for the trash window. */
export class PreviousVersions {
  /** The checkout has changed since the last. */
  isBehind = false;
  readonly #site: Site;
  readonly #occasions: Occasions;
  #seconds: number[] | undefined;

  constructor(site: Site) {
    this.#site = site;
    this.#occasions = new Occasions(site);
  }

  /** With `mayKeep`, it also takes one if that is due. */
  async tend(mayKeep: boolean): Promise<void> {
    const { engine, checkout, clock, trash } = this.#site;
    const { versions } = engine.folders;
    const seconds = (this.#seconds ??= (await versions?.list(checkout.volume)) ?? []);
    const ageOf = (second: number | undefined): number => Math.abs(clock.now() - 1000 * (second ?? -Infinity));
    const dayOf = (second = 0): number => Math.floor((1000 * second) / DAY);
    const surplus = seconds.filter(
      (second, at) =>
        checkout.stale_versions ||
        at < seconds.length - MOST ||
        ageOf(second) > trash.window() ||
        (ageOf(second) > HOURLY && dayOf(second) === dayOf(seconds[at - 1])),
    );
    // Those of the day would otherwise go one by one through the night.
    for (const second of this.#occasions.take() || checkout.stale_versions ? surplus : []) {
      await versions?.drop(checkout.volume, second);
      seconds.splice(seconds.indexOf(second), 1);
    }
    if (checkout.stale_versions) this.#site.note({ stale_versions: 0 });
    if (!versions || !mayKeep || (seconds.length && !(this.isBehind && ageOf(seconds.at(-1)) >= HOUR))) return;
    const second = Math.floor(clock.now() / 1000);
    this.isBehind = false;
    await versions.keep(checkout.volume, second);
    seconds.push(second);
  }
}
