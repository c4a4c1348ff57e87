import { resolve } from 'node:path';
import { InvalidArgumentError, Option, type Command } from 'commander';
import { DEFAULT_PORT, defaultDataFolder } from './connection.ts';

interface ServeOptions {
  data: string;
  host: string;
  port: number;
  name: string;
  allowHost?: string[];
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

function nextSteps(url: string, tokenFile: string): string {
  const nas = process.env.NAS_COMMAND ?? 'nas';
  return `Agent NAS is serving at ${url}

Next, in another terminal:

  export NAS_URL=${url} NAS_TOKEN="$(cat '${tokenFile.replaceAll("'", `'\\''`)}')"
  ${nas} import ~/Documents /docs
  ${nas} lease create cleo --grant /docs:write,propose

Give your agent the lease's token, as "Authorization: Bearer TOKEN" for the MCP server at
${url}/mcp. What needs your approval shows in: ${nas} gate list`;
}

async function serve(options: ServeOptions): Promise<void> {
  const stopped = new Promise((stop) => ['SIGINT', 'SIGTERM'].forEach((signal) => process.on(signal, stop)));
  const { startNasd } = await import('../nasd/nasd.ts');
  const running = await startNasd({ ...options, data: resolve(options.data) }).catch((error: NodeJS.ErrnoException) => {
    throw error.code === 'EADDRINUSE'
      ? new Error(`Port ${options.port} is in use. Choose another with --port.`)
      : error;
  });
  console.log(nextSteps(running.url, running.tokenFile));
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
    .addOption(new Option('--engine <engine>', 'How files are stored').choices(['embedded']).default('embedded'))
    .option('--allow-host <name...>', 'Further names by which clients reach it')
    .action(serve);
}
