import { describe, expect, test } from 'vitest';
import { photo, revised, sample, zip } from '../../../../test/support/documents.ts';
import { extract } from '../extraction.ts';

const textOf = async (name, bytes = sample(name)) => (await extract(name, Buffer.from(bytes), false)).text;

const LEASE = `# Lease

The flat in Cádiz [With its cellar] is let to Ольга and 山田.

7. The rent is [Deleted by Ana: 900][Inserted by Ana: 950] €.
  (a) It is due monthly.
8. No pets. [Comment by Ben: Ask about the tortoise]
# Inventory

| Keys | 3 |
| Chairs | 4 |

Signed

Keep this copy

[Header: Example Lettings, Harbour Road]
[Footer: Reference QX-4471]
`;

const INCOME = `# Sheet: Income
| Row | A | B |
| 1 | Income for 2025 |
| 3 | Item | Amount |
| 4 | Gross income | 48,250.00 |
| 5 | Tax withheld [Comment by Ana: From the payslips] | 9,167.50 € |
| 6 | Net income | 39,082.50 |
| 7 | Rate | 19.0% |
| 8 | Paid on | 31.12.2025 |
[Merged cells: A1:B1]

# Sheet: Años anteriores (hidden)
| Row | A | B |
| 1 | Year 2024 | 46,100.00 |
`;

const TRIP = `# Slide 1: Summer trip
Ferry to Tangier
[Notes: Mention the passports]

# Slide 2 (hidden): Budget
Hotels cost 640
`;

test.each(
  Object.entries({
    'lease.docx': LEASE,
    'lease.odt': LEASE,
    'lease.rtf': LEASE.replaceAll(' by Ana', ''),
    'income-2025.xlsx': INCOME,
    'income-2025.xls': INCOME,
    'income-2025.ods': INCOME,
    'trip.pptx': TRIP,
    'trip.odp': TRIP,
  }),
)('all of %s is read, whatever it is named', async (name, text) => {
  for (const given of [name, name.toUpperCase(), 'download', 'a.zip', 'a.doc', 'a.xlsx', 'a.pdf'].slice(
    0,
    name.endsWith('xls') ? -1 : undefined,
  ))
    expect(await textOf(given, sample(name)), given).toBe(text);
});

describe('a text', () => {
  const body = (xml, more) =>
    revised('lease.docx', { 'word/document.xml': () => `<w:document><w:body>${xml}</w:body></w:document>`, ...more });
  const words = (text, properties = '') => `<w:p><w:pPr>${properties}</w:pPr><w:r><w:t>${text}</w:t></w:r></w:p>`;

  test('of Word 97 gives its body and all that is around it', async () => {
    const text = await textOf('lease.doc');
    for (const part of [
      'Ольга and 山田',
      '950 €',
      'its cellar',
      'tortoise',
      'Keep this copy',
      'Harbour Road',
      'QX-4471',
    ])
      expect(text).toContain(part);
  });

  test('counts its lists as Word does: on from an earlier one, afresh where it says so, and by style', async () => {
    const level = (at, format, text) =>
      `<w:lvl w:ilvl="${at}"><w:start w:val="1"/><w:numFmt w:val="${format}"/><w:lvlText w:val="${text}"/></w:lvl>`;
    const list = (id, more = '') => `<w:num w:numId="${id}"><w:abstractNumId w:val="0"/>${more}</w:num>`;
    const numbered = (id, at = 0) => `<w:numPr><w:ilvl w:val="${at}"/><w:numId w:val="${id}"/></w:numPr>`;
    const afresh = '<w:lvlOverride w:ilvl="0"><w:startOverride w:val="9"/></w:lvlOverride>';
    const items = [[1], [1, 1], [1, 1], [2], [2, 1], [3], [3], [0]].map((each) => words('x', numbered(...each)));
    const file = body(items.join('') + words('x', '<w:pStyle w:val="Clause"/>'), {
      'word/numbering.xml': () =>
        `<w:numbering><w:abstractNum w:abstractNumId="0">${level(0, 'upperRoman', '%1.')}${level(1, 'decimal', '%1.%2')}</w:abstractNum>${list(1)}${list(2)}${list(3, afresh)}</w:numbering>`,
      'word/styles.xml': () =>
        `<w:styles><w:style w:styleId="Clause"><w:pPr>${numbered(3)}</w:pPr></w:style></w:styles>`,
    });
    expect(await textOf('a.docx', file)).toMatch(
      /^I\. x\n {2}I\.1 x\n {2}I\.2 x\nII\. x\n {2}II\.1 x\nIX\. x\nX\. x\nx\n\nXI\. x\n/,
    );
  });

  test('keeps its columns under a merged cell, and shows which boxes are ticked', async () => {
    const box = (state) =>
      `<w:p><w:r><w:fldChar><w:ffData><w:checkBox>${state}</w:checkBox></w:ffData></w:fldChar></w:r></w:p>`;
    const cells = [
      `<w:tcPr><w:gridSpan w:val="2"/></w:tcPr>${words('a|b')}`,
      box('<w:checked/>'),
      box('<w:default w:val="0"/>'),
    ];
    const table = `<w:tbl><w:tr>${cells.map((each) => `<w:tc>${each}</w:tc>`).join('')}</w:tr></w:tbl>`;
    expect(await textOf('a.docx', body(table))).toMatch(/^\| a\\\|b \| {2}\| ☒ \| ☐ \|\n/);
  });

  test('that is only a pasted scan says that there is something to recognise', async () => {
    const picture = await photo(900, 900).png().toBuffer();
    const file = body('<w:p/>', {
      'word/_rels/document.xml.rels': () =>
        '<Relationships><Relationship Id="a" Type="x/image" Target="media/a.png"/></Relationships>',
      'word/media/a.png': () => picture,
    });
    expect(await extract('a.docx', file, false)).toMatchObject({
      text: expect.stringContaining('a.png'),
      unrecognised: true,
    });
  });

  test.each([
    ["\\ansicpg1251 \\'cf\\'f0\\'e8\\'e2\\'e5\\'f2", 'Привет'],
    ["\\ansicpg1251{\\fonttbl{\\f0\\fcharset204 A;}{\\f1\\fcharset0 B;}}\\f0\\'e9\\f1\\'e9", 'йé'],
    ["{\\fonttbl{\\f0\\fcharset128 A;}}\\f0\\'95\\\\\\'8e\\'a6", '表示'],
    ["\\mac caf\\'8e", 'café'],
    ["\\u8364\\'80 5 \\uc2\\u-10179??\\u-8704??{\\uc0\\u233 }t", '€ 5 😀ét'],
    ['a{\\pict\\bin3 }}}}{\\*\\unknown hidden}{\\field{\\*\\fldinst PAGE}{\\fldrslt b}}\\{c\\}\\\nd', 'ab{c}\n\nd'],
  ])('in RTF, %s, is decoded', async (source, text) => {
    expect(await textOf('a.rtf', `{\\rtf1\\ansi ${source}}`)).toBe(`${text}\n`);
  });
});

