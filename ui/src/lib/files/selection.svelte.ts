/* eslint-disable svelte/prefer-svelte-reactivity -- They are replaced whole. A signal for each of 50,000 keys would freeze the page. */

/** The paths from one place in the shown order up to, and without, another. They need not be loaded yet. */
export type PathsBetween = (start: number, end: number) => Promise<string[]> | string[];

/** What is ticked in a list. It holds paths, so what arrives after "Select all" is not deleted with the rest. */
export class Selection {
  #paths = $state.raw<ReadonlySet<string>>(new Set());
  readonly #between: PathsBetween;
  /** Where a range starts, and what was ticked besides. */
  #anchor: { index: number; besides: ReadonlySet<string> } | undefined;
  #pending: Promise<unknown> | undefined;

  constructor(between: PathsBetween) {
    this.#between = between;
  }

  get size(): number {
    return this.#paths.size;
  }

  has(path: string): boolean {
    return this.#paths.has(path);
  }

  /** Waits for a range that is still on its way. */
  async paths(): Promise<string[]> {
    await this.#pending;
    return [...this.#paths];
  }

  only(path: string, index: number): void {
    this.#take([path]);
    this.#anchor = { index, besides: new Set() };
  }

  toggle(path: string, index: number): void {
    this.set([path], !this.has(path));
    this.#anchor = { index, besides: this.#paths };
  }

  /** Ticks or unticks several, such as the photos of a day. */
  set(paths: string[], isTicked: boolean): void {
    this.#take(isTicked ? [...this.#paths, ...paths] : this.#paths.difference(new Set(paths)));
  }

  /** From the last one that was ticked, or else from `start`, to this one. */
  extend(index: number, start = index): Promise<void> {
    const anchor = (this.#anchor ??= { index: start, besides: this.#paths });
    return this.#fetch(Math.min(anchor.index, index), Math.max(anchor.index, index) + 1, anchor.besides);
  }

  all(count: number): Promise<void> {
    this.#anchor = undefined;
    return this.#fetch(0, count, []);
  }

  clear(): void {
    this.#take([]);
  }

  /** For when the order has changed, and a place in it means another file. */
  unanchor(): void {
    this.#anchor = undefined;
  }

  #take(paths: Iterable<string>): void {
    this.#paths = new Set(paths);
    this.#anchor = this.#pending = undefined;
  }

  async #fetch(start: number, end: number, besides: Iterable<string>): Promise<void> {
    const pending: Promise<void> = Promise.resolve(this.#between(start, end)).then((paths) => {
      if (this.#pending === pending) this.#paths = new Set([...besides, ...paths]);
    });
    await (this.#pending = pending).finally(() => this.#pending === pending && (this.#pending = undefined));
  }
}
