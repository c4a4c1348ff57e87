import { expect, test } from 'vitest';
import { compilePattern } from '../../base/patterns.ts';
import { Needle } from './needles.ts';
import { sieveOf } from './sieve.ts';

const linesOf = (text, query, match = 'regex') =>
  [...new Needle({ match, text: query }).linesIn({ text, line: 1 })].flatMap((line) => line?.().lines.first ?? []);

test('the sieve loses no line that the pattern matches', () => {
  let seed = 1;
  const pick = (items) => items[(seed = (seed * 48271) % 2147483647) % items.length];
  const atoms = ['a', 'b', 'K', 'k', 's', 'é', '😀', '.', '\\d', '\\w', '\\s', '[^a]', '[a-c]', '\\p{Lu}', ' ', 'ab'];
  const piece = (depth) =>
    pick([0, 0, 0, 0, 1]) ? pick(['^', '$', '\\b']) : unit(depth) + pick(['', '', '', '*', '+', '?', '{2}', '{0,2}']);
  const row = (depth) => Array.from({ length: pick([1, 2, 3]) }, () => piece(depth)).join('');
  const unit = (depth) =>
    depth && pick([0, 0, 1]) ? `${pick(['(', '(?:', '(?i:'])}${row(depth - 1)}|${row(depth - 1)})` : pick(atoms);
  const letters = [...'aabbcABKk\u212asſSéÉ😀1 '];
  const lines = Array.from({ length: 60 }, () =>
    Array.from({ length: pick([0, 2, 5, 9]) }, () => pick(letters)).join(''),
  );
  const text = lines.map((line) => line + pick(['\n', '\r\n'])).join('');
  for (let round = 0; round < 600; round++) {
    const source = pick(['', '', '(?i)']) + row(2);
    const pattern = compilePattern(source, 'query');
    expect(linesOf(text, source), source).toEqual(lines.flatMap((line, at) => (pattern.test(line) ? at + 1 : [])));
  }
});

test.each([
  ['\\w+@example\\.com', 'a@example.com', 'a@example.org'],
  ['(?i)(invoice|receipt) \\d+', 'RECEIPT 7', 'receipt seven'],
  ['\\b\\d{3}-\\d{4}\\b', '555-0100', '555 0100'],
  ['(a+)+$', 'a', 'b'],
])('the sieve of %s passes over most text, and repeats nothing', (source, caught, passed) => {
  const sieve = sieveOf(compilePattern(source, 'query'));
  expect([caught.search(sieve) >= 0, passed.search(sieve) >= 0]).toEqual([true, false]);
  expect(sieve.source.replace(/\[[^[\]]+\]|\(\?:/g, '')).toMatch(/^[|)]*$/);
});

test('a pattern that names a line end spans lines, however they end', () => {
  expect(linesOf('x\r\none\r\ntwo\r\none\ntwo', 'one\\ntwo')).toEqual([2, 4]);
  expect(linesOf('x\none\ntwo', 'one\r\ntwo', 'exact')).toEqual([2]);
  expect(linesOf('one\ntwo', 'one\\stwo')).toEqual([]);
});
