import { countTokens } from 'gpt-tokenizer/encoding/cl100k_base';
import { expect, onTestFinished, test } from 'vitest';
import { startBox } from '../../../test/support/box.ts';
import { connectMcp } from '../../../test/support/mcp.ts';
import { OPERATION_NAMES } from '../../api/table.ts';

async function connect(files) {
  const box = await startBox();
  await box.import(files);
  const mcp = await connectMcp(box.url(), (await box.agent()).token);
  onTestFinished(() => mcp.client.close());
  return mcp;
}

test('a listing is compact unless fields asks for more', async () => {
  const { use } = await connect({ '/d/a.md': 'a', '/d/e/b.md': 'bb' });
  expect(await use('nas_list', { path: '/d' })).toEqual({
    isError: false,
    entries: [{ name: 'a.md' }, { name: 'e', type: 'directory' }],
  });
  expect((await use('nas_list', { glob: '**/*.md' })).entries).toEqual([{ path: '/d/a.md' }, { path: '/d/e/b.md' }]);
  expect((await use('nas_list', { path: '/d/e', fields: ['size'] })).entries).toEqual([{ path: '/d/e/b.md', size: 2 }]);
});

test('a message names tools and their actions, and says that waiting is normal', async () => {
  const { use } = await connect({ '/files/list': 'a' });
  expect((await use('nas_write', { action: 'mkdir', path: '/files/list' })).error.message).toContain(
    '/files/list is a file',
  );
  await use('nas_write', { action: 'delete', path: '/files/list' });
  const replies = [await use('nas_propose'), await use('nas_lease', { action: 'request', reason: 'x', ttl: '9d' })];
  for (const { error } of replies) expect(error.message).toMatch(/Waiting is normal.*nas_lease \(action "show"\)/);
  replies.push(await use('nas_write', { path: '/files/list', content: 'b' }));
  for (const { error } of replies)
    expect(OPERATION_NAMES.filter((route) => error.message.includes(` ${route}`))).toEqual([]);
});

test('every default reply fits what clients pass on, and its pages miss nothing', { timeout: 120_000 }, async () => {
  const names = Array.from({ length: 300 }, (_, at) => `/d/${at}${(at % 2 ? '-' : '龘').repeat(at % 2 ? 240 : 80)}.md`);
  const texts = {
    '/dashes.md': `${'-'.repeat(200)} word\n`.repeat(900),
    '/quotes.md': '"\\\u0007" word\n'.repeat(9000),
  };
  const { client } = await connect({
    ...texts,
    ...Object.fromEntries(names.map((name) => [name, `word ${'"'.repeat(900)}\n`])),
  });
  const use = async (name, input) => {
    const [{ text }] = (await client.callTool({ name, arguments: input })).content;
    expect([name, input, text.length < 35_000, countTokens(text) < 7000]).toEqual([name, input, true, true]);
    return JSON.parse(text);
  };
  const pages = async (name, input, cursor) => {
    const page = await use(name, { ...input, cursor });
    return [page, ...(page.next_cursor ? await pages(name, input, page.next_cursor) : [])];
  };
  expect((await pages('nas_list', { path: '/d' })).flatMap(({ entries }) => entries)).toHaveLength(300);
  for (const [path, text] of Object.entries(texts))
    expect((await pages('nas_read', { path })).map(({ content }) => content).join('')).toBe(text);
  expect((await use('nas_read', { paths: names.slice(0, 40) })).files.length).toBeGreaterThan(0);
  for (const input of [{}, { match: 'exact' }, { paths_only: true }])
    expect(await use('nas_search', { query: 'word', ...input })).not.toHaveProperty('error');
  await use('nas_write', { action: 'replace', path: '/', old_text: 'word', new_text: 'other' });
  expect((await pages('nas_branch', { action: 'diff' })).flatMap(({ changes }) => changes)).toHaveLength(302);
  await use('nas_branch', { action: 'diff', patch: true });
  const { proposal_id } = (await use('nas_propose', {})).error.details;
  await use('nas_propose', { action: 'show', proposal_id, patch: true });
  await use('nas_propose', { action: 'withdraw', proposal_id });
  await use('nas_lease', {});
  await use('nas_branch', { action: 'history' });
});
