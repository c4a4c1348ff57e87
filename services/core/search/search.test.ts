import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { countTokens } from 'gpt-tokenizer/encoding/cl100k_base';
import { expect, onTestFinished, test } from 'vitest';
import { DAY, lines, startBox } from '../../../test/support/box.ts';
import { utf16 } from '../../../test/support/documents.ts';

const indexed = async (box) => (await box.owner.call('operator/search/status')).files;

test('words are found in any script, case, accent and encoding', async () => {
  const { owner } = await startBox({
    files: {
      '/zh.md': '明天去银行办卡',
      '/es.md': 'Reunión en Cádiz',
      '/nfd.md': 'Man\u0303ana: ﬁnal invoices, ΟΔΌΣ, Straße, किताब 🧾',
      '/bom.csv': '\ufeffpeach,1\r\n',
      '/wide.csv': utf16('peach,2\r\n'),
      '/Trips/Sevilla 2019/TaxReturn.bin': Buffer.from([0, 1]),
      '/repo/.git/config': 'peach',
    },
  });
  const expected = {
    '/zh.md': ['银行', '卡'],
    '/es.md': ['reunion', 'CADIZ', 'cádiz  reunión'],
    '/nfd.md': ['mañana', 'final', 'invoice', 'οδος', 'STRASSE', 'किताब', '🧾'],
    '/Trips/Sevilla 2019/TaxReturn.bin': ['sevilla tax', 'taxreturn.bin'],
  };
  for (const [path, queries] of Object.entries(expected)) {
    for (const query of queries) expect(await owner.found(query), query).toEqual([path]);
  }
  expect(await owner.found('行银')).toEqual([]);
  const { hits } = await owner.call('files/search', { query: 'peach' });
  expect(hits.map(({ snippet }) => snippet).sort()).toEqual(['peach,1', 'peach,2']);
});

test('a query is plain text', async () => {
  const { owner } = await startBox({ files: { '/a': 'cats OR dogs', '/b': 'cats', '/c': 'name: NEAR(x y)' } });
  for (const query of ['"', '*', '-', '(', '^', "';--", '{a b}:', '\ud800', '\0', 'cat* NOT'])
    expect(await owner.found(query), query).toEqual([]);
  expect(await owner.found('cats OR "dogs')).toEqual(['/a']);
  expect(await owner.found('name:NEAR(x')).toEqual(['/c']);
  for (const query of [' ', 'x'.repeat(1001)]) await owner.fails('files/search', { query }, 'invalid_request');
});

