import { expect, test } from 'vitest';
import { startBox } from '../../../../test/support/box.ts';
import { photograph } from '../../../../test/support/photographs.ts';

const find = (user, request) => user.call('operator/files/find', { branch: 'main', ...request });
const found = async (user, request) => (await find(user, request)).hits.map(({ path }) => path);

async function indexedBox(files) {
  const box = await startBox({ files });
  await box.core().indexer.catchUp('home');
  return box;
}

function marked({ path, snippet = '', marks }) {
  const slash = path.lastIndexOf('/');
  const texts = { folder: path.slice(0, slash), name: path.slice(slash + 1), snippet };
  return Object.entries(texts).flatMap(([part, text]) => marks[part].map((mark) => text.slice(...mark)));
}

async function allPages(user, request) {
  const paths = [];
  for await (const { hits } of user.client.pages('operator/files/find', { branch: 'main', ...request }))
    paths.push(...hits.map(({ path }) => path));
  return paths;
}

test('folders and parts of names come first, then contents, and each file once', async () => {
  const { owner } = await indexedBox({
    '/notes.md': 'Pay the invoice today',
    '/oldinvoicecopy.txt': 'nothing',
    '/Invoices/March.txt': 'gas',
    '/my invoice.txt': 'an invoice',
    '/invoice 12.txt': 'gas',
    '/repo/.git/invoice': 'invoice',
  });
  const best = ['/Invoices', '/invoice 12.txt', '/my invoice.txt', '/oldinvoicecopy.txt'];
  for (const query of ['invo', ' INVOICE ']) {
    const paths = await allPages(owner, { query, limit: 2 });
    expect([paths.slice(0, 4), paths.slice(4).sort()]).toEqual([best, ['/Invoices/March.txt', '/notes.md']]);
  }
  expect(await found(owner, { query: 'v', path: '/Invoices' })).toEqual([]);
  expect(await found(owner, { query: 'invoices/mar' })).toEqual(['/Invoices/March.txt']);
  expect(await found(owner, { query: '*.md' })).toEqual(['/notes.md']);
});

test('a word is found at every letter of its typing, and no word that it does not start', async () => {
  const words = `payment running organization database happiness business generously electricity relational companies
    agreement insurance cassette daylight reunión Müller`.split(/\s+/);
  const { owner } = await indexedBox({
    ...Object.fromEntries(words.map((word, at) => [`/${at}`, `Of ${word}.`])),
    '/99': 'paint, but a cat, dairy',
  });
  for (const [at, word] of words.entries()) {
    for (let length = 3; length <= word.length; length++) {
      const { hits } = await find(owner, { query: word.slice(0, length) });
      expect(
        hits.map((hit) => [hit.path, ...marked(hit)]),
        word.slice(0, length),
      ).toEqual([[`/${at}`, word]]);
    }
  }
  expect(await found(owner, { query: 'pain dair' })).toEqual([]);
  expect(await found(owner, { query: 'paint dair' })).toEqual(['/99']);
});

test('case, accents and spelling do not count, and the marks fall on the text as it is', async () => {
  const { owner } = await indexedBox({
    '/🧾 Ca\u0301diz Straße.txt': 'x',
    '/Mueller.txt': 'x',
    '/Viajes/a.txt': '🧾 ﬁn de la Reunio\u0301n <b>',
    '/zh.md': '明天去银行办卡',
  });
  const marksOf = async (query) => (await find(owner, { query })).hits.map(marked);
  expect(await marksOf('strasse CADI')).toEqual([['Ca\u0301di', 'Straße']]);
  expect(await marksOf('müll')).toEqual([['Muell']]);
  expect(await marksOf('viajes fin reuni')).toEqual([['Viajes', 'ﬁn', 'Reunio\u0301n']]);
  expect(await marksOf('银行')).toEqual([['银行']]);
  for (const query of ['"', '(', "';--", '\ud800', '\0', '%', '\\', 'abc" OR'])
    expect(await found(owner, { query }), query).toEqual([]);
  await owner.fails('operator/files/find', { query: 'x'.repeat(1001) }, 'invalid_request');
});