describe('a workbook', () => {
  const book = (rows, format = 'General', more = {}) =>
    revised('income-2025.xlsx', {
      'xl/worksheets/sheet2.xml': () =>
        `<worksheet><dimension ref="A1:XFD1048576"/><sheetData>${rows}</sheetData></worksheet>`,
      'xl/styles.xml': () =>
        `<styleSheet><numFmts><numFmt numFmtId="164" formatCode='${format}'/></numFmts><cellXfs><xf numFmtId="${Number.isInteger(format) ? format : 164}"/></cellXfs></styleSheet>`,
      ...more,
    });
  const lastSheet = async (file, name = 'a.xlsx') => (await textOf(name, file)).split('(hidden)\n')[1];

  test.each([
    [14, 45720, '2025-03-04'],
    [31, 45720, '2025-03-04'],
    [44, 1234.5, '1,234.50'],
    ['0.00', 1.005, '1.01'],
    ['0.00;[Red]0.00', -3, '-3.00'],
    ['#,##0.00;(#,##0.00)', -3, '(3.00)'],
    ['#,##0.00 EUR', 1234.5, '1,234.50 EUR'],
    ['[$£-809]#,##0', 1234.5, '£1,235'],
    ['[h]:mm', 1.5, '36:00'],
    ['00000', 1234, '01234'],
    ['General', 0.1 + 0.2, '0.3'],
    ['General', 123456789012345, '123456789012345'],
  ])('shows format %s of %d as %s', async (format, value, shown) => {
    expect(await lastSheet(book(`<row><c><v>${value}</v></c></row>`, format))).toContain(`| 1 | ${shown} |`);
  });

  test("counts an old Mac's dates from 1904", async () => {
    const file = book('<row><c><v>1</v></c></row>', 14, {
      'xl/workbook.xml': (xml) => xml.replace('<workbookPr ', '$&date1904="1" '),
    });
    expect(await lastSheet(file)).toContain('1904-01-02');
  });

  test('gives a formula that was never worked out, and no number in its place', async () => {
    const cells = '<c><f>A2+1</f><v></v></c><c t="e"><f>1/0</f><v>#DIV/0!</v></c><c t="b"><v>0</v></c>';
    expect(await lastSheet(book(`<row>${cells}</row>`))).toContain('| 1 | =A2+1 | #DIV/0! | FALSE |');
  });

  test('whose last cell is far away gives only the rows and columns that hold something', async () => {
    const expected = '| Row | A | XFD |\n| 1 | 1 |\n| 1048576 |  | 2 |\n';
    const rows = '<row r="1"><c r="A1"><v>1</v></c></row><row r="1048576"><c r="XFD1048576"><v>2</v></c></row>';
    expect(await lastSheet(book(rows))).toBe(expected);
    const cell = (text) => `<table:table-cell><text:p>${text}</text:p></table:table-cell>`;
    const gap = '<table:table-cell table:number-columns-repeated="16383"/>';
    const open = `<table:table-row>${cell(1)}${gap}</table:table-row><table:table-row table:number-rows-repeated="1048574">${gap}</table:table-row><table:table-row>${gap}${cell(2)}</table:table-row>`;
    const file = revised('income-2025.ods', {
      'content.xml': (xml) => xml.replace(/(Años anteriores[^>]*>).*?(?=<\/table:table>)/s, `$1${open}`),
    });
    expect(await lastSheet(file, 'a.ods')).toBe(expected);
  });

  test('that repeats one cell without end is refused', async () => {
    const endless =
      '<table:table-row table:number-rows-repeated="1000000"><table:table-cell table:number-columns-repeated="16000"><text:p>x</text:p></table:table-cell></table:table-row>';
    const file = revised('income-2025.ods', { 'content.xml': (xml) => xml.replace('</table:table>', `${endless}$&`) });
    await expect(textOf('a.ods', file)).rejects.toThrow('over 32,000,000 characters');
  });
});

