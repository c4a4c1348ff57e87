import { countTokens } from 'gpt-tokenizer/encoding/cl100k_base';
import { expect, test } from 'vitest';
import { lines, startBox } from '../../../../test/support/box.ts';
import { connectMcp } from '../../../../test/support/mcp.ts';

const located = ({ hits }) => hits.map(({ path, pointer }) => `${path}#${pointer.split('#')[1]}`);

test('exact text and patterns give their lines, in the order of paths, as grep would', async () => {
  const box = await startBox({
    files: {
      '/b/crlf.txt': 'Total: 12.50\r\nnothing\r\ntotal: 7.00\r\n',
      '/a.md': `${'so '.repeat(400)}Total: 1x50 (a+b)\n`,
      '/b/mac.csv': 'date\rTotal: 3.10\r',
      '/b/deep/nfd.md': 'Cafe\u0301',
      '/bank.csv': Buffer.from(`${lines(2000)}Total: 9.99 Peñalver, cafetería y papelería\n`, 'latin1'),
      '/page.html': '<html>\n<a href="https://example.com/x">Fish &amp; <b>chips</b></a>\n</html>',
      '/runs': `${'a'.repeat(50_000)}!`,
    },
  });
  const agent = await box.agent();
  const search = (query, match, more) => agent.call('files/search', { query, match, ...more });
  const totals = await search('Total: \\d+\\.\\d\\d', 'regex');
  expect(located(totals)).toEqual(['/b/crlf.txt#L1-L1', '/b/mac.csv#L2-L2', '/bank.csv#L2001-L2001']);
  for (const { pointer, snippet } of [...totals.hits, ...(await search('1x50 (a+b)', 'exact')).hits])
    expect((await agent.call('evidence/resolve', { pointer })).content).toContain(snippet);
  expect(totals.hits[2].snippet).toBe('Total: 9.99 Peñalver, cafetería y papelería');
  expect(located(await search('(?i)^total.*0$', 'regex', { path: '/b/crlf.txt' }))).toEqual([
    '/b/crlf.txt#L1-L1',
    '/b/crlf.txt#L3-L3',
  ]);
  expect((await search('1x50 (a+b)', 'exact')).hits).toMatchObject([{ snippet: expect.stringContaining('(a+b)') }]);
  for (const query of ['1.50', 'TOTAL']) expect((await search(query, 'exact')).hits, query).toEqual([]);
  expect(located(await search('Café', 'exact'))).toEqual(['/b/deep/nfd.md#L1-L1']);
  for (const query of ['href="https', 'Fish & chips', 'Fish'])
    expect(located(await search(query, 'exact')), query).toEqual(['/page.html#L2-L2']);
  expect((await search('href', 'words')).hits).toEqual([]);
  expect((await search('^(a+)+$', 'regex')).hits).toEqual([]);

  const paged = [];
  for await (const page of agent.client.pages('files/search', { query: 'otal', match: 'exact', limit: 2 }))
    paged.push(...located(page));
  expect(paged).toEqual(located(await search('otal', 'exact')));
  expect(paged).toHaveLength(5);

  const paths = { paths_only: true, limit: 1 };
  expect(await search('otal', 'exact', paths)).toMatchObject({ paths: ['/a.md'], count: 4, truncated: true });
  expect(await search('total', 'words', paths)).toMatchObject({ count: 4, truncated: true });
  for (const match of ['words', 'regex'])
    expect((await search('Total', match, { ...paths, path: '/b', glob: '*.CSV' })).paths).toEqual(['/b/mac.csv']);
  expect((await search('Total', 'exact', { glob: '*.txt' })).notice).toContain('**/');

  await agent.write({ '/b/mac.csv': 'gone', '/new': 'Total: 0.01' });
  await agent.move('/b', '/z');
  expect((await search('Total: \\d+\\.', 'regex', { paths_only: true })).paths).toEqual([
    '/bank.csv',
    '/new',
    '/z/crlf.txt',
  ]);

  for (const [query, cause] of [
    ['a(?=b)', 'lookaround'],
    ['(a)\\1', 'back-references'],
    ['(a', 'missing closing'],
    ['a{999}b{999}c{999}', 'steps'],
  ])
    expect((await agent.fails('files/search', { query, match: 'regex' }, 'invalid_request')).message).toContain(cause);
});

