import { writeFileSync } from 'node:fs';
import Sqlite from 'better-sqlite3';
import { countTokens } from 'gpt-tokenizer/encoding/cl100k_base';
import { expect, test } from 'vitest';
import { DAY, lines, scratch, startBox } from '../../../../test/support/box.ts';
import { cli } from '../../../../test/support/cli.ts';
import { utf16 } from '../../../../test/support/documents.ts';
import { MINUTE } from '../../base/limits.ts';

const indexed = async (box) => (await box.owner.call('operator/search/status')).files;

async function prune(box, after) {
  await box.wait(after);
  await box.core().indexer.prune();
}

function rowsOf(box, sql) {
  const index = new Sqlite(`${box.data}/index.db`, { readonly: true });
  try {
    return index.prepare(sql).all();
  } finally {
    index.close();
  }
}

const numbered = (count, file) => Object.fromEntries(Array.from({ length: count }, (_, at) => file(at)));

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
  await prune(box, 6 * MINUTE);
  expect(await idle.found('apple', { path: '/c' })).toEqual(['/c']);
  await writer.move('/new', '/moved');
  expect(await writer.found('moved apple')).toEqual(['/moved']);

  for (let step = 0; step < 4; step++) await prune(box, 8 * DAY);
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

test('words may be spread over folders, name and text, and a path may be typed', async () => {
  const { owner } = await startBox({
    files: {
      '/taxes/2024/receipt.md': 'dentist',
      '/taxes/2023/receipt.md': 'plumber',
      '/taxes/2023/old/letter.md': 'about 2024',
      '/taxes/.DS_Store': 'x',
      '/todo.md': 'see taxes/2024',
      '/loose.md': '2024 had taxes',
    },
  });
  const found = async (query, options) => (await owner.found(query, options)).sort();
  expect(await found('taxes dentist receipt')).toEqual(['/taxes/2024/receipt.md']);
  expect(await found('2023 dentist')).toEqual([]);
  expect(await found('taxes', { path: '/taxes/2023/old' })).toEqual(['/taxes/2023/old/letter.md']);
  expect(await found('taxes 2024')).toEqual([
    '/loose.md',
    '/taxes/2023/old/letter.md',
    '/taxes/2024/receipt.md',
    '/todo.md',
  ]);
  expect(await found('taxes')).toHaveLength(5);
  expect(await owner.found('taxes/2024')).toEqual(['/todo.md', '/taxes/2024/receipt.md']);
  expect(await owner.found('/taxes/2023/receipt.md')).toEqual(['/taxes/2023/receipt.md']);
});

test('a moved folder is found under its new name alone, and the index writes no row for its files', async () => {
  const box = await startBox({
    files: { ...numbered(30, (at) => [`/photos/trip/f${at}`, `beach ${at}`]), '/photos/private/x': 'beach' },
  });
  const [mover, idle] = [await box.agent(), await box.agent()];
  const limited = await box.agent({ exclude: ['/photos/private'] });
  const count = async (user, query, options) => (await user.found(query, { limit: 100, ...options })).length;
  expect(await count(box.owner, 'photos beach')).toBe(31);
  const [places, folders] = [rowsOf(box, 'SELECT * FROM places'), rowsOf(box, 'SELECT * FROM folders')];

  await mover.move('/photos', '/pictures');
  expect([await count(mover, 'pictures beach'), await count(mover, 'photos')]).toEqual([31, 0]);
  expect([await count(box.owner, 'pictures'), await count(box.owner, 'photos')]).toEqual([0, 31]);
  await box.merge(mover);
  expect(await box.owner.found('pictures trip 7')).toEqual(['/pictures/trip/f7']);
  expect([await count(box.owner, 'pictures'), await count(box.owner, 'photos')]).toEqual([31, 0]);
  expect([await count(idle, 'pictures'), await count(idle, 'photos')]).toEqual([0, 31]);
  expect(await count(limited, 'beach')).toBe(30);
  await limited.call('branches/update');
  for (const query of ['pictures', 'beach']) expect(await count(limited, query), query).toBe(30);
  expect(await limited.found('private')).toEqual([]);

  expect(rowsOf(box, 'SELECT * FROM places')).toEqual(places);
  expect(rowsOf(box, 'SELECT * FROM folders')).toHaveLength(folders.length + 1);
  await box.owner.expectClean();
});

test('what a folder holds leaves the search when it is moved into a stored .git, and joins it when moved out', async () => {
  const box = await startBox({ files: { '/repo/.git/kept/deep/a': 'apple', '/repo/docs/b': 'apple' } });
  expect(await box.owner.found('apple')).toEqual(['/repo/docs/b']);
  const agent = await box.agent();
  await agent.move('/repo/.git/kept', '/repo/out');
  await agent.move('/repo/docs', '/repo/.git/docs');
  await box.merge(agent);
  await box.change((other) => other.move('/repo/out', '/further'));
  expect(await box.owner.found('apple')).toEqual(['/further/deep/a']);
  await box.owner.expectClean();
});

test('files that a lease cannot see do not change the order of its hits', async () => {
  const box = await startBox({
    files: {
      '/open/a': 'pear pear pear plum',
      '/open/b': 'pear plum plum plum',
      '/open/c': 'pear plum',
      '/open/d': `${'pear plum '.repeat(3)}${lines(200)}`,
    },
  });
  const order = async () => (await box.agent({ exclude: ['/secret'] })).found('pear plum');
  const before = await order();
  expect(before).toHaveLength(4);
  for (const word of ['pear', 'plum']) {
    await box.seed(numbered(20, (at) => [`/secret/${at}`, `${word} ${lines(3000)}`]));
    expect(await order(), word).toEqual(before);
  }
});

test('a hit is found behind more hidden matches than are scored or offered at once', async () => {
  const box = await startBox({ files: { '/z': lines(99, { 5: 'plum' }) } });
  const folder = scratch();
  for (let at = 0; at < 1100; at++) writeFileSync(`${folder}/${at}`, 'plum');
  await cli(box.url(), box.owner.token).json('import', folder, '/secret');
  expect(await box.owner.found('plum', { limit: 1000, path: '/secret' })).toHaveLength(1000);
  expect(await (await box.agent({ exclude: ['/secret'] })).found('plum')).toEqual(['/z']);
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
