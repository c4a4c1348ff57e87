import { untrack } from 'svelte';
import type { Loadable, Page } from './resource.svelte.ts';

const MOST_RELOADED = 1000;

export type Fetch<Request, Answer> = (request: Request & { cursor?: string; limit: number }) => Promise<Answer>;

/**
 * A list under filters. It keeps its rows on show until those of the latest request arrive, and drops any earlier
 * answer. Without a request it has no value. Make it while a component is created.
 */
export class Steady<Request extends object, Answer extends Page<unknown>> implements Loadable<Answer> {
  value = $state.raw<Answer>();
  error = $state.raw<unknown>();
  /** Names the request that `value` or `error` answers. */
  answered = $state<string>();
  readonly #request: () => Request | undefined;
  readonly #fetch: Fetch<Request, Answer>;
  readonly #size: number;
  readonly asked = $derived.by(() => JSON.stringify(this.#request()) as string | undefined);
  #turn = 0;

  constructor(request: () => Request | undefined, fetch: Fetch<Request, Answer>, size: number) {
    this.#request = request;
    this.#fetch = fetch;
    this.#size = size;
    $effect(() => {
      void this.asked;
      void untrack(() => this.reload());
    });
  }

  get isStale(): boolean {
    return this.asked !== this.answered;
  }

  /** With as many rows as it has now, unless the request has changed. */
  async reload(): Promise<void> {
    const [turn, asked, request] = [++this.#turn, this.asked, this.#request()];
    const shown = this.isStale ? 0 : (this.value?.items.length ?? 0);
    const limit = Math.min(MOST_RELOADED, Math.max(this.#size, shown));
    let value: Answer | undefined;
    let error: unknown;
    try {
      value = request && (await this.#fetch({ ...request, limit }));
    } catch (thrown) {
      // Rows that answer this same request stay, with whatever is open over them.
      [value, error] = [this.isStale ? undefined : this.value, thrown];
    }
    if (turn === this.#turn) [this.value, this.error, this.answered] = [value, error, asked];
  }

  async more(): Promise<void> {
    const [shown, asked, request] = [this.value, this.asked, this.#request()];
    if (!shown?.next_cursor || !request || this.isStale) return;
    const next = await this.#fetch({ ...request, cursor: shown.next_cursor, limit: this.#size });
    if (asked !== this.asked) return;
    this.#turn++;
    this.value = { ...next, items: [...shown.items, ...next.items] };
  }
}
