import { Mutex } from 'async-mutex';
import { Account, type Secrets } from '../../protocol/account.ts';
import { NasError } from '../base/errors.ts';
import type { Clock } from '../ledger/clock.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { DEFAULTS, LIMITS } from '../base/limits.ts';
import { keyOf, type TreePath } from '../base/paths.ts';
import type { Authority } from './authority.ts';
import { Strangers } from './strangers.ts';
import { OWNER, type Lease, type Leases } from '../trust/leases.ts';
import { ACTIONS, Scope, type Grant } from '../trust/scope.ts';
import { pathsOf, type Anchor, type Anchors } from '../catalog/anchors.ts';
import type { Catalog } from '../catalog/catalog.ts';

interface Parts {
  ledger: Ledger;
  clock: Clock;
  catalog: Catalog;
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
  readonly strangers: Strangers;
  readonly #parts: Parts;
  readonly #adding = new Mutex();
  readonly #accounts = new Map<string, Account>();

  constructor(parts: Parts) {
    this.#parts = parts;
    this.strangers = new Strangers(parts);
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
    if (person) return person;
    throw new NasError('not_found', `There is nobody named ${name}. List the people.`, {
      problem: 'no_such_person',
      name,
    });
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
        return ledger.setting<Secrets>(id) ?? {};
      },
      update: (fields: Partial<Secrets>): void => ledger.setSetting(id, { ...store.value, ...fields }),
    };
    const account =
      this.#accounts.get(name) ??
      new Account(store, {
        uptime: () => clock.age(),
        now: () => clock.now(),
        openClaim: false,
        strangers: name === OWNER ? undefined : this.strangers.at(name),
      });
    this.#accounts.set(name, account);
    return account;
  }

  async add({ name, folders }: Person, password: string): Promise<void> {
    const { ledger, clock } = this.#parts;
    await this.#adding.runExclusive(async () => {
      if ([OWNER, 'box'].includes(name) || this.find(name)) {
        const details = { problem: 'person_taken', field: 'name', name };
        throw new NasError('already_exists', `The name ${name} is taken. Use another.`, details);
      }
      if (this.list().length >= LIMITS.people) {
        const details = { problem: 'too_many_people', limit: LIMITS.people };
        throw new NasError('quota_exceeded', `A box has at most ${LIMITS.people} people.`, details);
      }
      await this.account(name).reset(password);
      ledger.transaction(() => {
        this.#makeWay(name);
        ledger.insert('people', { name, folders: '[]', created_at: clock.now() });
        this.setFolders(name, folders);
      });
    });
  }

  /** Leases that reach into what is taken away are revoked. Returns their ids. */
  setFolders(name: string, folders: TreePath[]): string[] {
    const { ledger, anchors } = this.#parts;
    return ledger.transaction(() => {
      const [had, has] = [this.named(name).folders, folders].map((paths) => new Scope(grantsOn(paths), []));
      const isLost = ({ path }: Grant): boolean =>
        !!had?.allows('write', keyOf(path)) && !has?.allows('write', keyOf(path));
      const strays = this.#given(name).filter(({ terms }) => terms.grants.some(isLost));
      const held = JSON.stringify(folders.map((path) => anchors.at(DEFAULTS.tree, 'moves', path)));
      ledger.run('UPDATE people SET folders = @held WHERE name = @name', { name, held });
      return this.#revoke(name, strays);
    });
  }

  remove(name: string): string[] {
    const { ledger } = this.#parts;
    this.#accounts.delete(name);
    return ledger.transaction(() => {
      ledger.run('DELETE FROM people WHERE name = @name', { name });
      ledger.run('DELETE FROM settings WHERE id = @id', { id: `account ${name}` });
      return this.#revoke(name, this.#given(name));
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

  #given(name: string): Lease[] {
    return this.#parts.leases.ofPrincipal(name).filter(({ parent, state }) => parent === null && state !== 'revoked');
  }

  #revoke(name: string, leases: Lease[]): string[] {
    this.refresh(name);
    return leases.flatMap((lease) => this.#parts.authority.revoke(lease, OWNER));
  }

  /** What an earlier bob left is bob_1's from now on, which is no name that a person can have. */
  #makeWay(name: string): void {
    const { leases, catalog } = this.#parts;
    if (!leases.isPrincipal(name)) return;
    let number = 1;
    while (leases.isPrincipal(`${name}_${number}`)) number++;
    leases.renamePrincipal(name, `${name}_${number}`);
    catalog.renamePrincipal(name, `${name}_${number}`);
  }
}
