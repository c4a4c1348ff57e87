import { createHmac, randomBytes } from 'node:crypto';
import { NasError } from '../../base/errors.ts';
import { newToken, sha256 } from '../../base/ids.ts';
import type { Clock, Deadline } from '../../ledger/clock.ts';
import type { Ledger } from '../../ledger/ledger.ts';
import { DEFAULTS, LIMITS } from '../../base/limits.ts';
import { LONG_GONE, type Lease, type Leases } from '../../trust/leases.ts';
import { unknownToken } from '../../trust/trust.ts';

interface Parts {
  ledger: Ledger;
  clock: Clock;
  leases: Leases;
}

export interface Credentials {
  access_key_id: string;
  secret_access_key: string;
  session_token: string;
  expires_at: number;
}

/**
 * Temporary credentials that stand for a lease. The secret is made from the session token and a key of the box's, and the
 * token is stored hashed, so neither the ledger nor a presigned URL gives the secret away.
 */
export class S3Credentials {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  issue(lease: Lease, ttl: number = LIMITS.leaseTtl): Credentials {
    const { ledger, clock } = this.#parts;
    const wanted = clock.after(ttl);
    const row = {
      id: `ASIA${randomBytes(8).toString('hex').toUpperCase()}`,
      lease_id: lease.id,
      expires_at: Math.min(wanted.expires_at, lease.expires_at),
      expires_age: Math.min(wanted.expires_age, lease.expires_age),
    };
    const session_token = newToken('nas_s3');
    ledger.transaction(() => {
      if (!ledger.setting('s3_key')) ledger.setSetting('s3_key', newToken('key'));
      ledger.insert('s3_credentials', { ...row, token_hash: sha256(session_token) });
      const sql = `DELETE FROM s3_credentials WHERE rowid IN (
        SELECT rowid FROM s3_credentials WHERE lease_id = @id ORDER BY rowid DESC LIMIT -1 OFFSET ${LIMITS.credentialsPerLease})`;
      ledger.run(sql, { id: lease.id });
    });
    return {
      access_key_id: row.id,
      secret_access_key: this.#secretOf(session_token),
      session_token,
      expires_at: row.expires_at,
    };
  }

  /** The caller checks the signature, and then the lease. */
  open(accessKey: string, token: string): { lease: Lease; secret: string } {
    const { ledger, clock, leases } = this.#parts;
    const sql = 'SELECT * FROM s3_credentials WHERE id = @accessKey AND token_hash = @hash';
    const row = ledger.get<Deadline & { lease_id: string }>(sql, { accessKey, hash: sha256(token) });
    if (!row) throw unknownToken();
    if (clock.mayHavePassed(row)) throw new NasError('lease_expired', 'These credentials have expired. Get new ones.');
    return { lease: leases.get(row.lease_id), secret: this.#secretOf(token) };
  }

  expire(): void {
    const { ledger, clock } = this.#parts;
    const before = clock.now() - DEFAULTS.trashWindow;
    const due = ledger.all<{ lease_id: string }>(
      `SELECT DISTINCT lease_id FROM s3_credentials WHERE lease_id IN ${LONG_GONE}`,
      { before },
    );
    for (const lease of due)
      for (const table of ['s3_objects', 's3_credentials'])
        ledger.run(`DELETE FROM ${table} WHERE lease_id = @lease_id`, lease);
  }

  #secretOf(token: string): string {
    return createHmac('sha256', this.#parts.ledger.setting<string>('s3_key') ?? '')
      .update(token)
      .digest('hex')
      .slice(0, 40);
  }
}
