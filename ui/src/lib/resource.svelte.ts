export interface Loadable<Value> {
  value: Value | undefined;
  error: unknown;
  reload(): Promise<void>;
}

/** Loads again whenever state that `load` reads before its first await changes. Make it while a component is created. */
export class Resource<Value> implements Loadable<Value> {
  value = $state.raw<Value>();
  error = $state.raw<unknown>();
  readonly #load: () => Promise<Value>;
  #latest?: Promise<void>;

  constructor(load: () => Promise<Value>) {
    this.#load = load;
    $effect(() => {
      this.value = undefined;
      this.error = undefined;
      void this.reload();
    });
  }

  /** One that a later load overtakes waits for that, so that its caller never goes on with the old value. */
  reload(): Promise<void> {
    const turn: Promise<void> = this.#load()
      .then(
        (value) => ({ value, error: undefined }),
        (error: unknown) => ({ value: undefined, error }),
      )
      .then((outcome) => {
        if (turn !== this.#latest) return this.#latest;
        ({ value: this.value, error: this.error } = outcome);
      });
    return (this.#latest = turn);
  }
}

export interface Page<Item> {
  items: Item[];
  next_cursor?: string;
}

/** A list that is fetched a page at a time. */
export class Paged<Item> extends Resource<Page<Item>> {
  readonly #fetch: (cursor?: string) => Promise<Page<Item>>;

  constructor(fetch: (cursor?: string) => Promise<Page<Item>>) {
    super(() => fetch());
    this.#fetch = fetch;
  }

  async more(): Promise<void> {
    const shown = this.value;
    const { items, next_cursor } = await this.#fetch(shown?.next_cursor);
    if (shown && shown === this.value) this.value = { items: [...shown.items, ...items], next_cursor };
  }
}

/** Also loads again a while after each load has ended. */
export class Polled<Value> extends Resource<Value> {
  constructor(load: () => Promise<Value>, interval = 3000) {
    super(load);
    $effect(() => {
      let timer: ReturnType<typeof setTimeout> | undefined;
      const later = (): void =>
        void (timer = setTimeout(() => void this.reload().then(() => timer && later()), interval));
      later();
      return () => (timer = void clearTimeout(timer));
    });
  }
}
