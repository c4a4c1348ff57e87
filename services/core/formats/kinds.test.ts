import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { noise } from '../../../bench/replay/originals.ts';
import { startBox } from '../../../test/support/box.ts';
import { mail, revised, sample, zip } from '../../../test/support/documents.ts';
import { kindOf } from './kinds.ts';
import { compare } from './loss/compare.ts';
import { severityOf } from './loss/comparison.ts';

const HEADERS = 'From: a@example.com\nMIME-Version: 1.0\nSubject: a\n\nHello';

test.each([
  ['a.xls', '\r\n<meta charset=utf-8><table><tr><td>1', 'text/html'],
  ['a.xls', 'Date;Amount\n1.1.2025;<5', 'text/plain'],
  ['a.xls', '<?xml version="1.0"?><Workbook><Table>', 'text/plain'],
  ['page', '<!DOCTYPE html><p>a', 'text/html'],
  ['a.md', '<html> starts a page', 'text/plain'],
  ['a.doc', '{\\rtf1 a}', 'application/rtf'],
  ['a.rtf', 'Just words', 'text/plain'],
  ['a.docx', 'Just words', 'text/plain'],
  ['1736.M4.host:2,S', HEADERS, 'message/rfc822'],
  ['a.txt', HEADERS, 'text/plain'],
  ['a.patch', `From 9f2c Mon Sep 17 00:00:00 2001\n${HEADERS}`, 'text/plain'],
  ['a.csv', 'BMW;Stra\xdfe;12\n', 'text/plain'],
  ['a.pdf', '\r\n%PDF-1.4\n', 'application/pdf'],
])('%s that starts with %j is %s', async (name, start, mediaType) => {
  expect((await kindOf(name, Buffer.from(start, 'latin1'))).mediaType).toBe(mediaType);
});

/** With that many payments on its second sheet, from that row on. */
function payments(count, first = 1, formulas = false) {
  const rows = Array.from({ length: count }, (_, at) => {
    const formula = formulas ? `<f>VLOOKUP(Customers!A${at},Prices,2)*Rates!B${at}</f>` : '';
    return `<row r="${first + at}"><c>${formula}<v>${7919 * at}</v></c><c><v>${104729 + at}</v></c></row>`;
  });
  return revised('income-2025.xlsx', { 'xl/worksheets/sheet2.xml': () => `<worksheet>${rows.join('')}</worksheet>` });
}

const words = (seed) => noise(3000, seed).toString('hex').replace(/.{6}/g, '$& ');
const russian = (text) =>
  Buffer.from([...text].map((letter) => (letter > '~' ? letter.charCodeAt(0) - 0x350 : letter.charCodeAt(0))));
const LETTER = 'Дорогая мама, у нас все хорошо, дети ходят в школу и погода стоит теплая.\n'.repeat(3);

test.each([
  ['rows that move down', 'a.xlsx', payments(300), payments(300, 1000), 'none'],
  ['half of the rows', 'a.xlsx', payments(300), payments(140), 'lost'],
  ['formulas that become values', 'a.xlsx', payments(300, 1, true), payments(300), 'lost'],
  ['a password', 'a.xls', sample('income-2025.xls'), sample('locked.xls'), 'lost'],
  ["a mail's new subject", 'a.eml', mail('a', 'b', { c: noise(30_000) }), mail('z', 'b', { c: noise(30_000) }), 'none'],
  ["a mail's attachment", 'a.eml', mail('a', words('a'), { c: noise(30_000) }), mail('a', words('a')), 'lost'],
  ["an archive's member", 'a.zip', zip({ a: words('a'), b: words('b') }), zip({ a: words('a') }), 'lost'],
  [
    'RTF with other formatting',
    'a.rtf',
    `{\\rtf1{\\*\\themedata ${words('t')}}${words('a')}}`,
    `{\\rtf1\\b ${words('a')}}`,
    'none',
  ],
  ['Windows-1251 saved as UTF-8', 'a.txt', russian(LETTER), LETTER, 'none'],
])('the comparer measures %s', async (_, name, before, after, severity) => {
  expect(severityOf(await compare({ name, before: Buffer.from(before), after: Buffer.from(after) }))).toBe(severity);
});

