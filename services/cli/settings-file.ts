/** Where a client keeps its settings on this computer, and changing them there. */
import { existsSync, globSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, join, resolve } from 'node:path';
import { CLIENTS, serverEntry, type ClientKind, type Connection } from '../gateways/discovery/clients.ts';
import { configFolder } from './profiles.ts';
import { replaceFile, requireWritable } from './replace-file.ts';
import { withServer } from './settings-edit.ts';

export interface Destination {
  client: ClientKind;
  file: string;
  server: string;
}

/**
 * Windows gives an MSIX package a private copy of %APPDATA%. The application reads its file there, and only without one
 * the usual file, which a new private one would therefore hide along with its other servers.
 */
function claudeOnWindows({ file }: ClientKind): string {
  const packages = join(process.env.LOCALAPPDATA || join(homedir(), 'AppData/Local'), 'Packages');
  const packaged = globSync('Claude_*', { cwd: packages }).map((name) =>
    join(packages, name, 'LocalCache/Roaming', file),
  );
  const usual = join(configFolder(), file);
  return [...packaged, usual].find((each) => existsSync(each)) ?? packaged[0] ?? usual;
}

export function settingsFile(client: ClientKind): string {
  if (client === CLIENTS.codex && process.env.CODEX_HOME) return resolve(process.env.CODEX_HOME, basename(client.file));
  if (client === CLIENTS['claude-desktop'] && process.platform === 'win32') return claudeOnWindows(client);
  const applications = process.platform === 'darwin' ? join(homedir(), 'Library/Application Support') : configFolder();
  return join({ project: process.cwd(), home: homedir(), applications }[client.base], client.file);
}

function read(file: string): string {
  try {
    return new TextDecoder('utf-8', { fatal: true, ignoreBOM: true }).decode(readFileSync(file));
  } catch (cause) {
    const { code } = cause as NodeJS.ErrnoException;
    if (code === 'ENOENT') return '';
    throw code === 'ERR_ENCODING_INVALID_ENCODED_DATA' ? new Error('it is not UTF-8 text', { cause }) : cause;
  }
}

/** The file as it would be. Throws if it cannot be changed. */
export function planSettings({ client, file, server }: Destination, connection: Connection): string {
  const entry = serverEntry(client, connection);
  try {
    const text = withServer(read(file), client, server, entry);
    requireWritable(file);
    return text;
  } catch (cause) {
    const problem = (cause as Error).message.replace(/\.$/, '');
    throw new Error(`${file} was not changed: ${problem}. Mend it, or leave out --write and paste.`, { cause });
  }
}

export function writeSettings(destination: Destination, connection: Connection): void {
  replaceFile(destination.file, planSettings(destination, connection), { secret: 'token' in connection });
}
