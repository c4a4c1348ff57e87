import { createHash } from 'node:crypto';
import { createReadStream, mkdirSync, rmSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { READ_BYTES, writeHashed } from '../../../storage/files.ts';
import type { Branch, Branches } from '../../branches/branches.ts';
import type { Quota } from '../../branches/quota.ts';
import type { Entry } from '../../catalog/entry.ts';
import { boxIsFull, NasError } from '../../base/errors.ts';
import { newId } from '../../base/ids.ts';
import type { Clock } from '../../ledger/clock.ts';
import { LIMITS } from '../../base/limits.ts';
import type { TreePath } from '../../base/paths.ts';
import type { Lease, Leases } from '../../trust/leases.ts';
import { exhausted, type Meter } from '../../trust/meter.ts';

interface Parts {
  clock: Clock;
  leases: Leases;
  branches: Branches;
  quota: Quota;
  meter: Meter;
}

export interface Part {
  file: string;
  md5: string;
  size: number;
  time: number;
  checksums: Record<string, string>;
}

export interface Upload {
  id: string;
  lease_id: string;
  branch: number;
  path: TreePath;
  headers: Record<string, string>;
  parts: Map<number, Part>;
  /** The bytes of its parts, and of those on their way. */
  bytes: number;
  time: number;
  touched_age: number;
}

/** Multipart uploads. Their parts wait in a folder, count against quota and budget, and do not outlast a restart. */
export class Uploads {
  readonly #parts: Parts;
  readonly #dir: string;
  readonly #open = new Map<string, Upload>();

  constructor(parts: Parts, dir: string) {
    this.#parts = parts;
    this.#dir = dir;
    rmSync(dir, { recursive: true, force: true });
  }

  of(lease: Lease): Upload[] {
    return [...this.#open.values()].filter(({ lease_id }) => lease_id === lease.id);
  }

  begin(lease: Lease, branch: Branch, path: TreePath, headers: Upload['headers']): Upload {
    const { clock } = this.#parts;
    if (this.of(lease).length >= LIMITS.uploadsPerLease)
      throw new NasError(
        'quota_exceeded',
        `A lease has at most ${LIMITS.uploadsPerLease} open uploads. Abort one first.`,
      );
    const times = { time: clock.now(), touched_age: clock.age() };
    const upload = {
      id: newId('up'),
      lease_id: lease.id,
      branch: branch.id,
      path,
      headers,
      parts: new Map(),
      bytes: 0,
      ...times,
    };
    mkdirSync(join(this.#dir, upload.id), { recursive: true, mode: 0o700 });
    this.#open.set(upload.id, upload);
    return upload;
  }

  /** `bytes` gives exactly `size`, or fails. `finish` may refuse them, and gives their checksums. */
  async addPart(
    upload: Upload,
    number: number,
    source: { size: number; bytes: AsyncIterable<Uint8Array>; finish: (hash: string) => Part['checksums'] },
    replaced: Entry | undefined,
  ): Promise<Part> {
    const { clock, leases, branches, quota, meter } = this.#parts;
    const { size, bytes } = source;
    if (size > (await quota.roomOnBox(false))) throw boxIsFull();
    const lease = leases.get(upload.lease_id);
    const waiting = this.of(lease).reduce(
      (sum, each) => sum + each.bytes,
      size - (upload.parts.get(number)?.size ?? 0),
    );
    quota.require(branches.get(upload.branch), waiting, replaced);
    const budget = meter.remaining(lease).write_bytes;
    if (waiting > budget) throw exhausted('write_bytes', budget);
    const file = join(this.#dir, upload.id, newId('part'));
    Object.assign(upload, { bytes: upload.bytes + size, touched_age: clock.age() });
    let spare = { file, size };
    const md5 = createHash('md5');
    async function* digested(): AsyncGenerator<Uint8Array> {
      for await (const chunk of bytes) {
        md5.update(chunk);
        yield chunk;
      }
    }
    try {
      const { hash } = await writeHashed(file, digested());
      const part = { file, md5: md5.digest('hex'), size, time: clock.now(), checksums: source.finish(hash) };
      spare = upload.parts.get(number) ?? { file: '', size: 0 };
      upload.parts.set(number, part);
      return part;
    } finally {
      upload.bytes -= spare.size;
      if (spare.file) await rm(spare.file, { force: true });
    }
  }

  async *read(parts: Part[]): AsyncGenerator<Buffer> {
    for (const { file } of parts) yield* createReadStream(file, { highWaterMark: READ_BYTES });
  }

  async end({ id }: Upload): Promise<void> {
    this.#open.delete(id);
    await rm(join(this.#dir, id), { recursive: true, force: true, maxRetries: 5 });
  }

  async expire(): Promise<void> {
    const { clock, leases, branches } = this.#parts;
    for (const upload of this.#open.values()) {
      const isLive = [leases.get(upload.lease_id), branches.get(upload.branch)].every(
        ({ state }) => state === 'active',
      );
      if (!isLive || clock.age() - upload.touched_age > LIMITS.uploadIdle) await this.end(upload);
    }
  }
}
