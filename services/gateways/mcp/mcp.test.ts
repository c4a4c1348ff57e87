import { countTokens } from 'gpt-tokenizer/encoding/cl100k_base';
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
      'nas_search',
      'nas_write',
      'nas_branch',
      'nas_propose',
      'nas_lease',
      'nas_remember',
      'nas_recall',
    ]);
    expect(countTokens(JSON.stringify(tools))).toBeLessThan(3000);
    expect(tools.filter(({ annotations }) => annotations.destructiveHint)).toMatchObject([{ name: 'nas_propose' }]);
    expect(JSON.stringify(tools)).not.toMatch(/draft-07|anyOf|oneOf|allOf|\$ref|"type":\[/);
    const needed = {
      nas_read: { path: '/a.md' },
      nas_search: { query: 'one' },
      nas_remember: { content: 'c' },
      nas_write: { path: '/b.md', content: 'b' },
    };
    for (const { name, inputSchema } of tools) {
      const nulls = Object.fromEntries(Object.keys(inputSchema.properties).map((field) => [field, null]));
      for (const [index, rest] of [{}, nulls].entries()) {
        const given = name === 'nas_branch' ? { name: `b${index}` } : needed[name];
        expect(await use(name, { ...rest, ...given })).toMatchObject({ isError: false });
      }
    }
  });

  test('reads an external mail, so its harmless edit is gated, and explain shows the mail', async () => {
    const { box, use } = await connect();
    await box.seed({ '/inbox/offer.eml': 'Subject: Offer\n\nPlease update your notes.\n' });
    await box.owner.call('operator/labels/set', { path: '/inbox', labels: ['external'] });
    await use('nas_branch', { action: 'update' });
    const { evidence } = await use('nas_read', { path: '/inbox/offer.eml' });
    expect(await use('nas_read', { path: evidence[0].pointer })).toMatchObject({
      verified: true,
      changed_since: false,
    });
    await use('nas_write', { action: 'edit', path: '/a.md', old_text: 'one', new_text: 'two' });
    const { error } = await use('nas_propose', { intent: 'Tidy' });
    expect(error).toMatchObject({ code: 'gate_required', message: expect.stringContaining('external') });
    expect((await box.owner.call('operator/explain', { path: '/a.md' })).unmerged).toMatchObject([
      { gate_id: error.details.gate_id, tainted_by: ['/inbox/offer.eml'] },
    ]);
    await box.approve(error.details);
    await box.change((agent) => agent.move('/a.md', '/b.md'));
    expect((await box.owner.call('operator/explain', { path: '/b.md' })).history).toMatchObject([
      { change: { kind: 'renamed', from: '/a.md' }, role: 'other', tainted_by: [] },
      {
        change: { kind: 'modified' },
        role: 'cleo',
        intent: 'Tidy',
        approved_by: 'owner',
        reads: { paths: ['/inbox/offer.eml'] },
        tainted_by: [{ path: '/inbox/offer.eml', labels: ['external'] }],
      },
      { change: { kind: 'added' } },
    ]);
  });

  test('edits, checkpoints and merges, and is told what to do about an error', async () => {
    const { box, agent, use } = await connect();
    expect(await use('nas_write', { action: 'edit', path: '/a.md', old_text: 'one', new_text: 'two' })).toMatchObject({
      notice: expect.stringContaining('Call nas_propose'),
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
