import { NasError } from '../errors.ts';
import type { Clock } from '../ledger/clock.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { policySchema, type Policy } from './document.ts';

/** Version 0 is the default, which nobody wrote. */
export interface PolicyVersion {
  version: number;
  policy: Policy;
  author?: string;
  created_at?: number;
}

/** Every version of each tree's policy. */
export class Policies {
  readonly #ledger: Ledger;
  readonly #clock: Clock;

  constructor(ledger: Ledger, clock: Clock) {
    this.#ledger = ledger;
    this.#clock = clock;
  }

  /** By default, the one in force. */
  get(tree: string, version?: number): PolicyVersion {
    const row = this.#ledger.get<{ version: number; document: string; author: string; created_at: number }>(
      `SELECT version, document, author, created_at FROM policies
       WHERE tree = @tree AND version = coalesce(@version, version) ORDER BY version DESC LIMIT 1`,
      { tree, version },
    );
    if (!row && version) throw new NasError('not_found', `The policy has no version ${version}. Show the current one.`);
    if (!row) return { version: 0, policy: policySchema.parse({}) };
    const { document, ...rest } = row;
    return { ...rest, policy: JSON.parse(document) as Policy };
  }

  /** With `baseVersion`, only if nobody has changed it since. */
  save(tree: string, policy: Policy, author: string, baseVersion?: number): PolicyVersion {
    const current = this.get(tree);
    if (baseVersion !== undefined && baseVersion !== current.version) {
      throw new NasError('stale_read', `The policy is at version ${current.version} now. Show it, and edit that.`);
    }
    const document = JSON.stringify(policy);
    if (document === JSON.stringify(current.policy)) return current;
    this.#ledger.insert('policies', {
      tree,
      version: current.version + 1,
      document,
      author,
      created_at: this.#clock.now(),
    });
    return this.get(tree);
  }
}
