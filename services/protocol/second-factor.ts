/** Codes from an authenticator app (RFC 6238), with the settings that every app takes: SHA-1, 6 digits, 30 seconds. */
import { Secret, TOTP } from 'otpauth';

export interface Factor {
  /** In base32. */
  key: string;
  /** The half minute of the last code that was taken. No code of that one or an earlier one is. */
  used: number;
}

export function newFactor(): Factor {
  return { key: new Secret({ size: 20 }).base32, used: 0 };
}

/** What the QR code holds. */
export function factorUri(key: string, box: string, person: string): string {
  return new TOTP({ issuer: box, label: person, secret: key }).toString();
}

/** The half minute whose code this is, if that is the present one or its neighbour. */
export function stepOf({ key }: Factor, typed: string, timestamp: number): number | undefined {
  const token = typed.normalize('NFKC').replace(/[\s\p{Pd}\p{Cf}]/gu, '');
  if (!/^\d{6}$/.test(token)) return undefined;
  const delta = new TOTP({ secret: key }).validate({ token, timestamp, window: 1 });
  return delta === null ? undefined : TOTP.counter({ timestamp }) + delta;
}
