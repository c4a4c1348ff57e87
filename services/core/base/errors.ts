import { KeeperError } from '../../protocol/verbs.ts';
import { StorageError } from '../../storage/engine.ts';

/** Every error that a caller can see. */
export const ERRORS = {
  invalid_request: { status: 400, errno: 'EINVAL', s3: 'InvalidRequest' },
  name_too_long: { status: 400, errno: 'ENAMETOOLONG', s3: 'KeyTooLongError' },
  unauthenticated: { status: 401, s3: 'InvalidAccessKeyId' },
  lease_expired: { status: 401, errno: 'ESTALE', s3: 'ExpiredToken' },
  lease_revoked: { status: 401, errno: 'ESTALE', s3: 'AccessDenied' },
  forbidden: { status: 403, errno: 'EACCES', s3: 'AccessDenied' },
  protected_tree: { status: 403, errno: 'EROFS', s3: 'AccessDenied' },
  not_found: { status: 404, errno: 'ENOENT', s3: 'NoSuchKey' },
  gate_required: { status: 409, errno: 'EACCES', s3: 'AccessDenied' },
  merge_conflict: { status: 409, s3: 'OperationAborted' },
  stale_read: { status: 409, s3: 'OperationAborted' },
  already_exists: { status: 409, errno: 'EEXIST', s3: 'OperationAborted' },
  not_a_directory: { status: 409, errno: 'ENOTDIR', s3: 'OperationAborted' },
  idempotency_conflict: { status: 409, s3: 'OperationAborted' },
  evidence_expired: { status: 410, s3: 'NoSuchVersion' },
  too_large: { status: 413, errno: 'EFBIG', s3: 'EntityTooLarge' },
  quota_exceeded: { status: 429, errno: 'EDQUOT', s3: 'QuotaExceeded' },
  budget_exhausted: { status: 429, errno: 'EDQUOT', s3: 'QuotaExceeded' },
  rate_limited: { status: 429, retryable: true, s3: 'SlowDown' },
  internal: { status: 500, errno: 'EIO', s3: 'InternalError' },
  storage_unavailable: { status: 503, errno: 'EIO', retryable: true, s3: 'ServiceUnavailable' },
} as const satisfies Record<string, { status: number; errno?: string; s3: string; retryable?: true }>;

export type ErrorCode = keyof typeof ERRORS;

export interface ErrorBody {
  code: ErrorCode;
  message: string;
  retryable: boolean;
  request_id: string;
  details: Record<string, unknown>;
}

/**
 * The message names the cause and says what to do next, in English. The control room words an error itself, from
 * `details.problem` and the other details.
 */
export class NasError extends Error {
  readonly code: ErrorCode;
  readonly details: Record<string, unknown>;

  constructor(code: ErrorCode, message: string, details: Record<string, unknown> = {}, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
    this.details = details;
  }

  body(requestId: string): ErrorBody {
    const { code, message, details } = this;
    return { code, message, retryable: 'retryable' in ERRORS[code], request_id: requestId, details };
  }
}

export function invalid(field: string, cause: string, details: Record<string, unknown> = {}): NasError {
  return new NasError('invalid_request', `${field}: ${cause}`, { field, ...details });
}

/** The same words for what is missing and what is hidden. */
export function notFound(path: string): NasError {
  return new NasError('not_found', `${path} was not found. List its folder to see what is there.`, {
    problem: 'path_missing',
    path,
  });
}

export function notADirectory({ path, type }: { path: string; type: string }): NasError {
  const what = type === 'symlink' ? 'a symbolic link, which the box never follows' : 'a file, not a folder';
  return new NasError('not_a_directory', `${path} is ${what}. Use another path.`, { problem: 'path_not_folder', path });
}

export function boxIsFull(cause?: unknown): NasError {
  const message = 'There is no room for this write. Ask the owner to free space.';
  return new NasError('quota_exceeded', message, { problem: 'box_full' }, { cause });
}

/** Only the operator's calls reach the keeper directly, so its words can be passed on. */
const KEEPER_CODES = {
  invalid: 'invalid_request',
  denied: 'forbidden',
  protected: 'forbidden',
  throttled: 'rate_limited',
  missing: 'not_found',
  exists: 'already_exists',
  no_space: 'quota_exceeded',
  busy: 'storage_unavailable',
  unavailable: 'storage_unavailable',
} as const;

/** The messages of foreign errors can hold paths outside a lease, so they go to the log alone, as `cause`. */
export function toNasError(cause: unknown): NasError {
  if (cause instanceof NasError) return cause;
  if (cause instanceof KeeperError) return new NasError(KEEPER_CODES[cause.fault], cause.message, cause.details);
  const code = cause instanceof StorageError ? cause.fault : String((cause as { code?: unknown } | undefined)?.code);
  if (['no_space', 'ENOSPC', 'EDQUOT', 'SQLITE_FULL'].includes(code)) return boxIsFull(cause);
  if (cause instanceof StorageError || /^(EIO|EROFS|EMFILE|SQLITE_(IOERR|CORRUPT|READONLY))/.test(code)) {
    const message = "The box's storage failed. Try again; if it goes on, the owner should check the disks and the log.";
    return new NasError('storage_unavailable', message, {}, { cause });
  }
  return new NasError(
    'internal',
    'The box hit a fault of its own. Its log has the cause, by request id.',
    {},
    { cause },
  );
}

/** For rows that the ledger's own invariants guarantee. */
export function present<Value>(value: Value | undefined | null, what: string): Value {
  if (value === undefined || value === null) throw new Error(`The ledger has no ${what}.`);
  return value;
}

/** Why a request to another machine failed. `fetch` hides the reason in its cause. */
export function causeOf(error: unknown): string {
  const { message, cause } = error as Error & { cause?: { code?: string } };
  return cause?.code ?? message;
}
