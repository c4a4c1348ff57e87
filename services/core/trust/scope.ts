import { ancestorsOf, isWithin, keyOf, ROOT, type PathKey, type TreePath } from '../base/paths.ts';
import { AGENTS, roleOfNote } from './notes-folder.ts';

export const ACTIONS = ['list', 'read', 'write', 'propose'] as const;
export type Action = (typeof ACTIONS)[number];

export interface Grant {
  path: TreePath;
  actions: Action[];
}

const IMPLIED: Record<Action, Action[]> = {
  list: ['list'],
  read: ['read', 'list'],
  write: ['write', 'read', 'list'],
  propose: ['propose'],
};

/** Which agents' notes tell of what a scope may not read. */
export interface Veil {
  notesIn(folder: PathKey): PathKey[];
  hides(note: PathKey, scope: Scope): boolean;
}

/** The paths and actions of one lease. Grants add up, and an exclusion beats any grant. */
export class Scope {
  readonly #grants: { key: PathKey; actions: Set<Action> }[];
  readonly #excluded: Set<PathKey>;
  readonly #veil: Veil | undefined;
  readonly #given: PathKey[];

  constructor(grants: Grant[], exclude: TreePath[], memory?: TreePath, veil?: Veil) {
    this.#veil = veil;
    const implied: Grant[] = memory ? [{ path: memory, actions: ['write', 'propose'] }] : [];
    this.#given = grants.map(({ path }) => keyOf(path));
    this.#grants = [...grants, ...implied].map(({ path, actions }) => ({
      key: keyOf(path),
      actions: new Set(actions.flatMap((action) => IMPLIED[action])),
    }));
    this.#excluded = new Set(exclude.map(keyOf));
  }

  allows(action: Action, key: PathKey): boolean {
    return this.#grants.some((grant) => grant.actions.has(action) && isWithin(key, grant.key)) && !this.excludes(key);
  }

  /** The folder for notes does not count. */
  allowsAnywhere(action: Action): boolean {
    return this.#given.some((key) => this.allows(action, key));
  }

  /** Whether it allows all that another does. */
  covers(other: Scope): boolean {
    return (
      other.#grants.every(
        ({ key, actions }) => other.excludes(key) || [...actions].every((action) => this.allows(action, key)),
      ) && [...this.#excluded].every((key) => other.isUnderExclusion(key))
    );
  }

  /** The granted paths beneath which it may do this, exclusions aside. */
  roots(action: Action): PathKey[] {
    return this.#grants.filter(({ actions }) => actions.has(action)).map(({ key }) => key);
  }

  /** Whether this is a folder on the way to a granted path. */
  leadsIn(key: PathKey): boolean {
    const leads = (grant: PathKey): boolean => grant !== key && isWithin(grant, key) && this.allows('list', grant);
    return key === ROOT || this.#grants.some((grant) => leads(grant.key));
  }

  sees(entry: { key: PathKey; type: string }): boolean {
    return this.allows('list', entry.key) || (entry.type === 'directory' && this.leadsIn(entry.key));
  }

  /** What is hidden beneath a folder. */
  hiddenIn(folder: PathKey): PathKey[] {
    const notes = isWithin(folder, keyOf(AGENTS)) || folder === ROOT ? (this.#veil?.notesIn(folder) ?? []) : [];
    return [...new Set([...this.exclusionsIn(folder), ...notes.filter((key) => this.excludes(key))])];
  }

  exclusionsIn(folder: PathKey): PathKey[] {
    return [...this.#excluded].filter((key) => key !== folder && isWithin(key, folder));
  }

  excludes(key: PathKey): boolean {
    return this.isUnderExclusion(key) || (!!this.#veil && !!roleOfNote(key) && this.#veil.hides(key, this));
  }

  isUnderExclusion(key: PathKey): boolean {
    const excluded = this.#excluded;
    return excluded.size > 0 && [ROOT, ...ancestorsOf(key), key].some((above) => excluded.has(above));
  }
}
