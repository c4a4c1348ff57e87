import { hash, randomBytes, randomUUID } from 'node:crypto';

export function newId(prefix: string): string {
  return `${prefix}_${newCommitId()}`;
}

/** The digits of a UUID that are all random. Node draws those ahead, which is far quicker than `randomBytes`. */
export function newCommitId(): string {
  const uuid = randomUUID();
  return uuid.slice(0, 8) + uuid.slice(-8);
}

export function newToken(prefix: string): string {
  return `${prefix}_${randomBytes(32).toString('base64url')}`;
}

export function sha256(data: string | Uint8Array): string {
  return hash('sha256', data);
}
