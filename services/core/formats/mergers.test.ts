import * as fc from 'fast-check';
import { parse } from 'jsonc-parser';
import { expect, onTestFinished, test, vi } from 'vitest';
import { lines, startBox } from '../../../test/support/box.ts';
import { utf16 } from '../../../test/support/documents.ts';
import { mergeJson } from './json.ts';
import { Mergers } from './mergers.ts';
import { Sandbox } from './sandbox/sandbox.ts';

/** About 2.3 MB, with a new value in each record for which `edit` gives one. */
function records(edit = () => undefined) {
  const record = (at) => [`key${at}`, { id: at, value: edit(at) ?? 'as it was', note: 'n'.repeat(40) }];
  return JSON.stringify(Object.fromEntries(Array.from({ length: 20_000 }, (_, at) => record(at))), null, 2);
}
const ours = (count) => (at) => (at % 2 === 0 && at < 2 * count ? 'main' : undefined);
const theirs = (count) => (at) => (at % 2 === 1 && at < 2 * count ? 'branch' : undefined);
const both = (count) => (at) => ours(count)(at) ?? theirs(count)(at);

function mergersWith(limits = {}) {
  const sandbox = new Sandbox({ time: 50_000, memory: 2 ** 30, ...limits });
  onTestFinished(() => sandbox.stop());
  const mergers = new Mergers(sandbox);
  const merge = (path, ...sides) => mergers.merge(path, ...sides.map((side) => Buffer.from(side)));
  return { merge, run: vi.spyOn(sandbox, 'run') };
}

test('two agents edit thousands of different keys of a large JSON file', async () => {
  const box = await startBox({ files: { '/a.json': records() } });
  const [first, second] = [await box.agent(), await box.agent()];
  await first.write({ '/a.json': records(ours(5000)) });
  await second.write({ '/a.json': records(theirs(5000)) });
  for (const agent of [first, second]) await box.merge(agent);
  expect((await box.owner.bytes('/a.json')).toString() === records(both(5000))).toBe(true);
});

test('only a tiny merge is done on the calling thread', async () => {
  const { merge, run } = mergersWith();
  expect(String(await merge('/a.json', '{}', '{"a":1}', '{"b":2}'))).toBe('{"a":1,"b":2}');
  expect(run).not.toHaveBeenCalled();
  const merged = await merge('/a.json', records(), records(ours(150)), records(theirs(150)));
  expect([String(merged) === records(both(150)), run.mock.calls.length]).toEqual([true, 1]);
});

test('large UTF-16 text is decoded elsewhere, and keeps its encoding', async () => {
  const { merge, run } = mergersWith();
  const text = (edits) => utf16(lines(5000, edits));
  const merged = await merge('/a.txt', text(), text({ 1: 'é' }), text({ 5000: 'ü' }));
  expect([merged.equals(text({ 1: 'é', 5000: 'ü' })), run.mock.calls.length]).toEqual([true, 2]);
});

test.each([{ time: 1 }, { memory: 100 * 2 ** 20 }])(
  'a merger that hits its limit gives a conflict: %o',
  async (limit) => {
    const { merge } = mergersWith(limit);
    const wide = (last) => `{${Array.from({ length: 500_000 }, (_, at) => `"${at}":${at},`).join('')}${last}}`;
    expect(await merge('/a.json', wide(''), wide('"a":1'), wide('"b":1'))).toBe('structured');
  },
);

test('JSON merges at any depth', () => {
  const deep = (inside) => '{"a":'.repeat(100_000) + inside + '}'.repeat(100_000);
  const list = '['.repeat(100_000) + ']'.repeat(100_000);
  expect(mergeJson(deep('{}'), deep('{"m":1}'), deep(`{"b":${list}}`)) === deep(`{"m":1,"b":${list}}`)).toBe(true);
});

test.each([
  ['a line goes with its key', '{\n  "a": 1,\n  "b": 2\n}', '{"a":1}', '{\n  "a": 1\n}'],
  ['the first of a line', '{"a": 1, "b": 2, "c": 3}', '{"c":3}', '{"c": 3}'],
  ['the last of a line', '{"a": 1, "b": 2, "c": 3}', '{"a":1,"n":4}', '{"a": 1, "n": 4}'],
  ['a comment stays on its line', '{\n\t"a": 1 // c\n}', '{"a":1,"b":2}', '{\n\t"a": 1, // c\n\t"b": 2\n}'],
  ['trailing commas, CRLF', '{\r\n "a": 1,\r\n}', '{"a":1,"b":2}', '{\r\n "a": 1,\r\n "b": 2,\r\n}'],
  ['an empty object', '{\n  "a": {}\n}', '{"a":{"b":2}}', '{\n  "a": {\n    "b": 2\n  }\n}'],
  ['a key that is there twice', '{"a":0,"b":1,"a":2}', '{"b":1}', '{"b":1}'],
  ['another order or escape is no change', '{"a":[{"x":1,"y":"é"}]}', '{"a":[{"y":"\\u00e9","x":1}]}', undefined],
])('JSON keeps its layout: %s', (_name, main, branch, result = main) => {
  expect(mergeJson(main, main, branch)).toBe(result);
});

