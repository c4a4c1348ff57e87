/** AWS Signature Version 4, in a header or in a presigned URL. */
import { createHmac, timingSafeEqual } from 'node:crypto';
import { sha256 } from '../../core/base/ids.ts';
import { DAY, MINUTE } from '../../core/base/limits.ts';
import { S3Error } from './errors.ts';

const ALGORITHM = 'AWS4-HMAC-SHA256';
const MOST_SKEW = 15 * MINUTE;
const LONGEST_URL = 7 * DAY;
/** S3's own words come first, since some clients look for them. boto3 presigns with version 2 unless it is told. */
const USE_VERSION_4 =
  `The authorization mechanism you have provided is not supported. Please use ${ALGORITHM}. ` +
  "In boto3, give the client config=Config(signature_version='s3v4'). " +
  'For the AWS CLI, run: aws configure set default.s3.signature_version s3v4. ' +
  'In rclone, turn v2_auth off; in s3cmd, signature_v2.';
export const UNSIGNED = 'UNSIGNED-PAYLOAD';

export interface Signed {
  method: string;
  /** As it was sent, with no segment resolved. */
  rawPath: string;
  query: URLSearchParams;
  headers: Record<string, string[] | undefined>;
}

export interface Claim {
  accessKey: string;
  token: string;
  /** A digest of the body, or a word that says how it comes. */
  payload: string;
  /** Throws unless the request was signed with this secret. Gives the check of each later chunk's signature. */
  verify(secret: string): (kind: 'PAYLOAD' | 'TRAILER', hash: string, signature: string | undefined) => void;
}

export function uriEncode(text: string): string {
  return encodeURIComponent(text).replace(/[!'()*]/g, (mark) => `%${mark.charCodeAt(0).toString(16).toUpperCase()}`);
}

export function uriDecode(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    throw new S3Error('InvalidURI', 'The address is not percent-encoded UTF-8.');
  }
}

function isSame(expected: string, given = ''): boolean {
  return /^[\da-f]{64}$/.test(given) && timingSafeEqual(Buffer.from(expected), Buffer.from(given));
}

function mismatch(): S3Error {
  return new S3Error('SignatureDoesNotMatch', 'The signature is wrong. Check the secret key.');
}

function fieldsOf({ query, headers }: Signed): Record<string, string | undefined> {
  const [authorization] = headers.authorization ?? [];
  const signsWith = authorization?.split(' ')[0] ?? query.get('X-Amz-Algorithm') ?? query.get('Signature');
  if (signsWith === null)
    throw new S3Error('AccessDenied', 'Sign the request, with credentials from leases/s3_credentials.');
  if (signsWith !== ALGORITHM) throw new S3Error('InvalidRequest', USE_VERSION_4);
  if (!authorization)
    return Object.fromEntries([...query].map(([name, value]) => [name.replace(/^X-Amz-/, ''), value]));
  const pairs = authorization
    .slice(ALGORITHM.length)
    .split(',')
    .map((pair) => pair.trim().split('=') as [string, string]);
  return {
    ...Object.fromEntries(pairs),
    Date: headers['x-amz-date']?.[0],
    'Security-Token': headers['x-amz-security-token']?.[0],
  };
}

function requireTimely(stamp: string, expires: string | undefined | null, now: number): void {
  const time = Date.parse(/^\d{8}T\d{6}Z$/.test(stamp) ? stamp.replace(/(....)(..)(..T..)(..)/, '$1-$2-$3:$4:') : '');
  if (Number.isNaN(time)) throw new S3Error('AccessDenied', 'X-Amz-Date is missing, or is not as in 20260131T120000Z.');
  if (time - now > MOST_SKEW || (expires === null && now - time > MOST_SKEW))
    throw new S3Error(
      'RequestTimeTooSkewed',
      `The request's time is far from the box's, ${new Date(now).toISOString()}.`,
    );
  if (expires === null) return;
  if (!/^\d+$/.test(expires ?? '') || Number(expires) * 1000 > LONGEST_URL)
    throw new S3Error('AuthorizationQueryParametersError', 'X-Amz-Expires is a number of seconds, up to a week.');
  if (now > time + Number(expires) * 1000) throw new S3Error('AccessDenied', 'Request has expired');
}

export function claimOf(request: Signed, now: number): Claim {
  const { method, rawPath, query, headers } = request;
  const isPresigned = !headers.authorization;
  const {
    Credential = '',
    SignedHeaders = '',
    Signature,
    Date: stamp = '',
    Expires,
    'Security-Token': token,
  } = fieldsOf(request);
  const [accessKey = '', ...scope] = Credential.split('/');
  requireTimely(stamp, isPresigned ? Expires : null, now);
  if (scope.length !== 4 || scope[0] !== stamp.slice(0, 8) || scope[2] !== 's3')
    throw new S3Error('AuthorizationHeaderMalformed', 'The credential is not as in KEY/DATE/REGION/s3/aws4_request.');
  if (!token) throw new S3Error('InvalidToken', 'These are temporary credentials. Give their session token too.');
  const signed = SignedHeaders.split(';');
  // Whoever holds a presigned URL must not be able to turn it into a copy, or toward another branch.
  const mustBeSigned = isPresigned ? /^(host$|x-amz-|x-nas-)/ : /^(host$|x-amz-(?!content-sha256))/;
  const unsigned = Object.keys(headers).find((name) => mustBeSigned.test(name) && !signed.includes(name));
  if (unsigned) throw new S3Error('AccessDenied', `The header ${unsigned} is not signed.`);
  const payload = headers['x-amz-content-sha256']?.[0] ?? (isPresigned ? UNSIGNED : undefined);
  if (!payload) throw new S3Error('InvalidRequest', 'The header x-amz-content-sha256 is missing.');

  const pairs = [...query].filter(([name]) => name !== 'X-Amz-Signature').map((pair) => pair.map(uriEncode).join('\0'));
  const valueOf = (name: string): string =>
    (Object.hasOwn(headers, name) ? (headers[name] ?? []) : []).map((value) => value.replace(/[ \t]+/g, ' ')).join(',');
  const rest = [
    pairs.sort().join('&').replaceAll('\0', '='),
    signed.map((name) => `${name}:${valueOf(name)}\n`).join(''),
    SignedHeaders,
    payload,
  ];
  return {
    accessKey,
    token,
    payload,
    verify(secret) {
      const key = scope.reduce<Buffer>(
        (earlier, part) => createHmac('sha256', earlier).update(part).digest(),
        Buffer.from(`AWS4${secret}`),
      );
      const sign = (title: string, ...lines: string[]): string =>
        createHmac('sha256', key)
          .update([title, stamp, scope.join('/'), ...lines].join('\n'))
          .digest('hex');
      // Browsers and clients differ in which marks of a path they encode on the wire.
      const paths = [rawPath, uriDecode(rawPath).split('/').map(uriEncode).join('/')];
      const canonical = (path: string): string => sha256(Buffer.from([method, path, ...rest].join('\n'), 'latin1'));
      if (!paths.some((path) => isSame(sign(ALGORITHM, canonical(path)), Signature))) throw mismatch();
      let previous = Signature ?? '';
      return (kind, hash, signature) => {
        previous = sign(`${ALGORITHM}-${kind}`, previous, ...(kind === 'PAYLOAD' ? [sha256('')] : []), hash);
        if (!isSame(previous, signature)) throw mismatch();
      };
    },
  };
}