test('slides come in the order of the show, not of their files', async () => {
  const file = revised('trip.pptx', {
    'ppt/presentation.xml': (xml) => xml.replace(/(<p:sldId [^>]*>)(<p:sldId [^>]*>)/, '$2$1'),
  });
  const { sections } = await extract('a.pptx', file, false);
  expect(sections.map(({ title }) => title)).toEqual(['Slide 1 (hidden): Budget', 'Slide 2: Summer trip']);
});

describe('a book', () => {
  const book = (more) =>
    zip({
      mimetype: 'application/epub+zip',
      'META-INF/container.xml': '<container><rootfile full-path="b/list.opf"/></container>',
      'b/list.opf': `<package><dc:title>Tides</dc:title><item id="a" href="a.xhtml"/><item id="z" href="z%201.xhtml"/>
        <item id="n" href="n.xhtml" properties="nav"/><spine><itemref idref="z"/><itemref idref="a"/></spine></package>`,
      'b/a.xhtml': '<html><head><title/><script src="a.js"/></head><h1>Ebb</h1><p>Out&nbsp;it goes</p></html>',
      'b/z 1.xhtml': '<p>In it\ncomes</p>',
      'b/n.xhtml': '<nav><a href="z%201.xhtml#top"><b>Flow</b></a></nav>',
      ...more,
    });
  const encrypting = (part) => ({
    'META-INF/encryption.xml': `<encryption><CipherReference URI="${part}"/></encryption>`,
  });

  test('comes in the order of its spine, outlined by its table of contents', async () => {
    expect(await extract('a.epub', book(encrypting('b/font.otf')), false)).toEqual({
      text: 'Title: Tides\n\nIn it comes\n\n# Ebb\n\nOut it goes\n',
      sections: [
        { title: 'About', first: 1, last: 1 },
        { title: 'Flow', first: 3, last: 3 },
        { title: 'Ebb', first: 5, last: 7 },
      ],
    });
    expect((await extract('lease', sample('lease.epub'), false)).sections.map(({ title }) => title)).toEqual([
      'About',
      'Lease',
      'Inventory',
    ]);
  });

  test('with DRM says so', () => expect(textOf('a.epub', book(encrypting('b/a.xhtml')))).rejects.toThrow('DRM'));
});

test("a page's words are on the lines of its source, in the encoding that it declares", async () => {
  const source =
    '<meta charset="windows-1251"><style>\np {}</style>\n<h1>\xd1\xf7\xb8\xf2 &amp;\n<b>fee</b>s</h1>\n<script>a<b</script><tr><td>a&#10;b<td>12<sup>99</sup>\n<h2>End</h2>';
  expect(await extract('a.html', Buffer.from(source, 'latin1'), false)).toEqual({
    text: '\n\n# Счёт &\nfees\n| a b | 12^99\n## End\n',
    sections: [
      { title: '# Счёт & fees', first: 3, last: 6 },
      { title: '## End', first: 6, last: 6 },
    ],
  });
});

test.each(['docx', 'doc', 'odt', 'xls'])('a %s with a password says so', (extension) =>
  expect(textOf(`locked.${extension}`)).rejects.toThrow('it is locked with a password'),
);

test.each(['lease.docx', 'lease.doc', 'lease.odt', 'lease.epub', 'income-2025.xlsx', 'income-2025.xls', 'trip.pptx'])(
  'half of %s is said to be damaged',
  (name) => expect(textOf(name, sample(name).subarray(0, sample(name).length / 2))).rejects.toThrow('it is damaged'),
);

test('what a web server appended to a download does not matter', async () => {
  expect(await textOf('a.docx', Buffer.concat([sample('lease.docx'), Buffer.from('\r\n<html></html>')]))).toBe(LEASE);
});
