/**
 * An MCP Bundle: the bridge and one pairing, in a ZIP that Claude Desktop installs. The token is in a file of its own.
 * A client shows and logs the manifest, and `user_config` would have the person carry the token through the clipboard.
 */
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { getCACertificates } from 'node:tls';
import { zipSync, type Zippable } from 'fflate';
import { SERVER_NAME } from '../../gateways/discovery/clients.ts';
import { INSTRUCTIONS, toolListing, TOOLS } from '../../gateways/mcp/tools.ts';
import { VERSION } from '../../nasd/version.ts';
import type { Profile } from '../profiles.ts';
import { replaceFile, requireWritable } from '../replace-file.ts';
import { LAYOUT } from './layout.ts';
import type { SavedTools } from './saved-tools.ts';

const ROOT = join(import.meta.dirname, '../../..');
const PROGRAM = join(ROOT, 'dist/bundle/main.js');

/** The first with `tls.setDefaultCACertificates`. */
const NODE_VERSIONS = '^22.19.0 || >=24.5.0';

/** A regular file that only its owner can read, as a ZIP made on Unix says it. */
const PRIVATE = { os: 3, attrs: 0o100600 * 2 ** 16 };

function manifest(url: string, server: string): object {
  const isFirst = server === SERVER_NAME;
  return {
    manifest_version: '0.3',
    name: isFirst ? 'agent-nas' : `agent-nas-${server}`,
    display_name: isFirst ? 'Agent NAS' : `Agent NAS (${server})`,
    version: VERSION,
    description: `Work on the files at ${new URL(url).host}, on a branch, within what their owner has granted.`,
    author: { name: 'Agent NAS' },
    license: 'MIT',
    server: {
      type: 'node',
      entry_point: LAYOUT.program,
      mcp_config: { command: 'node', args: [`\${__dirname}/${LAYOUT.program}`] },
    },
    tools: Object.entries(TOOLS).map(([name, { description }]) => ({ name, description })),
    compatibility: { runtimes: { node: NODE_VERSIONS } },
  };
}

/** Those that this process trusts beyond Node's own, by which it has just reached the box. */
function authoritiesFor(url: string): string[] {
  const builtIn = new Set(getCACertificates('bundled'));
  return /^https:/i.test(url) ? getCACertificates().filter((each) => !builtIn.has(each)) : [];
}

/** Throws if the bundle could not be written. */
export function planBundle(file: string): void {
  if (!/\.mcpb$/i.test(file)) throw new Error(`A bundle's name ends in .mcpb, and ${file} does not.`);
  if (!existsSync(PROGRAM)) throw new Error(`${PROGRAM} has not been built. Run this command as scripts/nas.`);
  requireWritable(file);
}

export function writeBundle(file: string, server: string, profile: Profile): void {
  const json = (value: unknown): Buffer => Buffer.from(`${JSON.stringify(value, null, 2)}\n`);
  const files: Zippable = {
    'manifest.json': json(manifest(profile.url, server)),
    'package.json': json({ type: 'module', version: VERSION }),
    LICENSE: readFileSync(join(ROOT, 'LICENSE')),
    [LAYOUT.program]: readFileSync(PROGRAM),
    [LAYOUT.tools]: json({ instructions: INSTRUCTIONS, tools: toolListing() } satisfies SavedTools),
    [LAYOUT.authorities]: json(authoritiesFor(profile.url)),
    [LAYOUT.profile]: [json(profile), PRIVATE],
  };
  replaceFile(file, zipSync(files), { secret: true });
}
