import { countTokens } from 'gpt-tokenizer/encoding/cl100k_base';
import { expect, test } from 'vitest';
import { lines, startBox } from '../../../test/support/box.ts';

const BANK = 'Datum;Empfänger;Betrag\r\n01.02.2026;Bäckerei Müller;-4,50\r\n';
const latin = (text) => Buffer.from(text, 'latin1');
const pages = (user, request) => Array.fromAsync(user.client.pages('files/read', request));
const joined = (all) => all.map(({ content }) => content).join('');
const resolved = (user, { evidence }) => user.call('evidence/resolve', { pointer: evidence[0].pointer });

test('text in a legacy encoding is read in every view, and a charset overrules the guess, in its pointer too', async () => {
  const mac = latin('Gr\x9f\xa7e aus K\x9aln\rund der Stadt M\x9fnchen\r');
  const { owner } = await startBox({ files: { '/bank.CSV': latin(BANK), '/mac': mac, '/plain': BANK } });
  const read = (path, more) => owner.call('files/read', { path, ...more });
  for (const view of ['full', 'head', 'tail'])
    expect(await read('/bank.CSV', { view })).toMatchObject({ content: BANK, charset: 'windows-1252' });
  expect((await read('/bank.CSV', { view: 'outline' })).content).toContain('Empfänger: such as Bäckerei Müller');
  expect(await read('/plain')).not.toHaveProperty('charset');
  expect((await read('/bank.CSV', { charset: 'latin1' })).evidence[0].pointer).toMatch(/#L1-L2$/);

  const second = await read('/mac', { charset: 'MacRoman', range: { start_line: 2 } });
  expect(second).toMatchObject({ content: 'und der Stadt München\r', charset: 'macintosh' });
  expect(await resolved(owner, second)).toMatchObject({ content: second.content, evidence: second.evidence });
  const first = await read('/mac', { charset: 'mac', lines: 1 });
  expect((await read('/mac', { cursor: first.next_cursor })).content).toBe(second.content);
  expect((await read('/bank.CSV', { charset: 'utf8' })).notice).toContain('set charset');
});

test('a letter beyond ASCII is right however far into the file it first comes', async () => {
  const box = await startBox();
  const agent = await box.agent();
  const row = `${'2026-01-01;the rent;500'.padEnd(999, ';')}\n`;
  for (const rows of [10, 1100, 17_500]) {
    const [path, text] = [`/${rows}.csv`, row.repeat(rows) + BANK];
    await agent.put(path, latin(text));
    const end = { content: BANK, charset: 'windows-1252' };
    expect(await agent.call('files/read', { path, range: { start_line: rows + 1 } })).toMatchObject(end);
    expect(await agent.call('files/read', { path, view: 'tail', lines: 2 })).toMatchObject(end);
    if (rows > 1100) continue;
    const all = await pages(agent, { path });
    expect([joined(all) === text, all.every(({ charset }) => charset === end.charset)]).toEqual([true, true]);
  }
});

test('each argument is honoured, or refused by name', async () => {
  const files = { '/a': lines(9), '/bin': Buffer.alloc(64), '/page.html': '<h1>Rent</h1>\n<p>is <b>500</b></p>\n' };
  const { owner } = await startBox({ files });
  const read = (request) => owner.call('files/read', { path: '/a', ...request });
  for (const view of [undefined, 'full', 'head', 'text'])
    expect((await read({ view, lines: 3 })).content).toBe(lines(3));
  expect((await read({ range: { start_line: 4 }, lines: 2 })).content).toBe('line 4\nline 5\n');
  expect(joined(await pages(owner, { path: '/a', lines: 2 }))).toBe(lines(9));
  const cursorOf = async (request) => (await read({ budget_tokens: 8, ...request })).next_cursor;
  const [cursor, range] = [await cursorOf(), { start_line: 2, end_line: 8 }];
  expect(joined(await pages(owner, { path: '/a', range, budget_tokens: 8 }))).toBe(lines(8).slice(7));
  expect((await read({ cursor: await cursorOf({ encoding: 'base64' }) })).content).toMatch(/^[\w+/=]+$/);

  const refused = [
    ...['head', 'tail', 'outline', 'meta'].flatMap((view) => [
      ['view', { view, range }],
      ['view', { view, page: 1 }],
      ['view', { view, encoding: 'base64' }],
      ['view', { view, cursor }],
    ]),
    ...[{ view: 'outline' }, { view: 'meta' }, { range }, { page: 1 }, { encoding: 'base64' }, { cursor }].map(
      (other) => ['lines', { lines: 2, ...other }],
    ),
    ['page', { page: 1 }],
    ['page', { page: 1, range }],
    ['page', { page: 1, encoding: 'base64' }],
    ['page', { page: 1, cursor }],
    ['range', { range, encoding: 'base64' }],
    ['range', { range, cursor }],
    ['range', { range, path: '/bin' }],
    ['encoding', { encoding: 'base64', cursor }],
    ['charset', { charset: 'klingon' }],
    ['charset', { charset: 'latin1', encoding: 'base64' }],
    ['charset', { charset: 'latin1', cursor }],
    ['charset', { charset: 'latin1', path: '/bin' }],
    ['charset', { charset: 'latin1', path: '/page.html', view: 'text' }],
    ['paths', { paths: ['/a'] }],
    ['path', { path: undefined }],
    ['cursor', { path: undefined, paths: ['/a'], cursor }],
    ['paths', { path: undefined, paths: Array(101).fill('/a') }],
  ];
  for (const [field, request] of refused) {
    const { details } = await owner.fails('files/read', { path: '/a', ...request }, 'invalid_request');
    expect(details.field, JSON.stringify(request)).toBe(field);
  }

  expect(await read({ path: '/page.html' })).toMatchObject({
    content: files['/page.html'],
    notice: expect.stringContaining('"text"'),
  });
  const words = await read({ path: '/page.html', view: 'text', range: { start_line: 2 } });
  expect([words.content.trim(), (await resolved(owner, words)).content]).toEqual(['is 500', words.content]);
});

test('several files share a budget, and each has its own cursor or error', async () => {
  const files = { '/d/big': lines(3000), '/d/small': lines(40), '/d/large': lines(2000), '/d/bank': latin(BANK) };
  const box = await startBox({ files: { ...files, '/secret/a': 'a', '/listed/a': 'a' } });
  const grants = [
    { path: '/d', actions: ['read'] },
    { path: '/listed', actions: ['list'] },
  ];
  const agent = await box.agent({ grants });
  const paths = [...Object.keys(files), '/secret/a', '/secret/b', '/listed/a', '/d', ''];
  const reply = await agent.call('files/read', { paths, budget_tokens: 1000 });
  const [big, small, large, bank, hidden, missing, ...others] = reply.files;
  expect(reply.files.map(({ path }) => path)).toEqual(paths);
  expect([small, bank]).toMatchObject([
    { content: lines(40), truncated: false },
    { content: BANK, charset: 'windows-1252' },
  ]);
  expect(reply.tokens).toBe([big, small, large, bank].reduce((sum, { content }) => sum + countTokens(content), 0));
  expect([reply.tokens <= 1000, reply.tokens > 980, Math.abs(big.tokens - large.tokens) < 10]).toEqual([
    true,
    true,
    true,
  ]);
  expect(big.content + (await agent.read('/d/big', { cursor: big.next_cursor }))).toBe(lines(3000));
  expect((await resolved(agent, large)).content).toBe(large.content);
  expect(JSON.stringify(hidden).replaceAll('/secret/a', '/secret/b')).toBe(JSON.stringify(missing));
  expect([missing, ...others].map(({ error }) => error.code).join()).toBe(
    'not_found,forbidden,invalid_request,invalid_request',
  );
  const heads = await agent.call('files/read', { paths: ['/d/big', '/d/small'], lines: 2, budget_tokens: 100 });
  expect(heads.files.map(({ content }) => content)).toEqual([lines(2), lines(2)]);
});

test('with a limit on characters, the whole reply keeps to it and to its tokens, whatever the files', async () => {
  const units = [' ', '-', '\x01', '"', '\n', '\\', 'word ', '𠀀', `${' '.repeat(60)}"\t\n`];
  const deep = `/${Array(4).fill('ñ'.repeat(120)).join('/')}`;
  const hard = Object.fromEntries([
    ...units.map((unit, at) => [`/hard${at}`, unit.repeat(45_000)]),
    [deep, lines(9000)],
  ]);
  const notes = Object.fromEntries(Array.from({ length: 100 }, (_, at) => [`/notes/A note ${at}.md`, lines(at)]));
  const { owner } = await startBox({ files: { ...hard, ...notes } });
  const limits = { budget_tokens: 5500, max_characters: 34_000 };
  const check = (reply) => {
    const json = JSON.stringify(reply);
    expect(json.length).toBeLessThanOrEqual(34_000);
    const tokens = json.match(/[^]{1,2000}/gu).reduce((sum, piece) => sum + countTokens(piece), 0);
    expect(tokens).toBeLessThanOrEqual(6550);
    return Math.max(json.length / 34_000, tokens / 6500);
  };
  for (const path of Object.keys(hard)) {
    for (const how of [{}, { view: 'tail', lines: 99_999 }, { encoding: 'base64' }])
      expect(check(await owner.call('files/read', { path, ...limits, ...how })), path).toBeGreaterThan(0.2);
  }
  expect(joined(await pages(owner, { path: '/hard0', ...limits }))).toBe(hard['/hard0']);
  check(await owner.call('files/read', { paths: Object.keys(hard), ...limits }));
  const all = await pages(owner, { paths: Object.keys(notes), ...limits });
  for (const reply of all) check(reply);
  expect(all.flatMap(({ files }) => files.map(({ path, content }) => [path, content]))).toEqual(Object.entries(notes));
});
