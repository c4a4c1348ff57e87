import { once } from 'node:events';
import { globSync, readFileSync } from 'node:fs';
import { createServer, request } from 'node:http';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { scratch, startBox } from './support/box.ts';
import { CHECKOUT } from './support/cli.ts';

const SUITES = {
  '2025-11-25': { runner: '@modelcontextprotocol/conformance', flags: [] },
  '2026-07-28': { runner: 'conformance-next', flags: ['--spec-version', '2026-07-28'] },
};

/**
 * The other scenarios need the suite's own fixture tools, or prompts, resources, logging or sessions, which the box does
 * not offer. The third column names the checks that need those within a scenario that otherwise applies.
 */
const SCENARIOS: [keyof typeof SUITES, string, string[]][] = [
  ['2025-11-25', 'server-initialize', []],
  ['2025-11-25', 'ping', []],
  ['2025-11-25', 'tools-list', []],
  ['2025-11-25', 'dns-rebinding-protection', []],
  ['2026-07-28', 'tools-list', []],
  ['2026-07-28', 'dns-rebinding-protection', []],
  ['2026-07-28', 'http-header-validation', []],
  ['2026-07-28', 'server-sse-multiple-streams', []],
  [
    '2026-07-28',
    'server-stateless',
    [
      'sep-2575-server-rejects-undeclared-capability',
      'sep-2575-missing-capability-http-400',
      'sep-2575-http-server-no-independent-requests-on-stream',
      'sep-2575-server-no-log-without-loglevel',
    ],
  ],
  [
    '2026-07-28',
    'caching',
    [
      'sep-2549-prompts-list-caching-hints',
      'sep-2549-resources-list-caching-hints',
      'sep-2549-resources-templates-list-caching-hints',
    ],
  ],
];

/** The suite cannot send a token, so this adds one, and leaves Host and Origin as they came. */
async function proxyWithToken(url: string, token: string): Promise<string> {
  const proxy = createServer((incoming, outgoing) => {
    const headers = { ...incoming.headers, authorization: `Bearer ${token}` };
    const onward = request(url + incoming.url, { method: incoming.method, headers }, (reply) =>
      reply.pipe(outgoing.writeHead(reply.statusCode, reply.headers)),
    );
    incoming.pipe(onward.on('error', () => outgoing.destroy()));
    outgoing.on('close', () => onward.destroy());
  }).listen(0, '127.0.0.1');
  await once(proxy, 'listening');
  onTestFinished(() => proxy.close().closeAllConnections());
  return `http://127.0.0.1:${proxy.address().port}/mcp`;
}

test.each(SCENARIOS)('MCP %s: %s', async (revision, scenario, needFixtures) => {
  const box = await startBox();
  const url = await proxyWithToken(box.url(), (await box.agent()).token);
  const { runner, flags } = SUITES[revision];
  const cwd = scratch();
  const program = join(CHECKOUT, 'node_modules', runner, 'dist/index.js');
  const words = ['server', '--url', url, '--scenario', scenario, '--output-dir', cwd, ...flags];
  const { all } = await execa(process.execPath, [program, ...words], { cwd, reject: false, all: true });

  const checks = globSync('**/checks.json', { cwd }).flatMap((file) =>
    JSON.parse(readFileSync(join(cwd, file), 'utf8')),
  );
  const having = (status: string) => checks.filter((check) => check.status === status).map(({ id }) => id);
  expect(having('FAILURE'), all).toEqual(needFixtures);
  expect(having('SUCCESS'), all).not.toEqual([]);
});
