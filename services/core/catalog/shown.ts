import type { Ledger } from '../ledger/ledger.ts';
import type { Slot } from './entry.ts';
import { address } from './layer-state.ts';

/** A write that is not published yet may be taken back, so what it replaces still counts. */
function anyRow(index: string, condition: string): string {
  return `SELECT 1 FROM trees JOIN commits AS head ON head.id = trees.head
      CROSS JOIN entries ${index} ON entries.layer = trees.layer AND ${condition}
      WHERE until IS NULL OR until > head.seq OR EXISTS (
        SELECT 1 FROM layers JOIN commits AS base ON base.id = layers.base
        WHERE layers.kept AND base.layer = entries.layer AND base.seq >= since AND base.seq < until)
    UNION ALL
    SELECT 1 FROM json_each(@branches) JOIN layers ON layers.id = value
      CROSS JOIN entries ${index} ON entries.layer = layers.id AND ${condition}
      WHERE until IS NULL OR until >= layers.seq
    LIMIT 1`;
}

const IN_SLOT = 'entries.parent = @parent AND fold = @fold AND name = @name';
const FILE = anyRow('', `${IN_SLOT} AND +hash = @hash`);
const FOLDER = anyRow('', `${IN_SLOT} AND entries.type = 'directory'`);
const BYTES = anyRow('INDEXED BY entries_by_hash', 'hash = @hash');

/** What some head of main, some branch or the commit beneath one still shows. It knows the branches that there are when it is made. */
export class Shown {
  readonly #ledger: Ledger;
  readonly #branches: string;

  constructor(ledger: Ledger) {
    this.#ledger = ledger;
    const layers = ledger.all<{ id: number }>('SELECT id FROM layers WHERE kept AND branch IS NOT NULL');
    this.#branches = JSON.stringify(layers.map(({ id }) => id));
  }

  file(slot: Slot, hash: string): boolean {
    return this.#finds(FILE, { ...address(slot), hash });
  }

  folder(slot: Slot): boolean {
    return this.#finds(FOLDER, address(slot));
  }

  bytes(hash: string): boolean {
    return this.#finds(BYTES, { hash });
  }

  #finds(sql: string, parameters: object): boolean {
    return this.#ledger.get(sql, { ...parameters, branches: this.#branches }) !== undefined;
  }
}