test('a search over content is a read, one by name is not, and neither tells of what is hidden', async () => {
  const broken = Buffer.from('%PDF-1.7 cut short');
  const box = await startBox();
  await box.import({
    '/docs/a.md': 'plum',
    '/docs/broken.pdf': broken,
    '/docs/secret/plum.md': 'plum',
    '/docs/secret/broken.pdf': broken,
    '/docs/web/z.md': 'plum',
    '/names/Sugarplums.md': 'plum',
    '/names/broken.pdf': broken,
    '/names/plum trees/x': 'plum',
  });
  await box.owner.call('operator/labels/set', { path: '/docs/web', labels: ['external'] });
  const grants = [
    { path: '/docs', actions: ['write', 'propose'] },
    { path: '/names', actions: ['list'] },
  ];
  const isTainted = async (agent) => (await agent.call('leases/show')).tainted;
  const reads = ({ lease }) => box.core().reads.summary(lease.lease_id, lease.run_id).paths;

  for (const match of ['words', 'exact', 'regex']) {
    const agent = await box.agent({ grants, exclude: ['/docs/secret'] });
    const reply = await agent.call('files/search', { query: 'plum', match, paths_only: true, limit: 1 });
    expect(reply).toMatchObject({ count: 2, unsearched: { count: 1, examples: [{ path: '/docs/broken.pdf' }] } });
    expect(reads(agent)).toEqual([...new Set([...reply.paths, '/docs/web/z.md'])]);
    expect(await isTainted(agent), match).toBe(true);
  }

  const agent = await box.agent({ grants, exclude: ['/docs/secret'] });
  const byName = (query) => agent.call('files/search', { query, match: 'name' });
  const plums = await byName('PLUM');
  expect([plums.hits, plums.folders, plums.unsearched]).toEqual([
    [{ path: '/names/Sugarplums.md', snippet: '' }],
    ['/names/plum trees'],
    undefined,
  ]);
  expect(await agent.found('*.pdf', { match: 'name' })).toEqual(['/docs/broken.pdf', '/names/broken.pdf']);
  expect((await byName('web/z')).hits).toMatchObject([{ path: '/docs/web/z.md', pointer: expect.any(String) }]);
  expect((await agent.call('files/search', { query: 'quince' })).notice).toContain('1 file could not be searched');
  expect([reads(agent), await isTainted(agent)]).toEqual([[], false]);
});

test('a word is found whatever the typesetter or the alphabet did to it, and so is a part of a name', async () => {
  const same = [
    ['certiﬁcate', 'certificate'],
    ['insur\u00adance', 'insurance'],
    ['mort-\ngage', 'mortgage'],
    ['reim\u00ad\r\n  bursement', 'reimbursement'],
    ['pass\u200bport', 'passport'],
    ['deed\u200bpoll', 'poll'],
    ['O’Brien', "o'brien", 'obrien', 'OʼBrien'],
    ['email', 'e-mail'],
    ['Ｔｏｋｙｏ１２', 'tokyo12'],
    ['Acme™', 'acme'],
    ['GRÜẞE', 'grusse', 'gruesse', 'grüße'],
    ['Mueller', 'Müller'],
    ['Søren Kjær', 'soren kjaer', 'soeren'],
    ['Łódź', 'lodz'],
    ['Đoković', 'dokovic', 'djokovic'],
    ['Diyarbakır İzmir', 'DIYARBAKIR', 'izmir'],
    ['λογαριασμός', 'ΛΟΓΑΡΙΑΣΜΟΣ'],
    ['счёт', 'счет'],
    ['فَاتُـورَة ٢٠٢٥', 'فاتورة', '2025'],
    ['חֶשְׁבּוֹן', 'חשבון'],
    ['pot'],
  ];
  const names = ['/n/MyInvoice2024.pdf', '/n/oldinvoicecopy.txt', '/n/scan_invoices.pdf'];
  const { owner } = await startBox({
    files: {
      '/all.md': same.map(([written]) => `${written}\n\n`).join(''),
      ...Object.fromEntries([...names, '/n/IMG_4032.HEIC'].map((path) => [path, 'x'])),
    },
  });
  for (const [written, ...queries] of same) {
    for (const query of [written, ...queries]) {
      const { hits, partial } = await owner.call('files/search', { query });
      expect([hits.map(({ snippet }) => snippet), partial], query).toEqual([[written], undefined]);
    }
  }
  expect(await owner.found('poet')).toEqual([]);
  expect((await owner.found('invoice')).sort()).toEqual(names);
  expect(await owner.found('4032')).toEqual(['/n/IMG_4032.HEIC']);
});

