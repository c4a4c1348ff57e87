/** Saved pairings: a box's address and a lease's token, in a file that only this user can read. */
import { existsSync, mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, isAbsolute, join, resolve } from 'node:path';
import { replaceFile } from './replace-file.ts';

export interface Profile {
  url: string;
  token: string;
}

export function configFolder(): string {
  const configured = process.platform === 'win32' ? process.env.APPDATA : process.env.XDG_CONFIG_HOME;
  return configured && isAbsolute(configured) ? configured : join(homedir(), '.config');
}

function profilesFolder(): string {
  return join(configFolder(), 'agent-nas', 'profiles');
}

/** A profile is given by its name or, where the environment may differ, by its file. */
export function profileFile(profile: string): string {
  if (/[/\\]/.test(profile)) return resolve(profile);
  if (!/^[\p{L}\p{N}_][\p{L}\p{M}\p{N}_.-]{0,99}$/u.test(profile))
    throw new Error('A profile is named with letters, digits, "_", "." or "-".');
  return join(profilesFolder(), `${profile}.json`);
}

export function profileNames(): string[] {
  const files = existsSync(profilesFolder()) ? readdirSync(profilesFolder()) : [];
  return files.filter((name) => name.endsWith('.json')).map((name) => name.slice(0, -'.json'.length));
}

/** Undefined if it is missing or damaged. The parser's message would quote the token, so it is dropped. */
export function findProfile(profile: string): Profile | undefined {
  const file = profileFile(profile);
  if (!existsSync(file)) return undefined;
  const text = readFileSync(file, 'utf8');
  try {
    const { url, token } = JSON.parse(text) as Partial<Profile>;
    return typeof url === 'string' && typeof token === 'string' ? { url, token } : undefined;
  } catch {
    return undefined;
  }
}

export function readProfile(profile: string): Profile {
  const found = findProfile(profile);
  if (found) return found;
  const file = profileFile(profile);
  throw new Error(`The saved pairing ${file} is ${existsSync(file) ? 'damaged' : 'missing'}. Run nas connect.`);
}

export function saveProfile(profile: string, content: Profile): void {
  const file = profileFile(profile);
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  replaceFile(file, `${JSON.stringify(content, null, 2)}\n`, { secret: true });
}
