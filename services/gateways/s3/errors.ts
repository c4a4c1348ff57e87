import { ERRORS, type NasError } from '../../core/base/errors.ts';

/** The codes that only S3 has, and those whose status differs from the box's own. */
const STATUSES: Record<string, number> = {
  NotModified: 304,
  AccessDenied: 403,
  InvalidAccessKeyId: 403,
  QuotaExceeded: 403,
  RequestTimeTooSkewed: 403,
  SignatureDoesNotMatch: 403,
  NoSuchBucket: 404,
  NoSuchKey: 404,
  NoSuchUpload: 404,
  NoSuchVersion: 404,
  MethodNotAllowed: 405,
  OperationAborted: 409,
  MissingContentLength: 411,
  PreconditionFailed: 412,
  InvalidRange: 416,
  InternalError: 500,
  NotImplemented: 501,
  ServiceUnavailable: 503,
  SlowDown: 503,
};

export class S3Error extends Error {
  readonly code: string;
  readonly status: number;

  static from({ code, message }: NasError): S3Error {
    return new S3Error(ERRORS[code].s3, message);
  }

  constructor(code: string, message: string) {
    super(message);
    this.code = code;
    this.status = STATUSES[code] ?? 400;
  }
}

export function notImplemented(what: string): S3Error {
  return new S3Error('NotImplemented', `This box does not support ${what.slice(0, 100)}.`);
}
