import { ApiError } from '../../api/client.ts';
import { ERRORS, NasError } from '../../core/base/errors.ts';

export class Errno extends Error {
  readonly code: string;

  constructor(code: string) {
    // Every new file begins with a failed look-up, and taking a stack costs more than the look-up.
    const { stackTraceLimit } = Error;
    Error.stackTraceLimit = 0;
    super(code);
    Error.stackTraceLimit = stackTraceLimit;
    this.code = code;
  }
}

export function errnoOf(error: unknown): string {
  const refusal = error instanceof ApiError ? error.body : error instanceof NasError ? error : undefined;
  if (!refusal) return /^E(?!CONN|PIPE|TIMEDOUT|HOST|NET)[A-Z]+$/.exec(String((error as Errno).code))?.[0] ?? 'EIO';
  if (typeof refusal.details.errno === 'string') return refusal.details.errno;
  if (['stale_read', 'unauthenticated'].includes(refusal.code) || refusal.details.mount_ended) return 'ESTALE';
  const known = ERRORS[refusal.code];
  return 'errno' in known ? known.errno : 'EIO';
}
