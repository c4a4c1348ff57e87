import { session } from './session.svelte.ts';

/** What a person has typed or ticked. It outlasts a failure, a reload and signing in again, until its tab closes. */
export class Kept<Value> {
  #value = $state.raw<Value>();
  readonly #key: string;

  constructor(name: string) {
    this.#key = `${session.box?.person?.name} ${name}`;
    this.#value = (JSON.parse(sessionStorage.getItem(this.#key) ?? 'null') as Value | null) ?? undefined;
  }

  get value(): Value | undefined {
    return this.#value;
  }

  set value(value: Value | undefined) {
    this.#value = value;
    try {
      if (value === undefined) sessionStorage.removeItem(this.#key);
      else sessionStorage.setItem(this.#key, JSON.stringify(value));
    } catch {
      // It is larger than the browser stores, and lasts as long as the page.
    }
  }
}
