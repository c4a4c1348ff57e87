/** `nas connect`: from finding a box to a client's settings. It never reads the owner's token or password. */
import { existsSync } from 'node:fs';
import { isIPv4 } from 'node:net';
import { hostname } from 'node:os';
import { resolve } from 'node:path';
import { ApiError, Client } from '../api/client.ts';
import {
  CLIENTS,
  OTHER_CLIENT,
  SERVER_NAME,
  serverEntry,
  settingsText,
  type ClientKind,
  type ClientName,
  type Connection,
} from '../gateways/discovery/clients.ts';
import { DEFAULT_PORT, normalUrl, type GlobalOptions } from './connection.ts';
import { discover } from './discover.ts';
import { ownCommand } from './own-command.ts';
import { pair } from './pairing.ts';
import { findProfile, profileFile, saveProfile, type Profile } from './profiles.ts';
import { ask } from './prompts.ts';
import { briefly, callWithin } from './reach.ts';
import { plain, render, table } from './render.ts';
import { requireWritable } from './replace-file.ts';
import { planSettings, settingsFile, writeSettings } from './settings-file.ts';

export interface ConnectOptions extends GlobalOptions {
  write?: boolean;
  file?: string;
  direct?: boolean;
  bundle?: boolean;
  again?: boolean;
  role?: string;
  for?: string;
  name?: string;
  server: string;
}

/** Addresses to try, best first. */
async function candidates(options: GlobalOptions): Promise<string[]> {
  const given = (options.url ?? process.env.NAS_URL)?.trim();
  if (given) return [normalUrl(given)];
  console.error('Looking for a box on this network.');
  const boxes = await discover();
  if (boxes.length > 1) console.error(table(boxes));
  const choice = boxes.length > 1 ? await ask("The box's name or address") : boxes[0]?.name;
  const box = boxes.find(({ name }) => name === choice);
  if (!box) return [normalUrl(choice ?? `127.0.0.1:${DEFAULT_PORT}`)];
  // A .local name often fails in containers, WSL and VPNs.
  const { port } = new URL(box.url);
  return [box.url, ...box.addresses.filter(isIPv4).map((address) => `http://${address}${port && `:${port}`}`)];
}

async function findBox(options: GlobalOptions): Promise<string> {
  const failures: string[] = [];
  for (const url of await candidates(options)) {
    const status = await callWithin(new Client(url), 'box/status').catch((error: unknown) => {
      failures.push(`${url} (${briefly(error)})`);
    });
    if (status?.state === 'ready') return url;
    if (status) throw new Error(`${url} is not a box that is ready. For the cause, run: nas doctor --url ${url}`);
  }
  throw new Error(
    `No box answers at ${failures.join(' or ')}. Give its address with --url; nas doctor finds the cause.`,
  );
}

/** The saved token, if it is this box's and its lease is still alive. */
async function stillPaired(profile: string, url: string): Promise<string | undefined> {
  const saved = findProfile(profile);
  if (saved?.url !== url) return undefined;
  try {
    await callWithin(new Client(url, saved.token), 'leases/show');
  } catch (error) {
    if (error instanceof ApiError && error.status === 401) return undefined;
    throw error;
  }
  console.error('This computer is already paired. Add --again to ask for a new lease.');
  return saved.token;
}

/** Every path is absolute: a desktop application has neither the shell's PATH nor its other variables. */
function bridgeCommand(profile: string, url: string): Connection {
  const authority = /^https:/i.test(url) && process.env.NODE_EXTRA_CA_CERTS;
  return {
    ...ownCommand(['mcp', '--profile', profileFile(profile)]),
    env: authority ? { NODE_EXTRA_CA_CERTS: resolve(authority) } : undefined,
  };
}

function profileOf(name: ClientName | undefined, { profile, server }: ConnectOptions): string {
  return profile ?? [name ?? 'default', ...(server === SERVER_NAME ? [] : [server])].join('-');
}

/** Gets a lease, unless the saved one is alive. `paired` is what may be shown of it. */
async function pairAs(
  name: ClientName | undefined,
  options: ConnectOptions,
): Promise<Profile & { paired: Record<string, unknown> }> {
  const profile = profileOf(name, options);
  if (/[/\\]/.test(profile) && existsSync(profileFile(profile)) && !findProfile(profile))
    throw new Error(`${profileFile(profile)} is not a saved pairing. Delete it, or choose another --profile.`);
  requireWritable(profileFile(profile));

  const url = await findBox(options);
  const asker = {
    name: options.name ?? `${kindOf(name).title} on ${hostname()}`,
    role: options.role ?? name ?? 'agent',
    person: options.for,
  };
  const token = (options.again ? undefined : await stillPaired(profile, url)) ?? (await pair(url, asker));
  saveProfile(profile, { url, token });
  const { role, grants, expires_at } = await callWithin(new Client(url, token), 'leases/show');
  return { url, token, paired: { url, role, grants, expires_at, profile: profileFile(profile) } };
}

function kindOf(name: ClientName | undefined): ClientKind {
  return name ? CLIENTS[name] : OTHER_CLIENT;
}

async function giveBundle(name: ClientName, options: ConnectOptions): Promise<void> {
  if (name !== 'claude-desktop') throw new Error(`A bundle is for Claude Desktop. Run: nas connect ${name} --write`);
  if (options.direct) throw new Error('A bundle holds the bridge. Leave out --direct.');
  const { planBundle, writeBundle } = await import('./bundle/pack.ts');
  const file = resolve(options.file ?? `${options.server}.mcpb`);
  planBundle(file);

  const { paired, ...profile } = await pairAs(name, options);
  writeBundle(file, options.server, profile);
  if (options.json) return console.log(JSON.stringify({ ...paired, file, written: true }, null, 2));
  console.error(`\n${render(paired)}\n`);
  console.log(plain(`Wrote ${file}. Open it with Claude Desktop, then delete it: it holds the lease's token.`));
}

async function giveSettings(name: ClientName | undefined, options: ConnectOptions): Promise<void> {
  const { server, direct, json } = options;
  const write = options.write || options.file !== undefined;
  const client = kindOf(name);
  if (!name && options.write && !options.file)
    throw new Error('--write needs a client, as in: nas connect cursor --write');
  const destination = { client, server, file: resolve(options.file ?? settingsFile(client)) };
  const connectionWith = (url: string, token: string): Connection =>
    direct ? { url, token } : bridgeCommand(profileOf(name, options), url);
  serverEntry(client, connectionWith('', ''));
  if (write) planSettings(destination, connectionWith('', ''));

  const { url, token, paired } = await pairAs(name, options);
  const connection = connectionWith(url, token);
  if (write) writeSettings(destination, connection);
  const file = name || write ? destination.file : undefined;
  const settings = write ? undefined : settingsText(client, connection, server);
  if (json) return console.log(JSON.stringify({ ...paired, file, written: write, settings }, null, 2));

  console.error(`\n${render(paired)}\n`);
  if (direct) console.error("These settings hold the lease's token. Keep them out of version control.");
  if (!settings) return console.log(plain(`Wrote ${file}. Restart the client, and it has the server "${server}".`));
  console.error(
    plain(file ? `Put this in ${file}, or run this again with --write:` : "Put this in the client's settings:"),
  );
  process.stdout.write(settings);
}

/** Whatever can be refused is refused before the owner is troubled. */
export function connectClient(name: ClientName | undefined, options: ConnectOptions): Promise<void> {
  const isBundle = options.bundle || /\.mcpb$/i.test(options.file ?? '');
  return isBundle ? giveBundle(name ?? 'claude-desktop', options) : giveSettings(name, options);
}
