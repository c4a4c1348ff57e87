import { describe, expect, test } from 'vitest';
import { mail, outlook, photo, revised, sample, zip } from '../../../../test/support/documents.ts';
import { extract } from '../extraction.ts';

const read = (name, bytes = sample(name)) => extract(name, Buffer.from(bytes), false);
const titlesOf = ({ sections }) => sections.map(({ title }) => title);

describe('a mail', () => {
  const alternatives = (plain, html) =>
    `Subject: a\nContent-Type: multipart/alternative; boundary=b\n\n--b\n\n${plain}\n--b\nContent-Type: text/html\n\n${html}\n--b--\n`;

  test('gives its headers, its body and its attachments', async () => {
    expect((await read('donation.eml')).text).toBe(`# Subject: Your donation in 2025
From: Fundación Ejemplo <gifts@example.org>
To: ana@example.com
Date: Mon, 12 Jan 2026 09:30:00 +0100

Thank you. Your receipt is attached.

# Attachment: receipt.pdf
Receipt for your gift
Donation total: 350.00 EUR
`);
  });

  test.each([
    [
      'only HTML',
      'Subject: a\nContent-Type: text/html; charset=iso-8859-1\n\n<style>p{}</style><p>Se\xf1or<br>Due: 40',
      'Señor\nDue: 40',
    ],
    ['the same twice', alternatives('Due: 40', '<b>Due:</b> 40'), 'Due: 40'],
    ['its figures only in the HTML', alternatives('See the HTML', '<p>Due: 40'), 'See the HTML\n\nDue: 40'],
    ['no declared encoding', 'Subject: a\n\nEl se\xf1or pag\xf3 la habitaci\xf3n', 'El señor pagó la habitación'],
    ["Apple Mail's wrapping", '14   \nSubject: a\n\nHi<plist/>', 'Hi'],
  ])('with %s is read', async (_, source, body) => {
    expect((await read('a.eml', Buffer.from(source, 'latin1'))).text).toBe(`# Subject: a\n\n${body}\n`);
  });

  test('within a mail is read down to its workbook, and each section starts at its heading', async () => {
    const inner = mail('Figures', 'Here', { 'a.zip': zip({ 'b.xlsx': sample('income-2025.xlsx') }) });
    const { text, sections } = await read('a.eml', mail('Fwd', 'See below', { 'first.eml': inner }));
    expect(text).toContain('| 4 | Gross income | 48,250.00 |');
    expect(sections.at(-2).title).toBe('Attachment: first.eml > Attachment: a.zip > Member: b.xlsx > Sheet: Income');
    for (const { title, first } of sections) expect(text.split('\n')[first - 1]).toBe(`# ${title.split(' > ').at(-1)}`);
  });

  test('that is cut short or encrypted says so', async () => {
    expect((await read('a.eml', sample('donation.eml').subarray(0, 3000))).problem).toMatch(
      /cut short.*receipt\.pdf could not/,
    );
    const sealed = 'Subject: a\nContent-Type: application/pkcs7-mime; smime-type=enveloped-data\n\nAAAA';
    expect((await read('a.eml', sealed)).problem).toContain('encrypted');
  });

  test('of Outlook gives the same, with a body that is only RTF and a mail that is attached', async () => {
    const rtf = Buffer.from("{\\rtf1\\ansi\\fromhtml1{\\*\\htmltag <p>}Caf\\'e9 at noon}");
    const header = Buffer.alloc(16);
    header.writeUInt32LE(rtf.length + 12, 0);
    header.writeUInt32LE(rtf.length, 4);
    header.write('MELA', 8);
    const [first, second] = ['__attach_version1.0_#00000000', '__attach_version1.0_#00000001'];
    const file = outlook({
      '0037': 'Años',
      '0C1A': 'Ana',
      '0C1F': 'ana@example.com',
      '10090102': Buffer.concat([header, rtf]),
      '__recip_version1.0_#00000000/3001': 'Ben',
      [`${first}/3707`]: 'receipts.zip',
      [`${first}/37010102`]: sample('receipts.zip'),
      [`${second}/3001`]: 'Earlier',
      [`${second}/__substg1.0_3701000D/0037`]: 'Earlier',
      [`${second}/__substg1.0_3701000D/1000`]: 'The key is under the mat',
    });
    const { text, problem } = await read('a.MSG', file);
    expect(problem).toBeUndefined();
    expect(text).toMatch(/^# Subject: Años\nFrom: Ana <ana@example.com>\nTo: Ben\n\nCafé at noon\n/);
    expect(text).toContain('Childcare fees: 2,160.00 EUR');
    expect(text).toContain('# Attachment: Earlier.msg\n# Subject: Earlier\n\nThe key is under the mat\n');
  });
});

describe('an archive', () => {
  const CENTRAL = Buffer.from('PK\x01\x02', 'latin1');
  /** With another size for its first member. */
  function declaring(bytes, size) {
    const copy = Buffer.from(bytes);
    copy.writeUInt32LE(size, copy.indexOf(CENTRAL) + 24);
    return copy;
  }

  test('gives its documents, and its text in any encoding', async () => {
    expect((await read('receipts.zip')).text).toBe(`# Member: childcare.docx
Nursery statement for 2025

Childcare fees: 2,160.00 EUR

# Member: farmacia.txt
Farmacia Peña, Málaga
Artículo: jarabe para niños, 12,40 €
`);
  });

  test("has names in CP437 or in unmarked UTF-8, and none of a Mac's litter", async () => {
    const packed = zip({
      'caf_.txt': 'a',
      'a__o.txt': 'b',
      '../up\n.bin': '\0\x01\x02',
      '__MACOSX/._a': 'c',
      'x/.DS_Store': 'd',
      'x/': '',
    });
    const bytes = Buffer.from(
      packed.toString('latin1').replaceAll('caf_', 'caf\x82').replaceAll('a__o', 'a\xc3\xb1o'),
      'latin1',
    );
    expect(titlesOf(await read('a.zip', bytes))).toEqual(['Member: café.txt', 'Member: año.txt', 'Member: ../up .bin']);
  });

  test('names a member that is locked or damaged, and gives the rest', async () => {
    expect(await read('partly-locked.zip')).toMatchObject({
      text: expect.stringMatching(/childcare.txt\n\[Not read: it is locked with a password.\][^]*350.00 EUR/),
      problem: 'childcare.txt could not be read: it is locked with a password',
    });
    const flipped = zip({ 'a.txt': 'pay 100', 'b.docx': sample('locked.docx'), 'c.txt': 'sound' }, { level: 0 });
    flipped.write('9', flipped.indexOf('100'));
    const { text, problem } = await read('a.zip', flipped);
    expect(problem).toBe(
      'a.txt could not be read: it is damaged; b.docx could not be read: it is locked with a password',
    );
    expect([text.includes('pay'), text.includes('sound')]).toEqual([false, true]);
  });

  test('with a picture says that there is something to recognise', async () => {
    const inner = zip({ 'a.jpg': await photo(900, 900).jpeg().toBuffer() });
    expect((await read('a.zip', zip({ 'b.zip': inner }))).unrecognised).toBe(true);
  });

  test('within archives is opened only so deep', async () => {
    const nested = (depth) => (depth ? zip({ [depth > 1 ? 'a.zip' : 'a.txt']: nested(depth - 1) }) : 'kernel');
    expect((await read('a.zip', nested(5))).text).toContain('kernel');
    expect((await read('a.zip', nested(6))).problem).toContain('nested over 5 deep');
  });

  test('that explodes is stopped, whatever size it declares', async () => {
    const bomb = zip({ 'a.txt': Buffer.alloc(2 ** 21, 'a'), 'b.txt': 'sound' });
    expect((await read('a.zip', declaring(bomb, 100))).problem).toContain('more than the size that it declares');
    expect(await read('a.zip', declaring(bomb, 2 ** 31))).toMatchObject({
      text: expect.stringContaining('sound'),
      problem: 'a.txt could not be read: it unpacks to over 128 MiB',
    });
    const word = revised('lease.docx', {});
    await expect(read('a.docx', declaring(word, 2 ** 31))).rejects.toThrow('unpacks to over 128 MiB');
  });

  test('shares its limits with all that it holds', async () => {
    const inner = zip({ 'a.txt': Buffer.alloc(12e6, 'word ') }, { level: 1 });
    const { text, problem } = await read('a.zip', zip({ '1.zip': inner, '2.zip': inner, '3.zip': inner }));
    expect(problem).toBe('3.zip: a.txt could not be read: the file has over 32,000,000 characters of text');
    expect(text.length).toBeLessThan(25e6);
  });
});
