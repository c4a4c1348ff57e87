import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { flushCompileCache } from 'node:module';
import { resolve } from 'node:path';
import { InvalidArgumentError, Option, type Command } from 'commander';
import { Client } from '../api/client.ts';
import type { Running } from '../nasd/nasd.ts';
import type { KeeperSettings } from '../keeper/keeper.ts';
import { DEFAULT_PORT, defaultDataFolder } from './connection.ts';

const DEFAULT_SOCKET = '/run/agent-nas/keeper.sock';

interface ServeOptions {
  data: string;
  host: string;
  port: number;
  name: string;
  allowHost?: string[];
  engine: 'embedded' | 'zfs';
  keeper: string;
  httpsPort?: number;
  s3Port?: number;
  s3HttpsPort?: number;
  sshPort?: number;
  demo?: boolean;
  smbPort?: number;
}

function port(text: string): number {
  if (!/^\d+$/.test(text) || Number(text) > 65535)
    throw new InvalidArgumentError('A port is a number from 0 to 65535.');
  return Number(text);
}

function boxName(text: string): string {
  if (!/^[a-z\d]([a-z\d-]{0,61}[a-z\d])?$/i.test(text))
    throw new InvalidArgumentError('Use letters, digits and hyphens.');
  return text.toLowerCase();
}

function nextSteps({ url, tokenFile, link }: Running): string {
  if (!tokenFile) return `Agent NAS is serving at ${url}`;
  const nas = process.env.NAS_COMMAND ?? 'nas';
  return `Agent NAS is serving at ${url}

Open the control room with this link, which works once:

  ${link}

Or, in another terminal:

  export NAS_URL=${url} NAS_TOKEN="$(cat '${tokenFile.replaceAll("'", `'\\''`)}')"
  ${nas} import ~/Documents /docs
  ${nas} lease create cleo --grant /docs:write,propose

Give your agent the lease's token, as "Authorization: Bearer TOKEN" for the MCP server at
${url}/mcp, or let it ask for its own with: ${nas} connect --url ${url}
What needs your approval shows in: ${nas} gate list`;
}

async function serve(options: ServeOptions): Promise<void> {
  const stop = new AbortController();
  const stopped = once(stop.signal, 'abort');
  for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => stop.abort());
  const start =
    options.engine === 'zfs'
      ? (await import('../nasd/on-zfs.ts')).startOnZfs
      : (await import('../nasd/nasd.ts')).startNasd;
  const running = await start({ ...options, data: resolve(options.data), signal: stop.signal }).catch(
    (error: NodeJS.ErrnoException & { port?: number }) => {
      if (error === stop.signal.reason) return undefined;
      throw error.code === 'EADDRINUSE'
        ? new Error(
            `Port ${error.port} is in use. Choose another with ${error.port === options.port ? '--port' : 'its flag'}.`,
          )
        : error;
    },
  );
  if (!running) return console.error('Stopped. The migration goes on from there at the next start.');
  if (options.demo && running.tokenFile) {
    const owner = new Client(running.url, readFileSync(running.tokenFile, 'utf8').trim());
    const { fillWithDemo } = await import('./demo.ts');
    const filled = await fillWithDemo(owner).catch(async (error: unknown) => {
      await running.stop();
      throw error;
    });
    if (!filled) console.error('This box already has files, so --demo adds nothing.');
  }
  console.log(nextSteps(running));
  const { describeConfinement } = await import('../core/formats/sandbox/confinement.ts');
  console.error(await describeConfinement());
  // Node would write it only at a clean exit, which a box seldom has.
  flushCompileCache();
  await stopped;
  await running.stop();
}

export function addServe(program: Command): void {
  program
    .command('serve')
    .description('Run a box on this computer')
    .option('--data <dir>', 'Where it keeps everything', defaultDataFolder())
    .option('--host <address>', 'The address to listen on', '127.0.0.1')
    .option('--port <port>', 'The port; 0 takes a free one', port, DEFAULT_PORT)
    .option('--name <name>', "The box's name", boxName, 'home-box')
    .addOption(new Option('--engine <engine>', 'How files are stored').choices(['embedded', 'zfs']).default('embedded'))
    .option('--demo', 'Fill a new box with sample files, a waiting gate and a trash entry')
    .option('--allow-host <name...>', 'Further names by which clients reach it')
    .option('--smb-port <port>', 'For embedded, as root: serve SMB shares with the Samba of this computer', port)
    .option('--keeper <socket>', "For zfs: the keeper's socket", DEFAULT_SOCKET)
    .option('--https-port <port>', 'Also serve HTTPS, from a certificate authority of its own', port)
    .option('--s3-port <port>', 'Serve S3; 0 takes a free port', port)
    .option('--s3-https-port <port>', 'Serve S3 over HTTPS', port)
    .option('--ssh-port <port>', "Serve Git over SSH, with this computer's OpenSSH", port)
    .action(serve);

  program
    .command('keeper')
    .description('Run the root half of a box on ZFS')
    .option('--pool <pool>', 'An imported pool of this host, in which POOL/agent-nas is made')
    .option('--appliance', "Own this computer's disks, name and power instead")
    .requiredOption('--user <user>', 'Who runs nas serve')
    .option('--root <dir>', 'Where the datasets are mounted', '/srv/agent-nas')
    .option('--state <dir>', "Where it keeps the owner's password hash", '/var/lib/agent-nas-keeper')
    .option('--socket <socket>', 'Where it listens', DEFAULT_SOCKET)
    .action(async (options: KeeperSettings & { appliance?: boolean }) => {
      if (!options.pool === !options.appliance) throw new Error('Give either --pool or --appliance.');
      const { importApart } = await import('../transfer/import-apart.ts');
      await (await import('../keeper/keeper.ts')).runKeeper(options, importApart);
      flushCompileCache();
    });
}
