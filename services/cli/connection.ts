import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { Client } from '../api/client.ts';
import { profileNames, readProfile } from './profiles.ts';

export const DEFAULT_PORT = 7420;

const SYSTEMS: Partial<Record<NodeJS.Platform, string>> = { darwin: 'macOS', linux: 'Linux', win32: 'Windows' };

export interface GlobalOptions {
  url?: string;
  tokenFile?: string;
  profile?: string;
  json?: boolean;
}

export function defaultDataFolder(): string {
  return join(process.env.XDG_DATA_HOME || join(homedir(), '.local', 'share'), 'agent-nas');
}

function loginFile(): string {
  return join(process.env.XDG_STATE_HOME || join(homedir(), '.local', 'state'), 'agent-nas', 'login.json');
}

function savedLogin(): { url?: string; token?: string } {
  return existsSync(loginFile())
    ? (JSON.parse(readFileSync(loginFile(), 'utf8')) as { url: string; token: string })
    : {};
}

export function saveLogin(url: string, token: string): void {
  mkdirSync(dirname(loginFile()), { recursive: true, mode: 0o700 });
  writeFileSync(loginFile(), JSON.stringify({ url, token }), { mode: 0o600 });
}

export function normalUrl(given: string): string {
  const url = (/^https?:\/\//i.test(given) ? given : `http://${given}`).replace(/\/+$/, '');
  if (URL.canParse(url) && !/^(?!http)\w+:\/\//i.test(given)) return url;
  throw new Error(`"${given}" is not a box's address. Write it as in http://home-box.local or 192.168.1.20:7420.`);
}

/** Flags come first, then a named profile: a client passes its own environment on, whatever that holds. */
export function boxUrl({ url, profile }: GlobalOptions): string {
  const given = (url ?? (profile === undefined ? process.env.NAS_URL : readProfile(profile).url))?.trim();
  return normalUrl(given || savedLogin().url || `127.0.0.1:${DEFAULT_PORT}`);
}

/** The token that the caller named, which is never that of a saved login. */
export function givenToken({ tokenFile, profile }: GlobalOptions): string | undefined {
  if (tokenFile && !existsSync(tokenFile)) throw new Error(`There is no token file ${tokenFile}.`);
  const unfiled = (): string | undefined =>
    profile === undefined ? process.env.NAS_TOKEN : readProfile(profile).token;
  const token = (tokenFile ? readFileSync(tokenFile, 'utf8') : unfiled())?.trim();
  if (token && !/^[!-~]+$/.test(token)) throw new Error('The token holds a space or an odd character. Copy it again.');
  return token || undefined;
}

/** What to do when an agent has no token. */
export function missingToken(): string {
  const saved = profileNames();
  return saved.length
    ? `Add --profile with one of this computer's pairings (${saved.join(', ')}), or set NAS_TOKEN.`
    : 'Run nas connect to pair with the box, or set NAS_TOKEN.';
}

/** It names itself, for the owner's list of sign-ins. */
export function clientOf(url: string, token?: string): Client {
  const client = new Client(url, token);
  client.headers['user-agent'] = `nas (${SYSTEMS[process.platform] ?? process.platform})`;
  return client;
}

/** Only a login's hour-long token is picked up unasked, and only for its own box, since agents run this command too. */
export function connect(options: GlobalOptions): Client {
  const token = givenToken(options);
  const login = savedLogin();
  const url = boxUrl(options);
  return clientOf(url, token ?? (login.url === url ? login.token : undefined));
}