test(
  'documents of every kind are outlined, found, cited, diffed and kept from text',
  { timeout: 120_000 },
  async () => {
    const cell = (text) =>
      `<w:tc><w:tcPr><w:tcW w:w="900"/></w:tcPr><w:p><w:r><w:rPr><w:b/></w:rPr><w:t>${text}</w:t></w:r></w:p></w:tc>`;
    const rows = Array.from(
      { length: 8000 },
      (_, at) => `<w:tr>${[at, 'a', 'b', 'c', 'd', 'e'].map(cell).join('')}</w:tr>`,
    );
    const figures = {
      'income-2025.xlsx': ['net income', '39,082.50'],
      'donation.eml': ['donation total', '350.00 EUR'],
      'receipts.zip': ['childcare fees', '2,160.00 EUR'],
      'lease.docx': ['lettings', 'Harbour Road'],
      'trip.pptx': ['passports', 'Mention the passports'],
      'scans.eml': ['gross wages', '48,250.00'],
    };
    const scan = readFileSync(new URL('../../../test/samples/media/wage-statement.pdf', import.meta.url));
    const made = { 'scans.eml': mail('Scans', 'Attached', { 'a.zip': zip({ 'a.pdf': scan }) }) };
    const files = Object.fromEntries(Object.keys(figures).map((name) => [`/d/${name}`, made[name] ?? sample(name)]));
    const box = await startBox({
      files: {
        ...files,
        '/e/locked.docx': sample('locked.docx'),
        '/e/note.rtf': '{\\rtf1 Buy milk\\par}',
        '/e/año.xlsx': payments(20),
        '/e/long.docx': revised('lease.docx', { 'word/document.xml': () => `<w:tbl>${rows.join('')}</w:tbl>` }),
      },
      sandboxLimits: { time: 60_000, memory: 512 * 2 ** 20 },
    });
    const agent = await box.agent();
    expect(await agent.read('/d/income-2025.xlsx', { view: 'outline' })).toBe(
      'Sheet: Income (L1-L10)\nSheet: Años anteriores (hidden) (L12-L14)',
    );
    expect(await agent.read('/e/long.docx', { range: { start_line: 8000, end_line: 8000 } })).toBe(
      '| 7999 | a | b | c | d | e |\n',
    );
    expect((await agent.fails('files/read', { path: '/e/locked.docx' }, 'invalid_request')).message).toContain(
      '/e/locked.docx could not be read: it is locked with a password',
    );
    await expect
      .poll(async () => (await box.owner.call('operator/search/status')).merges_waiting, { timeout: 60_000 })
      .toBe(0);
    for (const [name, [query, figure]] of Object.entries(figures)) {
      const [{ path, pointer }] = (await agent.call('files/search', { query, path: '/d' })).hits;
      const { verified, content } = await agent.call('evidence/resolve', { pointer });
      expect([path, verified, content]).toEqual([`/d/${name}`, true, expect.stringContaining(figure)]);
    }

    for (const path of ['/d/donation.eml', '/e/note.rtf'])
      await agent.fails('files/write', { path, content: await agent.read(path) }, 'invalid_request');
    await agent.write({ '/e/note.rtf': '{\\rtf1 Buy {\\b oat} milk\\par}', '/e/new.eml': HEADERS });
    await agent.put('/e/año.xlsx', payments(19, 5));
    await agent.put('/d/lease.docx', sample('lease.docx').subarray(0, 900));
    const { changes } = await agent.call('branches/diff', { patch: true });
    const changed = ({ path, patch }) => [path, patch?.split('\n').filter((line) => /^[+-]/.test(line))];
    const header = (path) => [`--- ${path}\t(its text)`, `+++ ${path}\t(its text)`];
    expect(Object.fromEntries(changes.map(changed))).toEqual({
      '/d/lease.docx': undefined,
      '/e/año.xlsx': [...header('/e/año.xlsx'), '-| 20 | 150461 | 104748 |'],
      '/e/note.rtf': [...header('/e/note.rtf'), '-Buy milk', '+Buy oat milk'],
      '/e/new.eml': ['--- /dev/null', header('/e/new.eml')[1], '+# Subject: a', '+From: a@example.com', '+', '+Hello'],
    });
  },
);
