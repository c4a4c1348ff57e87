import type { Entry } from '../../catalog/entry.ts';
import type { Ledger } from '../../ledger/ledger.ts';
import type { PathKey } from '../../base/paths.ts';
import type { Lease } from '../../trust/leases.ts';

/** What S3 says of an object beyond its bytes. */
export interface Facts {
  /** The ETag as S3 computes it: of the bytes, or of the parts' MD5s with "-" and their count. */
  md5?: string;
  /** Its content type, its metadata and its checksums, by header. */
  headers: Record<string, string>;
}

/** What a lease's S3 clients have stored and seen. Nobody reviews metadata, so no other lease gets it. */
export class S3Objects {
  readonly #ledger: Ledger;

  constructor(ledger: Ledger) {
    this.#ledger = ledger;
  }

  facts({ id }: Lease, { key, hash }: Entry): Facts {
    const sql = 'SELECT facts FROM s3_objects WHERE lease_id = @id AND key = @key AND hash = @hash';
    return JSON.parse(this.#ledger.get<{ facts: string }>(sql, { id, key, hash })?.facts ?? '{"headers":{}}') as Facts;
  }

  /** The versions that it last wrote and read there, which are the base of its next write. */
  known({ id }: Lease, key: PathKey): string[] | undefined {
    const sql = 'SELECT wrote, read FROM s3_objects WHERE lease_id = @id AND key = @key';
    const hashes = Object.values(this.#ledger.get<Record<string, string | null>>(sql, { id, key }) ?? {}).filter(
      (hash) => hash !== null,
    );
    return hashes.length ? hashes : undefined;
  }

  noteRead({ id }: Lease, { key, hash }: Entry): void {
    const sql = `INSERT INTO s3_objects (lease_id, key, read) VALUES (@id, @key, @hash) ON CONFLICT DO UPDATE SET read = @hash, wrote = NULL`;
    this.#ledger.lazily(() => this.#ledger.run(sql, { id, key, hash }));
  }

  noteWritten({ id }: Lease, key: PathKey, hash: string, facts: Facts): void {
    this.#ledger.run(
      `INSERT INTO s3_objects VALUES (@id, @key, NULL, @hash, @hash, @facts) ON CONFLICT DO UPDATE SET wrote = @hash, hash = @hash, facts = @facts`,
      { id, key, hash, facts: JSON.stringify(facts) },
    );
  }

  noteDeleted({ id }: Lease, key: PathKey): void {
    this.#ledger.run('DELETE FROM s3_objects WHERE lease_id = @id AND key = @key', { id, key });
  }
}
