/** Sign-ins on the disk. They are kept apart from the ledger, so that they work with no pool, and no backup revives one. */
import { closeSync, existsSync, fsyncSync, openSync, readFileSync, rmSync } from 'node:fs';
import { dirname } from 'node:path';
import { z } from 'zod';
import { writeWhole } from '../../plumbing/write-whole.ts';
import { passTerms } from './passes.ts';

/** The SHA-256 of a token, whose it is, and their account's stamp when it was given. */
const vouched = { hash: z.string(), principal: z.string(), stamp: z.string() };

const session = z.object({
  ...vouched,
  id: z.string(),
  /**
   * `login` is a bearer token from `nas login`, `pass` one for a single transfer, `browser` a cookie, `link` a code that
   * buys one cookie, `basic` a password that was just checked, and `job` the token with which the keeper imports.
   */
  kind: z.enum(['login', 'pass', 'browser', 'link', 'basic', 'job']),
  /** The id of the sign-in that asked for it. */
  parent: z.string().optional(),
  pass: passTerms.optional(),
  userAgent: z.string(),
  address: z.string(),
  begunAt: z.number(),
  usedAt: z.number(),
  expiresAt: z.number(),
  expiresAge: z.number(),
});

const saved = z.object({
  format: z.literal(1),
  savedAt: z.number(),
  age: z.number(),
  sessions: z.array(session),
  browsers: z.array(z.object(vouched)),
});

export type Session = z.output<typeof session>;
export type Saved = z.output<typeof saved>;

/** A damaged file signs everybody out, and stops nothing. */
export function readSessions(file: string): Saved | undefined {
  try {
    return existsSync(file) ? saved.parse(JSON.parse(readFileSync(file, 'utf8'))) : undefined;
  } catch {
    console.error(`${file} cannot be read, so everybody must sign in again.`);
    return undefined;
  }
}

/** On a full disk the old file goes, since it may hold a sign-in that has ended. */
export function writeSessions(file: string, content: Saved): void {
  let isWritten = true;
  try {
    writeWhole(file, JSON.stringify(content), 0o600);
  } catch (error) {
    console.error(`Sign-ins cannot be saved, so a restart would end them: ${(error as Error).message}`);
    isWritten = false;
  }
  try {
    if (!isWritten) rmSync(file, { force: true });
    using opened = new DisposableStack();
    fsyncSync(opened.adopt(openSync(dirname(file), 'r'), closeSync));
  } catch (error) {
    console.error(`${file} may be out of date: ${(error as Error).message}`);
  }
}