test('hits are ranked and budgeted, and point at their lines', async () => {
  const filler = Object.fromEntries(
    Array.from({ length: 12 }, (_, at) => [`/f${at}`, lines(30, { 9: `a boiler ${at}` })]),
  );
  const big = lines(90_000, { 88_888: `${'so '.repeat(500)}the gaskets ${'on '.repeat(500)}` });
  const { owner } = await startBox({ files: { ...filler, '/boiler.md': 'Manual', '/log': big } });
  const found = [];
  for await (const { hits, tokens } of owner.client.pages('files/search', { query: 'boiler', budget_tokens: 150 })) {
    expect(tokens).toBe(countTokens(JSON.stringify(hits)));
    expect(tokens).toBeLessThanOrEqual(150);
    found.push(...hits.map(({ path }) => path));
  }
  expect([found[0], new Set(found).size, found.length]).toEqual(['/boiler.md', 13, 13]);
  const [{ snippet, pointer }] = (await owner.call('files/search', { query: 'gasket' })).hits;
  expect([snippet.length < 250, pointer]).toEqual([true, expect.stringMatching(/#L88888-L88888$/)]);
  expect(snippet).toContain('the gaskets');
  expect((await owner.call('evidence/resolve', { pointer })).content).toContain(snippet);
});

test('each branch finds its own latest state, from one shared index', async () => {
  const box = await startBox({ files: { '/a': 'apple', '/b': 'apple', '/c': 'apple' } });
  const [writer, idle] = [await box.agent(), await box.agent()];
  await box.seed({ '/c': 'cherry' });
  await writer.write({ '/new': 'apple', '/a': 'apricot' });
  await writer.delete('/b');
  await box.restart();
  expect((await writer.found('apple')).sort()).toEqual(['/c', '/new']);
  expect((await idle.found('apple')).sort()).toEqual(['/a', '/b', '/c']);
  expect((await box.owner.found('apple')).sort()).toEqual(['/a', '/b']);
  expect(await indexed(box)).toBe(6);
  await box.sweep();
  expect(await idle.found('apple', { path: '/c' })).toEqual(['/c']);
  await writer.move('/new', '/moved');
  expect(await writer.found('moved apple')).toEqual(['/moved']);

  for (let step = 0; step < 4; step++) await box.wait(8 * DAY);
  expect(await indexed(box)).toBe(3);
});

test('the index is rebuilt on request, or when its file is damaged', async () => {
  const box = await startBox({ files: { '/a': 'apple' } });
  expect(await box.owner.found('apple')).toEqual(['/a']);
  await box.owner.call('operator/search/rebuild');
  expect(await box.owner.found('apple')).toEqual(['/a']);
  await box.restart(() => writeFileSync(`${box.data}/index.db`, 'rubbish'.repeat(999)));
  expect(await box.owner.found('apple')).toEqual(['/a']);
});

test('only what the lease may read is searched; quarantine is asked for, and its snippet taints', async () => {
  const hidden = Object.fromEntries(Array.from({ length: 200 }, (_, at) => [`/docs/tax/plum${at}`, 'plum']));
  const box = await startBox({
    files: {
      ...hidden,
      '/docs/a': lines(99, { 5: 'plum' }),
      '/docs/q/b': 'plum',
      '/names/plum': 'plum',
      '/docs2/c': 'plum',
    },
  });
  await box.owner.call('operator/labels/set', { path: '/docs/q', labels: ['quarantine'] });
  const grants = [
    { path: '/docs', actions: ['write', 'propose'] },
    { path: '/names', actions: ['list'] },
  ];
  const agent = await box.agent({ grants, exclude: ['/docs/tax'] });
  expect(await agent.call('files/search', { query: 'plum', limit: 1 })).toMatchObject({
    hits: [{ path: '/docs/a' }],
    truncated: false,
  });
  await agent.fails('files/search', { query: 'plum', path: '/docs/tax' }, 'not_found');
  expect((await agent.call('leases/show')).tainted).toBe(false);
  expect(await agent.found('plum', { include_quarantine: true })).toEqual(['/docs/q/b', '/docs/a']);
  expect((await agent.call('leases/show')).tainted).toBe(true);
});

test('a snippet of a newer version does not excuse overwriting it', async () => {
  const box = await startBox({ files: { '/a': 'pear one' } });
  const agent = await box.agent();
  await agent.read('/a');
  await box.seed({ '/a': 'pear two' });
  await agent.call('branches/update');
  await agent.found('pear');
  await agent.fails('files/write', { path: '/a', content: 'x' }, 'stale_read');
});

test('with an embeddings endpoint results are hybrid, and text only while it fails', async () => {
  const topics = [/car|automobile/, /dog|puppy/];
  const endpoint = { up: true, keys: new Set() };
  const server = createServer(async (request, response) => {
    const { input } = await json(request);
    endpoint.keys.add(`${request.url} ${request.headers.authorization}`);
    const data = input.map((text, index) => ({
      index,
      embedding: [...topics.map((topic) => Number(topic.test(text))), 0.1],
    }));
    response.writeHead(endpoint.up ? 200 : 500).end(JSON.stringify({ data }));
  }).listen(0, '127.0.0.1');
  onTestFinished(() => void server.close());
  await once(server, 'listening');
  const box = await startBox({
    files: { '/d/a': 'my automobile', '/d/b': 'a red car', '/d/c': 'the puppy', '/secret': 'automobile' },
  });
  const settings = { endpoint: `http://127.0.0.1:${server.address().port}/v1/`, model: 'topics', api_key: 'sesame' };
  await box.owner.call('operator/search/embeddings', settings);
  const agent = await box.agent({ grants: [{ path: '/d', actions: ['read'] }] });
  expect(await agent.call('files/search', { query: 'car' })).toMatchObject({
    mode: 'hybrid',
    hits: [{ path: '/d/b' }, { path: '/d/a', snippet: 'my automobile' }],
  });
  expect([...endpoint.keys]).toEqual(['/v1/embeddings Bearer sesame']);
  expect(
    JSON.stringify([await box.owner.call('operator/audit/list'), await box.owner.call('operator/search/status')]),
  ).not.toContain('sesame');

  endpoint.up = false;
  expect(await agent.call('files/search', { query: 'car' })).toMatchObject({
    ...{ mode: 'text', hits: [{ path: '/d/b' }], notice: expect.stringContaining('text only') },
  });
  expect((await box.owner.fails('operator/search/embeddings', settings, 'invalid_request')).message).toContain('500');
  await box.owner.call('operator/search/embeddings', { off: true });
  expect((await agent.call('files/search', { query: 'car' })).notice).toBeUndefined();
});
