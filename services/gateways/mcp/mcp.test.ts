import { describe, expect, onTestFinished, test } from 'vitest';
import { startBox } from '../../../test/support/box.ts';
import { connectMcp } from '../../../test/support/mcp.ts';
import { TOOLS } from './tools.ts';

describe.each(['initialize', 'server/discover'])('a client that uses %s', (handshake) => {
  async function connect() {
    const box = await startBox({ files: { '/a.md': 'one\n' } });
    const agent = await box.agent();
    const mcp = await connectMcp(box.url(), agent.token, handshake);
    onTestFinished(() => mcp.client.close());
    return { box, agent, ...mcp };
  }

  test('lists flat schemas, and may give optional fields as null', async () => {
    const { client, use } = await connect();
    const { tools } = await client.listTools();
    expect(tools.map(({ name }) => name)).toEqual([
      'nas_list',
      'nas_read',
      'nas_write',
      'nas_branch',
      'nas_propose',
      'nas_lease',
    ]);
    expect(JSON.stringify(tools)).not.toMatch(/draft-07|anyOf|oneOf|allOf|\$ref|"type":\[/);
    const needed = { nas_read: { path: '/a.md' }, nas_write: { path: '/b.md', content: 'b' } };
    for (const { name, inputSchema } of tools) {
      const nulls = Object.fromEntries(Object.keys(inputSchema.properties).map((field) => [field, null]));
      for (const [index, rest] of [{}, nulls].entries()) {
        const given = name === 'nas_branch' ? { name: `b${index}` } : needed[name];
        expect(await use(name, { ...rest, ...given })).toMatchObject({ isError: false });
      }
    }
  });

  test('edits, checkpoints and merges, and is told what to do about an error', async () => {
    const { box, agent, use } = await connect();
    expect(await use('nas_write', { action: 'edit', path: '/a.md', old_text: 'one', new_text: 'two' })).toMatchObject({
      notice: expect.stringContaining('Propose'),
    });
    await use('nas_branch', { action: 'checkpoint', name: 'good' });
    await use('nas_write', { action: 'delete', path: '/a.md' });
    await use('nas_branch', { action: 'restore', name: 'good' });
    expect(await use('nas_propose', { intent: 'Count on' })).toMatchObject({ status: 'merged' });
    expect(await box.main()).toEqual({ '/a.md': 'two\n' });
    expect(await use('nas_read', { path: '/no' })).toMatchObject({
      isError: true,
      error: { code: 'not_found', message: expect.stringContaining('List its folder') },
    });
    expect((await use('nas_lease', { action: 'revoke' })).error.message).toContain('show, attenuate, request');
    await expect(use('nas_admin')).rejects.toMatchObject({ code: -32602 });
    await box.owner.call('operator/leases/revoke', { lease_id: agent.lease.lease_id });
    await expect(use('nas_list')).rejects.toThrow();
  });
});

test('no tool reaches an operator action', () => {
  expect(
    Object.values(TOOLS)
      .flatMap(({ actions }) => Object.values(actions))
      .join(),
  ).not.toContain('operator/');
});