test('a question gets its best partial matches, marked so', async () => {
  const { owner } = await startBox({
    files: {
      '/taxes/2025/wages.txt': 'Employer: Orchards\n\nFederal income tax withheld: 7,412.80\n',
      '/taxes/2024/wages.txt': 'Federal income tax withheld: 6,900.00\n',
      '/diary.md': 'How much it rained! It was in May.',
      '/tax tips.md': 'tax tax tax tax',
      '/caldera.md': 'Revisión de la caldera: 96,40 euros',
      '/carta.md': 'La casa de la playa',
    },
  });
  const reply = await owner.call('files/search', { query: 'how much income tax was withheld in 2025?' });
  expect(reply).toMatchObject({ partial: true, notice: expect.stringContaining('only some of the words') });
  expect(reply.hits).toMatchObject([
    { path: '/taxes/2025/wages.txt', snippet: 'Federal income tax withheld: 7,412.80', partial: true },
    { path: '/taxes/2024/wages.txt' },
    { path: '/tax tips.md' },
  ]);
  expect(await owner.found('¿Cuánto costó la revisión de la caldera?')).toEqual(['/caldera.md']);
  expect((await owner.call('files/search', { query: 'income tax withheld' })).partial).toBeUndefined();
  expect((await owner.call('files/search', { query: 'income tax refund', paths_only: true })).count).toBe(0);
});

test('a reply over MCP fits what clients pass on, whatever the files', async () => {
  const deep = `/${Array.from({ length: 12 }, (_, at) => '🧾'.repeat(60) + at).join('/')}`;
  const box = await startBox();
  await box.import({
    '/rules': `kiwi ${'-'.repeat(230)}\n`.repeat(500),
    [`${deep}/kiwi.pdf`]: Buffer.from('%PDF-1.7 cut short'),
    [`${deep}/kiwi/a`]: 'pear',
  });
  const agent = await box.agent();
  const sources = Array.from({ length: 60 }, (_, at) => `https://example.com/${'q9'.repeat(100)}${at}`);
  await agent.call('memory/remember', { content: `kiwi${' '.repeat(45_000)}.`, sources });
  const { client } = await connectMcp(box.url(), agent.token);
  for (const [name, input] of [
    ['nas_search', { query: 'kiwi', match: 'exact', limit: 1000 }],
    ['nas_search', { query: 'kiwi', match: 'name' }],
    ['nas_search', { query: 'kiwi', paths_only: true }],
    ['nas_recall', { query: 'kiwi' }],
  ]) {
    const { content, isError } = await client.callTool({ name, arguments: input });
    const { text } = content[0];
    expect(
      [!isError, text.includes('kiwi'), text.length < 35_000, countTokens(text) < 7000],
      JSON.stringify(input),
    ).toEqual([true, true, true, true]);
  }
});
