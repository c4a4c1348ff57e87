/** One place is reached at a time. A view stays open for a while, since the owner browses a folder at a time. */
import { Mutex } from 'async-mutex';
import { KeeperError } from '../../protocol/verbs.ts';
import { reach } from './places.ts';
import type { Restic } from './restic.ts';
import type { Place } from './vault.ts';
import type { View, Wanted } from './views.ts';
import type { Side } from './zfs-host.ts';

const KEPT_OPEN_MS = 120_000;

interface Visit {
  id: string;
  view: View;
  undo: AsyncDisposableStack;
  timer?: NodeJS.Timeout;
}

function shows({ view: { version, versions, tree, trees, top } }: Visit, wanted: Wanted): boolean {
  const usual = trees.includes('home') ? 'home' : trees[0];
  return top !== undefined && version.id === (wanted.version ?? versions[0]?.id) && tree === (wanted.tree ?? usual);
}

export class Access {
  readonly #turns = new Mutex();
  readonly #placeOf: (id: string) => Promise<Place>;
  #visit: Visit | undefined;

  constructor(placeOf: (id: string) => Promise<Place>) {
    this.#placeOf = placeOf;
  }

  get isBusy(): boolean {
    return this.#turns.isLocked() || this.#visit !== undefined;
  }

  /** What `work` leaves on `undo` is undone when it ends. */
  alone<Result>(work: (undo: AsyncDisposableStack) => Promise<Result>): Promise<Result> {
    return this.#turns.runExclusive(async () => {
      await this.#close();
      await using undo = new AsyncDisposableStack();
      return await work(undo);
    });
  }

  using<Result>(
    id: string,
    work: (target: Side | Restic, undo: AsyncDisposableStack) => Promise<Result>,
    isReadOnly = false,
  ): Promise<Result> {
    return this.alone(async (undo) => work(await reach(undo, await this.#placeOf(id), { id, isReadOnly }), undo));
  }

  viewing<Result>(
    id: string,
    wanted: Wanted,
    open: (undo: AsyncDisposableStack) => Promise<View>,
    work: (view: View) => Promise<Result>,
  ): Promise<Result> {
    return this.#turns.runExclusive(async () => {
      if (this.#visit?.id !== id || !shows(this.#visit, wanted)) {
        await this.#close();
        await using undo = new AsyncDisposableStack();
        this.#visit = { id, view: await open(undo), undo: undo.move() };
      }
      const visit = this.#visit;
      clearTimeout(visit.timer);
      try {
        return await work(visit.view);
      } catch (error) {
        // Its disk or its connection may have gone, and the next try should find that out.
        if (!(error instanceof KeeperError && error.fault === 'missing')) await this.#close();
        throw error;
      } finally {
        const close = (): void =>
          void this.#turns.runExclusive(() => (this.#visit === visit ? this.#close() : undefined));
        visit.timer = setTimeout(close, KEPT_OPEN_MS).unref();
      }
    });
  }

  async #close(): Promise<void> {
    const visit = this.#visit;
    this.#visit = undefined;
    await visit?.undo.disposeAsync().catch((error: Error) => console.error(error.message));
  }
}
