import { NasError } from '../base/errors.ts';
import { sha256, newToken } from '../base/ids.ts';
import type { Ledger } from '../ledger/ledger.ts';

/** The token that opens /metrics, and nothing else. */
export class MetricsToken {
  readonly #ledger: Ledger;

  constructor(ledger: Ledger) {
    this.#ledger = ledger;
  }

  get exists(): boolean {
    return Boolean(this.#ledger.setting('metrics_token'));
  }

  /** The one before it stops working. */
  issue(): string {
    const token = newToken('nas_metrics');
    this.#ledger.setSetting('metrics_token', sha256(token));
    return token;
  }

  revoke(): void {
    this.#ledger.setSetting('metrics_token', null);
  }

  require(token: string | undefined): void {
    if (!token || sha256(token) !== this.#ledger.setting('metrics_token'))
      throw new NasError('unauthenticated', 'This needs the metrics token. Make one with: nas system metrics on');
  }
}
