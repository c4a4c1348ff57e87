import type { Ledger } from '../ledger/ledger.ts';

/** How callers may reach the box. */
export class Transport {
  readonly #ledger: Ledger;

  constructor(ledger: Ledger) {
    this.#ledger = ledger;
  }

  get httpsOnly(): boolean {
    return this.#ledger.setting<boolean>('https_only') ?? false;
  }

  set httpsOnly(isRequired: boolean) {
    this.#ledger.setSetting('https_only', isRequired);
  }
}
