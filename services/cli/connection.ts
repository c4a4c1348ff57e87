import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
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

export function boxUrl({ url }: GlobalOptions): string {
  const given = (url ?? process.env.NAS_URL)?.trim() || `127.0.0.1:${DEFAULT_PORT}`;
  return /^https?:\/\//i.test(given) ? given : `http://${given}`;
}

/** The operator's token is never picked up unasked, since agents run this command too. */
export function connect(options: GlobalOptions): Client {
  const { tokenFile } = options;
  if (tokenFile && !existsSync(tokenFile)) throw new Error(`There is no token file ${tokenFile}.`);
  const token = (tokenFile ? readFileSync(tokenFile, 'utf8') : process.env.NAS_TOKEN)?.trim();
  if (token && !/^[!-~]+$/.test(token)) throw new Error('The token holds a space or an odd character. Copy it again.');
  return new Client(boxUrl(options), token);
}
