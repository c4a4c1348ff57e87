/** The settings that connect each MCP client to a box. The control room shows them too, so nothing here needs Node. */
import { stringify } from 'smol-toml';

export interface ClientKind {
  title: string;
  format: 'json' | 'toml';
  /** The key under which it lists its servers. */
  section: string;
  /** Where its settings are: under the project, the home folder, or the system's folder for applications' settings. */
  base: 'project' | 'home' | 'applications';
  file: string;
  /** Whether an entry names its transport. */
  typed: { stdio: boolean; http: boolean };
  /** The key of its HTTP headers. Without one, it cannot reach a box on a home network by itself. */
  headers?: string;
}

const JSON_SERVERS = { format: 'json', section: 'mcpServers' } as const;
const TYPED = { stdio: true, http: true };
const UNTYPED = { stdio: false, http: false };

const KINDS = {
  'claude-code': {
    ...JSON_SERVERS,
    title: 'Claude Code',
    base: 'project',
    file: '.mcp.json',
    typed: TYPED,
    headers: 'headers',
  },
  'claude-desktop': {
    ...JSON_SERVERS,
    title: 'Claude Desktop',
    base: 'applications',
    file: 'Claude/claude_desktop_config.json',
    typed: UNTYPED,
  },
  cursor: {
    ...JSON_SERVERS,
    title: 'Cursor',
    base: 'home',
    file: '.cursor/mcp.json',
    typed: UNTYPED,
    headers: 'headers',
  },
  vscode: {
    title: 'VS Code',
    format: 'json',
    section: 'servers',
    base: 'project',
    file: '.vscode/mcp.json',
    typed: TYPED,
    headers: 'headers',
  },
  codex: {
    title: 'Codex',
    format: 'toml',
    section: 'mcp_servers',
    base: 'home',
    file: '.codex/config.toml',
    typed: UNTYPED,
    headers: 'http_headers',
  },
  gemini: {
    ...JSON_SERVERS,
    title: 'Gemini CLI',
    base: 'home',
    file: '.gemini/settings.json',
    typed: { stdio: false, http: true },
    headers: 'headers',
  },
} satisfies Record<string, ClientKind>;

export type ClientName = keyof typeof KINDS;
export const CLIENTS: Record<ClientName, ClientKind> = KINDS;
export const CLIENT_NAMES = Object.keys(CLIENTS) as ClientName[];

/** The form that most other clients take. */
export const OTHER_CLIENT: ClientKind = { ...CLIENTS['claude-code'], title: 'An MCP client' };

export const SERVER_NAME = 'nas';

/** Every key by which some client reaches a server. One that is left over from an earlier entry could win over ours. */
export const CONNECTION_KEYS = [
  'type',
  'command',
  'args',
  'env',
  'url',
  'httpUrl',
  'headers',
  'headersHelper',
  'http_headers',
  'env_http_headers',
  'bearer_token_env_var',
];

/** The stdio bridge, or the box's own address with a lease's token. */
export type Connection =
  { command: string; args: string[]; env?: Record<string, string> } | { url: string; token: string };

export type Entry = Record<string, string | string[] | Record<string, string>>;

export function serverEntry({ title, typed, headers }: ClientKind, connection: Connection): Entry {
  if ('command' in connection) {
    const { command, args, env } = connection;
    return { ...(typed.stdio && { type: 'stdio' }), command, args, ...(env && { env }) };
  }
  if (!headers) throw new Error(`${title} cannot reach a box on a home network directly. Use the bridge.`);
  return {
    ...(typed.http && { type: 'http' }),
    url: `${connection.url}/mcp`,
    [headers]: { Authorization: `Bearer ${connection.token}` },
  };
}

/** An entry as the lines of one TOML table. */
export function tomlPairs(entry: Entry): string[] {
  return Object.entries(entry).map(([key, value]) =>
    typeof value === 'string' || Array.isArray(value)
      ? stringify({ [key]: value }).trim()
      : `${key} = { ${tomlPairs(value).join(', ')} }`,
  );
}

export function tomlHeader(section: string, server: string): string {
  return stringify({ [section]: { [server]: {} } }).trim();
}

/** A whole settings file that holds this one server. */
export function settingsText(client: ClientKind, connection: Connection, server = SERVER_NAME): string {
  const entry = serverEntry(client, connection);
  return client.format === 'toml'
    ? [tomlHeader(client.section, server), ...tomlPairs(entry), ''].join('\n')
    : `${JSON.stringify({ [client.section]: { [server]: entry } }, null, 2)}\n`;
}
