import { randomBytes, randomInt } from 'node:crypto';
import type { ShareSpec } from '../../../protocol/verbs.ts';
import { NasError } from '../../base/errors.ts';
import { sha256 } from '../../base/ids.ts';
import type { Ledger } from '../../ledger/ledger.ts';
import { LIMITS } from '../../base/limits.ts';
import { isOwner, type Lease, type Leases } from '../../trust/leases.ts';
import type { Trust } from '../../trust/trust.ts';
import { SHARE_TOKEN } from '../../access/authentication.ts';

/** An SMB share or NFS export of a lease's branch or, for a person's lease, of their checkout. */
export interface Share {
  id: number;
  lease_id: string;
  protocol: 'smb' | 'nfs';
  name: string;
  clients: string[];
  encrypted: boolean;
}

interface Parts {
  ledger: Ledger;
  leases: Leases;
  trust: Trust;
  /** What a person's share serves. */
  foldersOf(lease: string): Pick<ShareSpec, 'checkout' | 'timeMachine'>;
}

type Row = Omit<Share, 'clients' | 'encrypted'> & {
  clients: string;
  encrypted: number;
  secret: string;
  nt_hash: string | null;
};

/** Samba gives these section and user names a meaning of their own. */
const RESERVED = ['global', 'homes', 'printers', 'root', 'nobody'];

/** 100 bits, in letters and digits that are not mistaken for each other. */
function newPassword(): string {
  const alphabet = 'abcdefghjkmnpqrstuvwxyz23456789';
  const group = (): string => Array.from({ length: 5 }, () => alphabet[randomInt(alphabet.length)]).join('');
  return Array.from({ length: 4 }, group).join('-');
}

/** Which shares should exist. The keeper makes it so. */
export class Shares {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** Whether a lease may ask for an SMB share of its own. */
  get forAgents(): boolean {
    return this.#parts.ledger.setting<boolean>('smb_for_agents') ?? false;
  }

  set forAgents(allowed: boolean) {
    this.#parts.ledger.setSetting('smb_for_agents', allowed);
  }

  list(): Share[] {
    return this.#rows().map(({ secret, nt_hash, ...row }) => ({
      ...row,
      clients: JSON.parse(row.clients) as string[],
      encrypted: row.encrypted === 1,
    }));
  }

  /** Opening one again gives it a new password, or new clients. The password is not kept. */
  async open(
    lease: Lease,
    protocol: Share['protocol'],
    clients: string[] = [],
  ): Promise<{ share: Share; password?: string }> {
    const { ledger } = this.#parts;
    const password = protocol === 'smb' ? newPassword() : undefined;
    const nt_hash = password && (await (await import('hash-wasm')).md4(Buffer.from(password, 'utf16le')));
    const same = (share: Share): boolean => share.lease_id === lease.id && share.protocol === protocol;
    ledger.transaction(() => {
      const fields = { nt_hash, clients: JSON.stringify(clients) };
      const existing = this.list().find(same);
      if (existing) return ledger.update('shares', existing.id, fields);
      if (this.#rows().length >= LIMITS.shares)
        throw new NasError('quota_exceeded', `A box has at most ${LIMITS.shares} shares. Close one first.`, {
          problem: 'too_many_shares',
          limit: LIMITS.shares,
        });
      const secret = randomBytes(32).toString('base64url');
      const id = ledger.insert('shares', { ...fields, lease_id: lease.id, protocol, secret, name: '' });
      const personal = RESERVED.includes(lease.principal) ? `${lease.principal}_files` : lease.principal;
      ledger.update('shares', id, { name: isOwner(lease) ? personal : `agent_${id}` });
    });
    return { share: this.list().find(same) as Share, password };
  }

  setEncrypted(id: number, encrypted: boolean): void {
    this.#parts.ledger.update('shares', id, { encrypted: Number(encrypted) });
  }

  /** The person's login that opens a lease's share too, if they have one. */
  giverOf({ lease_id }: Pick<Share, 'lease_id'>): string | undefined {
    const sql = `SELECT name FROM shares JOIN leases AS person ON person.id = shares.lease_id AND person.state = 'owner'
                 JOIN leases AS own ON own.id = @lease_id AND own.id != person.id AND own.principal = person.principal`;
    return this.#parts.ledger.get<Row>(sql, { lease_id })?.name;
  }

  close(id: number): void {
    this.#parts.ledger.run('DELETE FROM shares WHERE id = @id', { id });
  }

  /** The lease that a share's own process acts under. Its token opens only the routes of a mount. */
  leaseOf(token: string): Lease | undefined {
    const row = this.#rows().find(({ secret }) => sha256(SHARE_TOKEN + secret) === sha256(token));
    const lease = row && this.#parts.leases.get(row.lease_id);
    return lease && !isOwner(lease) ? lease : undefined;
  }

  /** Closes those whose lease or person is gone, and gives the rest. */
  specs(): ShareSpec[] {
    const { leases, trust } = this.#parts;
    return this.#rows().flatMap(({ id, lease_id, name, secret, nt_hash, clients, encrypted }) => {
      const lease = leases.get(lease_id);
      if (lease.terms.grants.length === 0 || !trust.mayStayMounted(lease)) return (this.close(id), []);
      const access = nt_hash ? { ntHash: nt_hash } : { clients: JSON.parse(clients) as string[] };
      const content = isOwner(lease)
        ? this.#parts.foldersOf(lease_id)
        : { token: SHARE_TOKEN + secret, giver: this.giverOf({ lease_id }) };
      return { id, name, encrypted: encrypted === 1, ...access, ...content };
    });
  }

  #rows(): Row[] {
    return this.#parts.ledger.all('SELECT * FROM shares ORDER BY id');
  }
}
