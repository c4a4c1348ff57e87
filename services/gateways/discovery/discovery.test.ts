import { once } from 'node:events';
import { existsSync, mkdirSync, symlinkSync } from 'node:fs';
import { request } from 'node:http';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { onPath, scratch, SLOW } from '../../../test/packaging/fixtures.ts';
import { startBox } from '../../../test/support/box.ts';
import { connectMcp } from '../../../test/support/mcp.ts';
import { shellInstaller } from './installers.ts';

const DOCUMENTS = {
  '/.well-known/ai-catalog.json': 'application/ai-catalog+json',
  '/mcp/server-card': 'application/mcp-server-card+json',
  '/llms.txt': 'text/plain',
  '/openapi.json': 'application/json',
};

/** fetch would not send another Host. */
async function get(url, headers = {}, method = 'GET') {
  const [reply] = await once(request(url, { headers, method }).end(), 'response');
  return { status: reply.statusCode, headers: reply.headers, body: await text(reply) };
}

test('any page may read the public documents, under the names of the box only, and nothing else', async () => {
  const url = (await startBox()).url();
  const origin = 'https://elsewhere.example';
  for (const [route, type] of Object.entries(DOCUMENTS)) {
    const { status, headers, body } = await get(url + route, { origin });
    expect([status, headers['content-type'].split(';')[0], headers['access-control-allow-origin']]).toEqual([
      200,
      type,
      '*',
    ]);
    expect(body).not.toMatch(/oauth/i);
    expect(await get(url + route, { origin }, 'OPTIONS')).toMatchObject({
      status: 204,
      headers: { 'access-control-allow-origin': '*' },
    });
    expect((await get(url + route, { host: 'elsewhere.example' })).status).toBe(403);
  }
  for (const route of ['/mcp', '/v1/box/status', '/v1/pairing/request'])
    expect((await get(url + route, { origin }, 'POST')).status).toBe(403);
  expect((await get(`${url}/.well-known/oauth-protected-resource/mcp`)).status).toBe(404);
  expect((await get(`${url}/mcp`, {}, 'POST')).headers['www-authenticate']).toBe('Bearer');
});

test('the catalog leads to the card, and the card to an endpoint that agrees with it', async () => {
  const box = await startBox();
  const { specVersion, entries } = await (await fetch(`${box.url()}/.well-known/ai-catalog.json`)).json();
  expect([specVersion, entries]).toMatchObject([
    '1.0',
    [{ identifier: 'urn:air:home-box.local:agent-nas', type: DOCUMENTS['/mcp/server-card'] }],
  ]);
  const card = await (await fetch(entries[0].url)).json();
  expect(card).toMatchObject({
    $schema: 'https://static.modelcontextprotocol.io/schemas/v1/server-card.schema.json',
    name: 'local.home-box/agent-nas',
    description: expect.stringMatching(/^.{1,100}$/),
    remotes: [{ type: 'streamable-http', url: `${box.url()}/mcp` }],
  });
  const { client } = await connectMcp(card.remotes[0].url, (await box.agent()).token);
  const discovered = await client.discover();
  expect(discovered).toMatchObject({ capabilities: { tools: {} }, instructions: expect.stringContaining('nas_') });
  expect(client.getServerVersion().version).toBe(card.version);
  expect(card.remotes[0].supportedProtocolVersions).toEqual(
    expect.arrayContaining([...discovered.supportedVersions, '2025-11-25']),
  );
  await client.close();
});

test('every link of llms.txt works', async () => {
  const { body } = await get(`${(await startBox()).url()}/llms.txt`);
  expect(body).toMatch(/^# Agent NAS \(home-box\)\n\n> /);
  const links = [...body.matchAll(/^- \[.*?\]\((.*?)\)/gm)].map((match) => match[1]);
  expect(await Promise.all(links.map(async (link) => (await get(link)).status))).toEqual([200, 200, 200, 200, 200]);
});

test('a Host header stays text in the installers', async () => {
  const url = (await startBox()).url();
  for (const route of ['/install.sh', '/install.ps1', '/llms.txt']) {
    for (const host of ["'$(odd)@home-box.local:81", "home-box.local:81/'$(odd)"]) {
      const { body } = await get(url + route, { host });
      expect([body.includes('http://home-box.local:81'), body.includes('odd')]).toEqual([true, false]);
    }
    expect((await get(url + route, { host: "'$(odd)" })).status).toBe(403);
    expect((await get(url + route, { host: 'home-box', 'x-forwarded-proto': 'https' })).body).toContain(
      'https://home-box',
    );
  }
  const odd = "http://it's$(odd)`odd`";
  const [assignment] = /box=.*/.exec(shellInstaller(odd));
  expect((await execa('sh', ['-c', `${assignment}; printf %s "$box"`])).stdout).toBe(odd);
});

test('the installer says so when there is no Node', async () => {
  const { body } = await get(`${(await startBox()).url()}/install.sh`);
  const home = scratch();
  const { exitCode, stderr } = await execa('/bin/sh', { input: body, env: { HOME: home, PATH: home }, reject: false });
  expect([exitCode, stderr]).toEqual([1, expect.stringMatching(/no node on PATH.*Install it from/)]);
});

test('one line installs a nas that works, under a home folder with a space', SLOW, async () => {
  const box = await startBox();
  const [home, tools] = [scratch(), join(scratch(), 'bin')];
  mkdirSync(tools);
  symlinkSync(process.execPath, join(tools, 'node'));
  symlinkSync(onPath('npm')[0], join(tools, 'npm'));
  const env = {
    HOME: home,
    PATH: `${tools}:${process.env.PATH}`,
    NAS_PREFIX: undefined,
    NAS_TOKEN: (await box.agent()).token,
    // npm keeps the user's registry and cache.
    npm_config_userconfig: process.env.npm_config_userconfig ?? join(homedir(), '.npmrc'),
    npm_config_cache: (await execa('npm', ['config', 'get', 'cache'])).stdout,
    npm_config_prefer_offline: 'true',
  };
  const { stdout } = await execa('sh', ['-c', 'curl -fsSL "$0/install.sh" | sh', box.url()], { env, cwd: home });
  expect(stdout).toContain(`Add ${home}/.local/bin to your PATH`);
  expect(stdout.split('\n').at(-1)).toBe(`Next: nas connect --url ${box.url()}`);

  const installed = join(home, '.local/lib/node_modules/agent-nas');
  const { default: manifest } = await import(join(installed, 'package.json'), { with: { type: 'json' } });
  expect([manifest.scripts, manifest.devDependencies, existsSync(join(installed, 'node_modules/vitest'))]).toEqual([
    undefined,
    undefined,
    false,
  ]);
  const doctor = await execa(join(home, '.local/bin/nas'), ['doctor', '--url', box.url()], { env, cwd: home });
  expect(doctor.stdout).toMatch(/ok +mcp/);
});