test('kind, date and folder narrow names and contents before paging, and need no words', async () => {
  const box = await startBox();
  const { owner } = box;
  await box.byOwner(async (on) => {
    for (let day = 1; day <= 9; day++) {
      const query = { ...on, mtime: `2024-03-0${day}T23:30:00Z` };
      await owner.put(`/Bills/${day}.txt`, `boiler ${day}`, query);
      await owner.put(`/Sums/${day}.CSV`, `boiler,${day}`, query);
    }
    await owner.put('/Bills/boiler.jpg', await photograph(0, '2019:07:14 23:30:00', 64), on);
  });
  await expect
    .poll(async () => (await find(owner, { kind: 'picture' })).hits[0].taken_at, { timeout: 60_000 })
    .toBe('2019-07-14T23:30:00');

  const days = { since: '2024-03-03', before: '2024-03-06' };
  const sums = ['/Sums/5.CSV', '/Sums/4.CSV', '/Sums/3.CSV'];
  expect(await allPages(owner, { kind: 'sheet', ...days, limit: 2 })).toEqual(sums);
  expect(await allPages(owner, { path: '/Sums', ...days, limit: 2 })).toEqual(sums);
  for (const query of ['boil', 'sums'])
    expect((await allPages(owner, { query, kind: 'sheet', ...days, limit: 2 })).sort().reverse()).toEqual(sums);
  expect(await found(owner, { kind: 'folder' })).toEqual(['/Bills', '/Sums']);
  expect(await found(owner, { query: 'boil', kind: 'picture' })).toEqual(['/Bills/boiler.jpg']);

  const inMadrid = (since, before) => ({ since: `${since}T00:00+02:00`, before: `${before}T00:00+02:00` });
  expect(await found(owner, inMadrid('2019-07-14', '2019-07-15'))).toEqual(['/Bills/boiler.jpg']);
  expect(await found(owner, inMadrid('2024-03-02', '2024-03-03'))).toEqual(['/Bills/1.txt', '/Sums/1.CSV']);
  const { details } = await owner.fails(
    'operator/files/find',
    { since: '2024-03-02', before: '2024-03-01' },
    'invalid_request',
  );
  expect(details).toMatchObject({ field: 'before', problem: 'dates_reversed' });
});

test('a branch and a past commit are searched as they are', async () => {
  const box = await indexedBox({ '/Old/plan a.txt': 'one', '/plan b.txt': 'two' });
  const [{ commit }] = (await box.owner.call('operator/commits/list')).commits;
  const agent = await box.agent();
  await agent.move('/Old', '/New');
  await agent.delete('/plan b.txt');
  await agent.write({ '/plan c.txt': 'three' });
  const later = ['/New/plan a.txt', '/plan c.txt'];
  expect(await found(box.owner, { query: 'plan', branch: agent.lease.branch })).toEqual(later);
  await box.merge(agent);
  expect(await found(box.owner, { query: 'plan' })).toEqual(later);
  expect(await found(box.owner, { query: 'plan', commit })).toEqual(['/Old/plan a.txt', '/plan b.txt']);
});

test('a member gets no name, count or page from outside her folders, now or in the past', async () => {
  const hidden = Object.fromEntries(Array.from({ length: 30 }, (_, at) => [`/Taxes/tax ${at}.pdf`, `taxes ${at}`]));
  const box = await indexedBox({ ...hidden, '/Home/Ana/tax.txt': 'mine' });
  const [{ commit }] = (await box.owner.call('operator/commits/list')).commits;
  const password = 'a password of her own';
  await box.owner.call('operator/people/add', { name: 'ana', folders: ['/Home/Ana'], new_password: password });
  const ana = await box.signIn({ name: 'ana', password });
  await box.byOwner(async (on) => {
    await box.owner.call('files/move', { from: '/Taxes', to: '/Kept', ...on });
    await box.owner.call('files/move', { from: '/Home/Ana', to: '/Taxes', ...on });
  });
  await box.core().indexer.catchUp('home');

  for (const request of [{ query: 'tax.' }, { kind: 'document' }, { since: '2000-01-01' }]) {
    const { hits, next_cursor } = await find(ana, { ...request, limit: 1 });
    expect([hits.map(({ path }) => path), next_cursor]).toEqual([['/Taxes/tax.txt'], undefined]);
  }
  expect(await found(ana, { kind: 'folder' })).toEqual(['/Taxes']);
  expect(await find(ana, { query: 'kept' })).toEqual({ hits: [], indexing: false });
  await ana.fails('operator/files/find', { query: 'tax', path: '/Kept' }, 'not_found');
  expect(await found(ana, { query: 'tax', commit })).toEqual(['/Home/Ana/tax.txt']);
  for (const match of ['name', 'words'])
    expect(await ana.found('tax', { match, commit, branch: 'main' })).toEqual(['/Home/Ana/tax.txt']);
});
