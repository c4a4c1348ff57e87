import * as fc from 'fast-check';
import { countTokens } from 'gpt-tokenizer/encoding/cl100k_base';
import { describe, expect, test } from 'vitest';
import { DAY, lines, startBox } from '../../../test/support/box.ts';
import { utf16 } from '../../../test/support/documents.ts';

async function pages(user, route, request) {
  const all = [];
  for await (const page of user.client.pages(route, request)) expect(all.push(page)).toBeLessThan(2000);
  return all;
}

describe('outlines', () => {
  test("Markdown gives the specification's example", async () => {
    const text = lines(40, { 1: '# Acme', 12: '## Renewal', 19: '## Contacts', 32: '## Open issues' });
    const box = await startBox({ files: { '/acme.md': text } });
    expect(await box.owner.call('files/read', { path: '/acme.md', view: 'outline', budget_tokens: 400 })).toMatchObject(
      {
        view: 'outline',
        generated: false,
        truncated: false,
        content: '# Acme\n## Renewal (L12-L18)\n## Contacts (L19-L31)\n## Open issues (L32-L40)',
        evidence: [{ pointer: expect.stringMatching(/^nas:\/\/home-box\/acme\.md@\w+#L1-L40$/) }],
      },
    );
  });

  const table = 'name,amount\r\n"Ana, Jr",3\r\nLuis,4\r\n';
  const columns = (delimiter, first) =>
    `2 columns, separated by "${delimiter}" (L${first}-L${first})\n  name: such as Ana, Jr\n  amount: such as 3\n2 rows (L${first + 1}-L${first + 2})`;
  const cases = {
    '/a.md': [
      '---\r\nkind: x\r\n---\r\nOne\r\n===\r\n```\r\n# code\r\n```\r\n# Two\r\n',
      '# One (L4-L8)\n# Two (L9-L9)',
    ],
    '/a.json': [
      '{\n"people": [\n{"name": "A"},\n{"name": "B"}\n],\n"n": 1\n}',
      'object of 2 keys (L1-L7)\n  people: array of 2 (L2-L5)\n    [0]: object of 1 keys (L3-L3)\n      name: string (L3-L3)\n  n: number (L6-L6)',
    ],
    '/a.csv': [table, columns(',', 1)],
    '/mixed.csv': [table.replace('\r', ''), columns(',', 1)],
    '/b.CSV': [utf16(table), columns(',', 1)],
    '/c.csv': ['sep=;\nSpending\n\nname;amount\nAna, Jr;3\nLuis;4\n;\n', columns(';', 4)],
    '/a.ts': [
      'export class A {\n  run(): void {\n    if (x) {\n    }\n  }\n}\nconst f = () => {\n  const g = 1;\n};\n',
      'export class A (L1-L6)\n  run(): void (L2-L5)\nconst f = () => (L7-L9)',
    ],
    '/a.py': [
      'class A:\n    def f(self):\n        pass\n\ndef g():\n    pass\n',
      'class A (L1-L3)\n  def f(self) (L2-L3)\ndef g() (L5-L6)',
    ],
    '/a.go': ['package a\n\nfunc F() {\n}\n', 'func F() (L3-L4)'],
    '/a.rs': ['impl A {\n  fn f() {}\n}\n', 'impl A (L1-L3)\n  fn f() {} (L2-L2)'],
    '/a.txt': ['First\nmore\n\nSecond\n', 'First (L1-L2)\nSecond (L4-L4)'],
    '/empty.md': ['', ''],
  };
  test('other formats give their structure', async () => {
    const files = Object.fromEntries(Object.entries(cases).map(([path, [content]]) => [path, content]));
    const box = await startBox({ files: { ...files, '/bad.json': '{\n"a": }' } });
    for (const [path, [, content]] of Object.entries(cases)) {
      const generated = /json|csv/i.test(path);
      expect(await box.owner.call('files/read', { path, view: 'outline' }), path).toMatchObject({ content, generated });
    }
    const { message } = await box.owner.fails('files/read', { path: '/bad.json', view: 'outline' }, 'invalid_request');
    expect(message).toMatch(/bad\.json.*not JSON.*line 2/);
  });
});

test('head and tail give whole lines with their numbers, and say whether more is there', async () => {
  const long = lines(60_000);
  const box = await startBox({ files: { '/long': long, '/wide': utf16(lines(70)), '/short': 'a\nb' } });
  const read = async (path, view, more = {}) => {
    const { content, truncated, evidence } = await box.owner.call('files/read', { path, view, ...more });
    return [content, truncated, evidence[0].pointer.split('#')[1]];
  };
  expect(await read('/long', 'head')).toEqual([lines(50), true, 'L1-L50']);
  expect(await read('/long', 'tail', { lines: 2 })).toEqual(['line 59999\nline 60000\n', true, 'L59999-L60000']);
  expect(await read('/long', 'tail', { budget_tokens: 7 })).toEqual(['line 60000\n', true, 'L60000-L60000']);
  expect(await read('/wide', 'tail', { lines: 1 })).toEqual(['line 70\n', true, 'L70-L70']);
  for (const view of ['head', 'tail']) expect(await read('/short', view)).toEqual(['a\nb', false, 'L1-L2']);
  const heads = await pages(box.owner, 'files/read', { path: '/wide', view: 'head' });
  expect(heads.map(({ content }) => content).join('')).toBe(lines(70));
  expect(JSON.parse(await box.owner.read('/wide', { view: 'meta' }))).toMatchObject({
    lines: 70,
    encoding: 'utf-16le',
  });
});

test('no view exceeds its budget, and following the cursor gives all of it', async () => {
  const box = await startBox();
  const agent = await box.agent();
  const piece = fc.oneof(
    fc.string({ unit: 'grapheme', maxLength: 30 }),
    fc.constantFrom('\n', '\n# Title\n', ' word', '\r\n'),
  );
  const property = fc.asyncProperty(
    fc.array(piece, { maxLength: 30 }),
    fc.integer({ min: 8, max: 120 }),
    async (parts, budget) => {
      const text = `.${parts.join('').replaceAll('\0', '')}`;
      const path = `/${crypto.randomUUID()}.md`;
      await agent.write({ [path]: text });
      for (const view of ['full', 'outline', 'head', 'tail', 'meta']) {
        const all = await pages(agent, 'files/read', { path, view, budget_tokens: budget });
        for (const { content, tokens } of all) {
          expect(tokens).toBe(countTokens(content, { disallowedSpecial: new Set() }));
          expect(tokens).toBeLessThanOrEqual(budget);
        }
        const joined = all.map(({ content }) => content).join('');
        if (view === 'tail') expect([text.endsWith(joined), all[0].truncated]).toEqual([true, joined !== text]);
        else
          expect([joined, all.at(-1).truncated]).toEqual([
            view === 'head' ? text : await agent.read(path, { view }),
            false,
          ]);
      }
    },
  );
  await fc.assert(property, { seed: 4, numRuns: 20 });
});

test('a listing keeps to its budget, and its cursor reaches every entry', async () => {
  const names = Array.from({ length: 30 }, (_, index) => `f${String(index).padStart(2, '0')}`);
  const box = await startBox({ files: Object.fromEntries(names.map((name) => [`/${name}`, name])) });
  const all = await pages(box.owner, 'files/list', { budget_tokens: 400 });
  for (const { entries } of all) expect(countTokens(JSON.stringify(entries))).toBeLessThanOrEqual(400);
  expect(all.flatMap(({ entries }) => entries.map(({ name }) => name))).toEqual(names);
  expect(all.length).toBeGreaterThan(3);
  await box.owner.fails('files/list', { budget_tokens: 5 }, 'invalid_request');
});

describe('evidence', () => {
  const cite = async (user, path, range) => (await user.call('files/read', { path, range })).evidence[0].pointer;

  test('a pointer made on a branch resolves, for others too, once the branch is merged and gone', async () => {
    const box = await startBox();
    const [author, colleague] = [await box.agent(), await box.agent({ role: 'bea', ttl: '90d' })];
    const path = '/50% a+b@c#1.txt';
    await author.write({ [path]: lines(5), '/draft': 'never merged' });
    const pointer = await cite(author, path, { start_line: 2, end_line: 3 });
    const draft = await cite(author, '/draft');
    await colleague.fails('evidence/resolve', { pointer }, 'not_found');
    await author.delete('/draft');
    await author.propose();
    await author.call('branches/discard');
    await box.sweep();
    await box.restart();
    const { sha256 } = await box.owner.stat(path);
    const proof = { verified: true, content: 'line 2\nline 3\n', sha256, changed_since: false };
    for (const user of [author, colleague])
      expect(await user.call('evidence/resolve', { pointer })).toMatchObject(proof);
    await author.fails('evidence/resolve', { pointer: draft }, 'evidence_expired');
    await colleague.fails('evidence/resolve', { pointer: draft }, 'not_found');

    await box.seed({ [path]: 'new' });
    expect(await colleague.call('evidence/resolve', { pointer })).toMatchObject({ ...proof, changed_since: true });
  });

  test('it holds to the lease, and to what is still kept', async () => {
    const box = await startBox({ files: { '/docs/a': 'a', '/tax/b': 'b', '/docs/gone': 'c' } });
    await box.owner.call('operator/snapshots/retention', { daily: 0, weekly: 0, monthly: 0 });
    const [a, b, gone] = await Promise.all(['/docs/a', '/tax/b', '/docs/gone'].map((path) => cite(box.owner, path)));
    await box.change((agent) => agent.delete('/docs/gone'));
    const narrow = await box.agent({ grants: [{ path: '/docs', actions: ['read'] }] });
    for (const pointer of [b, gone, a.replace(/@\w+/, '@abc')])
      await narrow.fails('evidence/resolve', { pointer }, 'not_found');
    for (const pointer of ['/docs/a', a.replace('/a@', '/%zz@'), `${a}0-`, a.replace(/#.*/, '#L9-L2')])
      await narrow.fails('evidence/resolve', { pointer }, 'invalid_request');
    for (let step = 0; step < 2; step++) await box.wait(8 * DAY);
    await box.owner.fails('evidence/resolve', { pointer: gone }, 'evidence_expired');
    expect(await box.owner.call('evidence/resolve', { pointer: ` ${a}\n` })).toMatchObject({ content: 'a' });
  });

  test('bytes that rotted are not verified', async () => {
    const box = await startBox({ files: { '/a': 'sound' } });
    const { default: Sqlite } = await import('better-sqlite3');
    await box.restart(() =>
      new Sqlite(`${box.data}/store/manifest.db`).exec(`UPDATE blobs SET bytes = X'726f74746e'`).close(),
    );
    expect(await box.owner.call('evidence/resolve', { pointer: await cite(box.owner, '/a') })).toMatchObject({
      verified: false,
    });
  });
});
