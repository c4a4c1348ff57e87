/** Lets what is on the screen load a few at a time. A browser has six connections to a box, and the page's calls need some. */

/** Begins to load, and calls `done` when that has ended. `signal` says that it is no longer wanted. */
export type Load = (done: () => void, signal: AbortSignal) => void;

export class Turns {
  readonly #waiting = new Set<Element>();
  readonly #loads = new Map<Element, { load: Load; signal: AbortSignal }>();
  readonly #observer = new IntersectionObserver((changes) => this.#seen(changes), { rootMargin: '200px' });
  #free: number;

  constructor(atOnce: number) {
    this.#free = atOnce;
  }

  /** Loads once `element` is near the screen and its turn has come. Returns what gives that up. */
  add(element: Element, load: Load): () => void {
    const left = new AbortController();
    this.#loads.set(element, { load, signal: left.signal });
    this.#observer.observe(element);
    return () => {
      this.#forget(element);
      left.abort();
    };
  }

  #seen(changes: IntersectionObserverEntry[]): void {
    for (const { target, isIntersecting } of changes)
      if (isIntersecting && this.#loads.has(target)) this.#waiting.add(target);
      else this.#waiting.delete(target);
    this.#next();
  }

  #next(): void {
    for (const element of this.#waiting) {
      const turn = this.#loads.get(element);
      if (this.#free === 0 || !turn) return;
      this.#forget(element);
      this.#free--;
      let isOver = false;
      const done = (): void => {
        if (isOver) return;
        isOver = true;
        this.#free++;
        // Its neighbours are often leaving in the same breath.
        queueMicrotask(() => this.#next());
      };
      turn.signal.addEventListener('abort', done);
      turn.load(done, turn.signal);
    }
  }

  #forget(element: Element): void {
    this.#observer.unobserve(element);
    this.#waiting.delete(element);
    this.#loads.delete(element);
  }
}

export const pictureTurns = new Turns(4);
export const videoTurns = new Turns(1);
