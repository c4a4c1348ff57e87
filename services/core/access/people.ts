import { Account, type Secrets } from '../../protocol/account.ts';
import { NasError } from '../base/errors.ts';
import type { Clock } from '../ledger/clock.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { DEFAULTS, LIMITS } from '../base/limits.ts';
import { keyOf, type TreePath } from '../base/paths.ts';
import type { Authority } from './authority.ts';
import { OWNER, type Lease, type Leases } from '../trust/leases.ts';
import { ACTIONS, Scope, type Grant } from '../trust/scope.ts';
import { pathsOf, type Anchor, type Anchors } from '../catalog/anchors.ts';

interface Parts {
  ledger: Ledger;
  clock: Clock;
  anchors: Anchors;
  leases: Leases;
  authority: Authority;
}

export interface Person {
  name: string;
  folders: TreePath[];
}

function grantsOn(paths: TreePath[]): Grant[] {
  return paths.map((path) => ({ path, actions: [...ACTIONS] }));
}

/** The members of the household, each with folders in the default tree. */
export class People {
  readonly #parts: Parts;
  readonly #accounts = new Map<string, Account>();

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  list(): Person[] {
    const rows = this.#parts.ledger.all<{ name: string; folders: string }>(
      'SELECT name, folders FROM people ORDER BY name',
    );
    return rows.map(({ name, folders }) => {
      const anchors = JSON.parse(folders) as Anchor[];
      const places = this.#parts.anchors.places(anchors);
      return { name, folders: anchors.flatMap((anchor) => pathsOf(places, anchor)) };
    });
  }

  find(name: string): Person | undefined {
    return this.list().find((person) => person.name === name);
  }

  named(name: string): Person {
    const person = this.find(name);
    if (!person) throw new NasError('not_found', `There is nobody named ${name}. List the people.`);
    return person;
  }

  /** What a person acts through in the tree that members have folders in. */
  leaseOf(name: string): Lease {
    return this.#parts.leases.owner(DEFAULTS.tree, name);
  }

  /** The owner's is here only on the embedded engine. On ZFS the keeper has it. */
  account(name: string): Account {
    const { ledger, clock } = this.#parts;
    const id = `account ${name}`;
    const store = {
      get value(): Secrets {
        return ledger.setting<Secrets>(id) ?? { failures: 0 };
      },
      update: (fields: Partial<Secrets>): void => ledger.setSetting(id, { ...store.value, ...fields }),
    };
    const account = this.#accounts.get(name) ?? new Account(store, { uptime: () => clock.age(), openClaim: false });
    this.#accounts.set(name, account);
    return account;
  }

  async add({ name, folders }: Person, password: string): Promise<void> {
    const { ledger, clock } = this.#parts;
    if ([OWNER, 'box'].includes(name) || this.find(name))
      throw new NasError('already_exists', `The name ${name} is taken. Use another.`);
    if (this.list().length >= LIMITS.people)
      throw new NasError('quota_exceeded', `A box has at most ${LIMITS.people} people.`);
    await this.account(name).reset(password);
    ledger.transaction(() => {
      ledger.insert('people', { name, folders: '[]', created_at: clock.now() });
      this.setFolders(name, folders);
    });
  }

  /** Leases that reach outside the new folders are revoked. Returns their ids. */
  setFolders(name: string, folders: TreePath[]): string[] {
    const { ledger, anchors, leases, authority } = this.#parts;
    return ledger.transaction(() => {
      const held = JSON.stringify(folders.map((path) => anchors.at(DEFAULTS.tree, 'moves', path)));
      ledger.run('UPDATE people SET folders = @held WHERE name = @name', { name, held });
      const scope = new Scope(grantsOn(folders), []);
      const strays = leases
        .ofPrincipal(name)
        .filter(({ parent, state }) => parent === null && state !== 'revoked')
        .filter(({ terms }) => terms.grants.some(({ path }) => !scope.allows('write', keyOf(path))));
      this.refresh(name);
      return strays.flatMap((lease) => authority.revoke(lease, OWNER));
    });
  }

  remove(name: string): string[] {
    const { ledger } = this.#parts;
    return ledger.transaction(() => {
      ledger.run('DELETE FROM people WHERE name = @name', { name });
      ledger.run('DELETE FROM settings WHERE id = @id', { id: `account ${name}` });
      return this.setFolders(name, []);
    });
  }

  /** Makes a member's lease cover their folders, and their agents' notes. */
  refresh(name: string): Lease {
    const { leases } = this.#parts;
    const { id, terms } = leases.owner(DEFAULTS.tree, name);
    const person = this.find(name);
    const notes = new Set(leases.ofPrincipal(name).flatMap((lease) => lease.terms.memory ?? []));
    leases.update(id, { terms: { ...terms, grants: grantsOn(person ? [...person.folders, ...notes] : []) } });
    return leases.get(id);
  }
}
