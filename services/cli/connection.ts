import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { Client } from '../api/client.ts';

export const DEFAULT_PORT = 7420;

export interface GlobalOptions {
  url?: string;
  tokenFile?: string;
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

export function boxUrl({ url }: GlobalOptions): string {
  const given = (url ?? process.env.NAS_URL)?.trim() || savedLogin().url || `127.0.0.1:${DEFAULT_PORT}`;
  return /^https?:\/\//i.test(given) ? given : `http://${given}`;
}

/** Only a login's hour-long token is picked up unasked, and only for its own box, since agents run this command too. */
export function connect(options: GlobalOptions): Client {
  const { tokenFile } = options;
  if (tokenFile && !existsSync(tokenFile)) throw new Error(`There is no token file ${tokenFile}.`);
  const token = (tokenFile ? readFileSync(tokenFile, 'utf8') : process.env.NAS_TOKEN)?.trim();
  if (token && !/^[!-~]+$/.test(token)) throw new Error('The token holds a space or an odd character. Copy it again.');
  const login = savedLogin();
  const url = boxUrl(options).replace(/\/+$/, '');
  return new Client(url, token || (login.url === url ? login.token : undefined));
}
