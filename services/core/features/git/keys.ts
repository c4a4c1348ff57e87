import { hash } from 'node:crypto';
import { execa } from 'execa';
import { invalid, NasError } from '../../base/errors.ts';
import type { Ledger } from '../../ledger/ledger.ts';
import { LIMITS } from '../../base/limits.ts';
import type { Lease, Leases } from '../../trust/leases.ts';

export interface GitKey {
  /** Its fingerprint, as ssh-keygen prints it. */
  id: string;
  lease_id: string;
  /** Its type and its base64, and nothing else, so that it is safe in an authorized_keys file. */
  public_key: string;
}

export function fingerprintOf(publicKey: string): string {
  return `SHA256:${hash('sha256', Buffer.from(publicKey.split(' ')[1] ?? '', 'base64'), 'base64').replace(/=+$/, '')}`;
}

export async function parseKey(text: string): Promise<string> {
  if (text.includes('PRIVATE KEY'))
    throw invalid('public_key', 'that is a private key. Give the file that ends in .pub.', { problem: 'key_private' });
  const [, type, body] = /^((?:ssh|ecdsa|sk)-[\w@.-]+)\s+([A-Za-z\d+/]+=*)(?:[ \t].*)?$/.exec(text.trim()) ?? [];
  const key = `${type} ${body}`;
  if (
    type &&
    !type.includes('-cert-') &&
    !(await execa('ssh-keygen', ['-l', '-f', '-'], { input: key, reject: false })).failed
  )
    return key;
  throw invalid('public_key', 'give one OpenSSH public key, on one line, as in ~/.ssh/id_ed25519.pub.', {
    problem: 'key_unreadable',
  });
}

/** The SSH keys that stand for leases. A key names one lease at a time. */
export class GitKeys {
  readonly #ledger: Ledger;
  readonly #leases: Leases;

  constructor(parts: { ledger: Ledger; leases: Leases }) {
    this.#ledger = parts.ledger;
    this.#leases = parts.leases;
  }

  /** Those whose lease is alive. */
  list(): GitKey[] {
    return this.#ledger.all(
      `SELECT git_keys.* FROM git_keys JOIN leases ON leases.id = lease_id WHERE state = 'active'`,
    );
  }

  async add(lease: Lease, text: string): Promise<GitKey> {
    const public_key = await parseKey(text);
    const key = { id: fingerprintOf(public_key), lease_id: lease.id, public_key };
    this.#leases.expireDue();
    const others = this.list().filter(({ id, lease_id }) => id !== key.id || lease_id !== lease.id);
    if (others.some(({ id }) => id === key.id))
      throw new NasError('already_exists', 'Another lease has that key. Make a new one with: ssh-keygen -t ed25519');
    if (others.filter(({ lease_id }) => lease_id === lease.id).length >= LIMITS.keysPerLease)
      throw new NasError('quota_exceeded', `A lease has at most ${LIMITS.keysPerLease} keys. Remove one first.`);
    this.#ledger.run('INSERT OR REPLACE INTO git_keys VALUES (@id, @lease_id, @public_key)', { ...key });
    return key;
  }

  remove({ id: lease }: Lease, id: string): void {
    if (this.#ledger.run('DELETE FROM git_keys WHERE id = @id AND lease_id = @lease', { id, lease }).changes) return;
    throw new NasError('not_found', 'This lease has no key with that fingerprint.');
  }

  leaseOf(id: string): Lease | undefined {
    const row = this.#ledger.get<GitKey>('SELECT * FROM git_keys WHERE id = @id', { id });
    return row && this.#leases.get(row.lease_id);
  }
}
