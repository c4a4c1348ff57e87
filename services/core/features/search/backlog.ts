import { ROOT_ENTRY, type Entry } from '../../catalog/entry.ts';
import { childOf, keyOf, ROOT } from '../../base/paths.ts';
import type { Ask } from './channel.ts';
import type { Described } from './chores.ts';
import { STAGES } from './content.ts';
import { GONE, type Chore, type IndexFile } from './index-file.ts';
import type { Supply } from './supply.ts';
import type { Service } from './worker.ts';

interface Parts {
  supply: Supply;
  ask: Ask<Service>;
  index: () => IndexFile;
  /** Resolves when no ordinary indexing is under way: to false if the box stops or has no room. */
  mayGoOn: () => Promise<boolean>;
}

const FACTS_AT_ONCE = 32;

/** Bytes are found by their hash, and a parser needs only the name. */
function entryOf({ hash, size, name }: Chore): Entry {
  const path = childOf(ROOT, name);
  return { ...ROOT_ENTRY, type: 'file', path, key: keyOf(path), hash, size };
}

/**
 * The slow work that follows indexing: photos' facts, then the scans in documents, then the text in pictures. The index's
 * file holds what is left, so a restart loses none of it. No search waits for it.
 */
export class Backlog {
  readonly #parts: Parts;
  #job: Promise<void> | undefined;
  #isRetryDue: boolean;

  constructor(parts: Parts) {
    this.#parts = parts;
    this.#isRetryDue = parts.index().hasSetAside();
  }

  get isEmpty(): boolean {
    return !this.#isRetryDue && this.#parts.index().chores(1).length === 0;
  }

  work(): Promise<void> {
    if (!this.#job && !this.isEmpty) this.#job = this.#work().finally(() => (this.#job = undefined));
    return this.#job ?? Promise.resolve();
  }

  async #work(): Promise<void> {
    const { ask, index, mayGoOn } = this.#parts;
    if (this.#isRetryDue) await ask('takeUpAgain');
    this.#isRetryDue = false;
    while (await mayGoOn()) {
      const chores = index().chores(FACTS_AT_ONCE);
      if (!chores[0]) return;
      if (chores[0].todo === STAGES.facts) await this.#describe(chores.filter(({ todo }) => todo === STAGES.facts));
      else await this.#recognise(chores[0]);
    }
  }

  async #describe(chores: Chore[]): Promise<void> {
    const { ask, index, supply } = this.#parts;
    const described: Described[] = [];
    for (const chore of chores) {
      const { hash, kind, mime } = chore;
      const known = index().factsOf(hash);
      const facts = known ? { value: known } : await supply.factsAnywhere(entryOf(chore), { kind, mediaType: mime });
      if ('value' in facts) described.push({ hash, mime, facts: facts.value });
      else await ask('setAside', hash, 'problem' in facts ? facts.problem : GONE);
    }
    await ask('addFacts', described);
  }

  async #recognise(chore: Chore): Promise<void> {
    const { ask, supply } = this.#parts;
    const reading = await supply.recognise(entryOf(chore));
    if (!('value' in reading)) return ask('setAside', chore.hash, 'problem' in reading ? reading.problem : GONE);
    const { unrecognised, problem = 'its text could not be recognised' } = reading.value;
    if (unrecognised) return ask('setAside', chore.hash, problem);
    // It may have been forgotten while its text was being recognised.
    if (!(await ask('addRecognised', chore.hash, reading.value))) await supply.erase([chore.hash]);
  }
}