test.each([
  '',
  '{',
  '{"a"}',
  '{"a":}',
  '{,}',
  '[1}',
  '{"a":1]',
  '[1 2]',
  '{} {}',
  '{a:1}',
  '01',
  '1.',
  '"\\x"',
  '{} /*',
])('what is not JSON conflicts: %s', (broken) => expect(mergeJson('{}', '{}', broken)).toBeUndefined());

test('in any layout, JSON merges to what its values merge to', async () => {
  const CONFLICT = Symbol();
  const isObject = (value) => typeof value === 'object' && !Array.isArray(value);
  const sorted = (_key, value) => (isObject(value) ? Object.fromEntries(Object.entries(value).sort()) : value);
  const same = (a, b) => JSON.stringify(a, sorted) === JSON.stringify(b, sorted);
  const model = (base, main, branch) => {
    if (same(base, branch) || same(main, branch)) return main;
    if (![base ?? {}, main, branch].every(isObject)) return same(base, main) ? branch : CONFLICT;
    const entries = [...'abcd'].map((key) => [key, model(base?.[key], main[key], branch[key])]);
    return entries.some(([, value]) => value === CONFLICT) ? CONFLICT : Object.fromEntries(entries);
  };
  const objectOf = (value) => fc.dictionary(fc.constantFrom(...'abcd'), value, { maxKeys: 4, noNullPrototype: true });
  const object = objectOf(fc.oneof(fc.constant(1), fc.constant([2]), objectOf(fc.constant(1))));
  const gaps = fc.array(fc.constantFrom('', '', ' ', '\n', '\n  ', '\r\n\t', ' // c\n', '/* , */'), {
    minLength: 17,
    maxLength: 31,
  });
  await fc.assert(
    fc.property(object, object, object, gaps, fc.boolean(), (base, main, branch, gap, trailing) => {
      let used = 0;
      const next = () => gap[used++ % gap.length];
      const written = (value) =>
        JSON.stringify(value)
          .replace(/(?<!\{)\}/g, trailing ? ',}' : '}')
          .replace(/[{}:,]/g, (mark) => next() + mark + next());
      for (const current of [main, base]) {
        const merged = mergeJson(written(base), written(current), written(branch));
        const expected = model(base, current, branch);
        expect(merged === undefined).toBe(expected === CONFLICT);
        if (merged === undefined) continue;
        const errors = [];
        expect([parse(merged, errors, { allowTrailingComma: trailing }), errors], merged).toEqual([expected, []]);
      }
    }),
    { numRuns: 3000 },
  );
});

const latin = (text) => Buffer.from(text, 'latin1');
const ledger = (first, last, end = '\r\n') => [first, 'a;1', 'b;2', 'c;3', last, ''].join(end);
const BAKERY = 'Datum;Empfänger;Bäckerei und Straße';

test.each([
  ['Windows-1252', latin, BAKERY, '\r\n', 'Müller\x81'],
  ['sides that would be guessed differently', latin, 'Grüße', '\n', 'the Müller of the town'],
  ['lines that end in a bare CR', Buffer.from, BAKERY, '\r', 'Müller'],
  ['a stray NUL', Buffer.from, 'na\0me', '\n', 'Müller'],
  ['a large legacy file', latin, `${BAKERY}\n`.repeat(1000), '\n', 'Müller'],
])('a merge keeps every byte: %s', async (_, bytes, first, end, last) => {
  const sides = [ledger(first, 'z', end), ledger(`${first} ö`, 'z', end), ledger(first, last, end)];
  const merged = await mergersWith().merge('/a.csv', ...sides.map((text) => bytes(text)));
  expect(Buffer.from(merged).equals(bytes(ledger(`${first} ö`, last, end)))).toBe(true);
});

test('a merge of sides in different encodings is in one, which holds all of their letters', async () => {
  const { merge } = mergersWith();
  const [plain, legacy] = [ledger('x', 'z'), latin(ledger(BAKERY, 'z'))];
  expect(await merge('/a.csv', plain, legacy, ledger('x', 'Müller'))).toEqual(Buffer.from(ledger(BAKERY, 'Müller')));
  expect(await merge('/a.csv', plain, legacy, ledger('x', 'y'))).toEqual(latin(ledger(BAKERY, 'y')));
  expect(await merge('/a.csv', plain, ledger('x', '→'), legacy)).toEqual(Buffer.from(ledger(BAKERY, '→')));
  const converted = ledger(BAKERY, 'z');
  expect(await merge('/a.csv', legacy, converted, latin(ledger(BAKERY, 'Müller')))).toEqual(
    Buffer.from(ledger(BAKERY, 'Müller')),
  );
});
