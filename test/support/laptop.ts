/** The computer that an agent runs on, and the way from it to the box. */
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import { dirname, join } from 'node:path';
import { Client as ClientV2 } from '@modelcontextprotocol/client';
import { StdioClientTransport as StdioV2 } from '@modelcontextprotocol/client/stdio';
import { Client as ClientV1 } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport as StdioV1 } from '@modelcontextprotocol/sdk/client/stdio.js';
import { execa } from 'execa';
import { onTestFinished } from 'vitest';
import { scratch } from './box.ts';
import { MAIN } from './cli.ts';

export const INFO = { name: 'test', version: '1' };
export const SOON = { timeout: 20_000, interval: 100 };

/** Another computer: a home folder of its own, and none of this one's variables. */
export function laptop(variables = {}) {
  const home = join(fs.realpathSync(scratch()), "Zoë's home");
  const cwd = join(home, 'project');
  fs.mkdirSync(cwd, { recursive: true });
  const env = { HOME: home, ...variables };
  const nas = (words, options = {}) => {
    const child = execa(process.execPath, [MAIN, ...words], { cwd, env, extendEnv: false, reject: false, ...options });
    onTestFinished(() => void child.kill());
    return child;
  };
  const put = (path, content) => {
    fs.mkdirSync(dirname(join(home, path)), { recursive: true });
    fs.writeFileSync(join(home, path), content);
    return join(home, path);
  };
  return { home, env, nas, put, read: (path) => fs.readFileSync(join(home, path), 'utf8') };
}

export async function serve(server, port = 0) {
  await once(server.listen(port, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return `${server instanceof https.Server ? 'https' : 'http'}://127.0.0.1:${server.address().port}`;
}

/** Passes a request on to the box, whose port changes when it restarts. */
export function forward(box, { sent = {}, answered = {} } = {}) {
  return (request, response) => {
    const options = { method: request.method, headers: { ...request.headers, ...sent }, agent: false };
    const onward = http.request(box.url() + request.url, options, (reply) =>
      reply.pipe(response.writeHead(reply.statusCode, { ...reply.headers, ...answered })),
    );
    request.pipe(onward.on('error', () => response.destroy()));
  };
}

export async function openStdio(server, handshake = 'initialize') {
  const [client, Transport] =
    handshake === 'initialize'
      ? [new ClientV1(INFO), StdioV1]
      : [new ClientV2(INFO, { versionNegotiation: { mode: { pin: '2026-07-28' } } }), StdioV2];
  await client.connect(new Transport({ ...server, stderr: 'ignore' }));
  onTestFinished(() => client.close());
  const use = async (name, input = {}) => {
    const { content, isError = false } = await client.callTool({ name, arguments: input });
    return { isError, ...JSON.parse(content[0].text) };
  };
  return { client, use };
}
