import { call, type Reply } from '#lib/api.ts';
import { lastAtMost, type Day } from './layout.ts';

export type Photo = Reply<'operator/photos/list'>['photos'][number];

/** A place in the timeline that stays where it is when other days gain or lose photos. */
export interface Place {
  day: string;
  skip: number;
}

const PAGE = 120;
const LARGEST_PAGE = 1000;

/** A person's timeline: the count of every day, and the photos of those parts that have been looked at. */
export class Library {
  days = $state.raw<Day[]>();
  undated = $state(0);
  error = $state.raw<unknown>();
  /** By day. Those of a day that has changed stay on show until the new ones arrive. */
  // eslint-disable-next-line svelte/prefer-svelte-reactivity -- `#arrivals` tells of its changes, a page at a time.
  readonly #loaded = new Map<string, { mark: number; photos: (Photo | undefined)[] }>();
  #arrivals = $state(0);
  #version: string | undefined;
  #refreshes = 0;
  #shown = { start: 0, end: 0 };
  #isFilling = false;

  get count(): number {
    const last = this.days?.at(-1);
    return last ? last.first + last.count : 0;
  }

  at(index: number): Photo | undefined {
    void this.#arrivals;
    const { day, skip } = this.placeOf(index);
    return this.#loaded.get(day)?.photos[skip];
  }

  placeOf(index: number, days = this.days ?? []): Place {
    const { day = '', first = 0 } = days[lastAtMost(days, 'first', index)] ?? {};
    return { day, skip: index - first };
  }

  /** Or of what follows, if that place is no more. */
  indexOf({ day, skip }: Place): number {
    const found = this.days?.find((each) => each.day <= day);
    if (!found) return this.count - 1;
    return found.first + (found.day === day ? Math.min(skip, found.count - 1) : 0);
  }

  /** Where a photo that has been loaded is now. */
  find({ path, taken }: Photo): number {
    void this.#arrivals;
    const day = taken.slice(0, 10);
    const skip = this.#loaded.get(day)?.photos.findIndex((photo) => photo?.path === path) ?? 0;
    return this.indexOf({ day, skip: Math.max(0, skip) });
  }

  /** Never fails, and keeps what it has if the box does not answer. */
  async refresh(): Promise<void> {
    const turn = ++this.#refreshes;
    try {
      const { version, days, undated } = await call('operator/photos/days', { unless: this.#version });
      if (turn !== this.#refreshes) return;
      let total = 0;
      if (days) this.days = days.map((day) => ({ ...day, first: (total += day.count) - day.count }));
      [this.#version, this.undated, this.error] = [version, undated, undefined];
    } catch (error) {
      if (turn === this.#refreshes) this.error = error;
      return;
    }
    await this.#fill();
  }

  /** Loads what is on the screen. What a scrubber passes over while one page is on its way is never asked for. */
  show(start: number, end: number): void {
    this.#shown = { start, end };
    void this.#fill();
  }

  async between(start: number, end: number): Promise<Photo[]> {
    for (let from = this.#firstMissing(start, end); from !== undefined;) {
      const limit = Math.min(LARGEST_PAGE, Math.max(PAGE, end - from));
      await this.#fetch(from, limit);
      from = this.#firstMissing(from + limit, end);
    }
    const current = Array.from({ length: end - start }, (_, at) => this.#current(start + at));
    return current.filter((photo) => photo !== undefined);
  }

  async #fill(): Promise<void> {
    if (this.#isFilling) return;
    this.#isFilling = true;
    try {
      // What a page has failed to bring is gone, as the next refresh will say.
      for (let tried, missing; (missing = this.#firstMissing(this.#shown.start, this.#shown.end)) !== undefined;) {
        if (missing === tried) break;
        tried = missing;
        await this.#fetch(missing - (missing % PAGE), PAGE);
      }
    } catch (error) {
      this.error = error;
    } finally {
      this.#isFilling = false;
    }
  }

  #current(index: number): Photo | undefined {
    const days = this.days ?? [];
    const day = days[lastAtMost(days, 'first', index)];
    const loaded = day && this.#loaded.get(day.day);
    return day && loaded?.mark === day.mark ? loaded.photos[index - day.first] : undefined;
  }

  #firstMissing(start: number, end: number): number | undefined {
    for (let index = start; index < Math.min(end, this.count); index++) if (!this.#current(index)) return index;
    return undefined;
  }

  async #fetch(index: number, limit: number): Promise<void> {
    const days = this.days ?? [];
    const from = this.placeOf(index);
    const { photos } = await call('operator/photos/list', { ...from, limit });
    for (const [day, ofDay] of Map.groupBy(photos, ({ taken }) => taken.slice(0, 10))) {
      const mark = days.find((each) => each.day === day)?.mark;
      if (mark === undefined) continue;
      const had = this.#loaded.get(day);
      const loaded = had?.mark === mark ? had : { mark, photos: [] };
      const skip = day === from.day ? from.skip : 0;
      ofDay.forEach((photo, at) => (loaded.photos[skip + at] = photo));
      this.#loaded.set(day, loaded);
    }
    this.#arrivals++;
  }
}
