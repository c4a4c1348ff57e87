import { NasError } from '../../base/errors.ts';
import type { Ledger } from '../../ledger/ledger.ts';
import { isOwner, type Lease, type Leases } from '../../trust/leases.ts';
import type { Trust } from '../../trust/trust.ts';
import { cardOf, type Profile } from './card.ts';

interface Parts {
  ledger: Ledger;
  trust: Trust;
  leases: Leases;
}

const settingOf = (role: string): string => `role ${role}`;

/** What the owner says of each role, and the Agent Card that comes of it. */
export class Roles {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** What is not given stays. */
  describe(role: string, { description, skills }: Profile): Profile {
    const earlier = this.#profile(role);
    const profile = { description: description ?? earlier.description, skills: skills ?? earlier.skills };
    this.#parts.ledger.setSetting(settingOf(role), profile);
    return profile;
  }

  /** It asks for the caller's own grants or, for a person, for those of the role's leases that they oversee. */
  card(
    caller: Lease,
    role: string,
    runtime: { version: string; url: string; binding: string },
  ): Record<string, unknown> {
    const { trust, leases } = this.#parts;
    const { tree } = caller;
    if (!isOwner(caller) && role !== caller.role)
      throw new NasError('forbidden', "A lease makes only its own role's card.");
    const held = isOwner(caller)
      ? leases.list({ tree, top: true }).filter((each) => each.role === role && trust.oversees(caller, each.id))
      : [caller];
    return cardOf(role, this.#profile(role), { ...runtime, tree, grants: held.flatMap(({ terms }) => terms.grants) });
  }

  #profile(role: string): Profile {
    return this.#parts.ledger.setting<Profile>(settingOf(role)) ?? {};
  }
}
