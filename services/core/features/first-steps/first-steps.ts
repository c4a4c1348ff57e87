import { ROOT } from '../../base/paths.ts';
import type { Ledger } from '../../ledger/ledger.ts';
import type { Gates } from '../../review/gates.ts';
import type { Lease, Leases } from '../../trust/leases.ts';
import { AGENTS } from '../../trust/notes-folder.ts';
import type { Views } from '../../view/views.ts';
import { some } from '../../../storage/slices.ts';

interface Parts {
  ledger: Ledger;
  leases: Leases;
  gates: Gates;
  views: Views;
}

export interface Progress {
  hasFiles: boolean;
  /** Their newest agent that is in force. */
  agent?: Lease;
  hasMetGate: boolean;
}

/** How far a person has come with the three things that a first visit leads to. */
export class FirstSteps {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** Nothing, once they are all done or have been put away. */
  async of(person: Lease): Promise<Progress | undefined> {
    const { ledger, leases, gates, views } = this.#parts;
    const { tree, principal } = person;
    if (ledger.setting<boolean>(`introduced ${person.id}`)) return undefined;
    const hasMetGate = gates.hasAgentAsked(principal);
    const entries = views.reader(person, undefined).browse(ROOT).entries(Infinity);
    const hasFiles = await some(entries, (entry) => entry?.type === 'file' && !entry.path.startsWith(`${AGENTS}/`));
    if (hasFiles && hasMetGate) return void this.putAway(person);
    return { hasFiles, hasMetGate, agent: leases.list({ tree, principal, top: true }).at(-1) };
  }

  putAway(person: Lease): void {
    this.#parts.ledger.setSetting(`introduced ${person.id}`, true);
  }
}
