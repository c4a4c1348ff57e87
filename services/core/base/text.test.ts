import { expect, test } from 'vitest';
import { countLines, decodeText, decodeToEdit, encodeLike, encodeText, FRONT_MATTER } from './text.ts';
import { isText, lineFinder, parseCharset } from './text.ts';

const BANK = 'Datum;Empfänger;Betrag\r\n01.02.2026;Bäckerei Müller;-4,50\r\n';
const latin = (text) => Buffer.from(text, 'latin1');
const hex = (digits) => Buffer.from(digits, 'hex');

test.each([
  ['windows-1252', BANK],
  ['windows-1252', 'Fecha;Concepto;Importe\n01/02/2026;Nómina de la señora Muñoz;1.200 €\n'],
  ['windows-1252', `${'2026-01-01;1234;5678\n'.repeat(60_000)}${BANK}`],
  ['windows-1251', 'Привет, это список покупок: хлеб, молоко\n'],
  ['shift_jis', '日付,金額,メモ\n2026/01/01,100,東京で買い物をしました\n'],
  ['gb18030', '日期,金额,备注\n这是我们的一个测试文件\n'],
  ['utf-16le', BANK],
  ['utf-16be', 'name,amount\nrent,100\n'],
])('text in %s is guessed, and gives its bytes back', (name, text) => {
  const bytes = encodeText(text, parseCharset(name));
  const decoded = decodeToEdit('/a', bytes);
  expect(decoded).toEqual({ text, charset: { name, bom: false } });
  expect(encodeText(decoded.text, decoded.charset).equals(bytes)).toBe(true);
});

test('bytes that Windows-1252 leaves unassigned survive an edit', () => {
  const bytes = latin(`${BANK}\x80\x81\x8d\x8f\x90\x9d`);
  const { text, charset } = decodeToEdit('/a', bytes, 'cp1252');
  expect(text).toContain('€');
  expect(encodeText(text, charset)).toEqual(bytes);
});

test.each([
  ['UTF-8 with a stray byte', Buffer.concat([Buffer.from(BANK.repeat(8)), hex('ff0a')]), 'utf-8'],
  ['a character that Shift-JIS has twice', hex('ed400a'), 'sjis'],
])('%s is read, but not saved', (_, bytes, label) => {
  const { text, charset } = decodeText(bytes, label);
  expect(text).toMatch(/Bäckerei|纊/);
  expect(() => encodeText(text, charset)).toThrow(/would alter/);
  expect(() => decodeToEdit('/a.txt', bytes, label)).toThrow(/\/a.txt has bytes/);
});

test('a character that the encoding lacks is named', () => {
  expect(() => encodeText('ä → b', parseCharset('latin1'))).toThrow(/windows-1252, which has no "→" \(U\+2192\)/);
  expect(() => encodeText('¥', parseCharset('sjis'))).toThrow(/U\+00A5/);
});

test('a whole new text keeps the encoding if it fits, and is otherwise UTF-8', () => {
  expect(encodeLike('Grüße\n', latin(BANK))).toEqual(latin('Grüße\r\n'));
  expect(encodeLike('Grüße →\n', latin(BANK))).toEqual(Buffer.from('Grüße →\r\n'));
});

test('labels are taken as people write them', () => {
  const labels = ['Latin-1', 'WIN1252', 'ISO_8859-15', 'Mac Roman', 'Shift-JIS', 'cp932', 'UTF8', 'utf_16_be'];
  expect(labels.map((label) => parseCharset(label).name).join(' ')).toBe(
    'windows-1252 windows-1252 iso-8859-15 macintosh shift_jis shift_jis utf-8 utf-16be',
  );
  for (const label of ['klingon', '', 'constructor', 'replacement'])
    expect(() => parseCharset(label)).toThrow(/such as/);
});

test('a stray NUL leaves text text, and binary formats stay binary', () => {
  expect(decodeText(latin('a,b\n1,\x002\n')).text).toBe('a,b\n1,\x002\n');
  expect(decodeText(latin(`\0${BANK}`)).text).toBe(`\0${BANK}`);
  const everyByte = Buffer.from(Array.from({ length: 256 }, (_, byte) => byte));
  const binaries = [everyByte, Buffer.alloc(100), hex('89504e470d0a1a0a0000000d49484452'), hex('ffd8ffe000104a464946')];
  for (const bytes of [...binaries, latin('a\0b'), latin('A\0B\0C\0D\0'), everyByte.subarray(1)])
    expect([isText(bytes), decodeText(bytes)]).toEqual([false, undefined]);
});

test.each(['\n', '\r\n', '\r'])('%j ends a line', (end) => {
  const text = ['---', 'a: 1', '---', 'last'].join(end);
  expect([countLines(text), countLines(text + end)]).toEqual([4, 4]);
  expect([text.indexOf('a') - 1, text.indexOf('a'), text.length].map(lineFinder(text))).toEqual([1, 2, 4]);
  expect(FRONT_MATTER.exec(text)[2]).toBe(`a: 1${end}`);
});
