import { expect, test } from 'vitest';
import { outline } from './outlines.ts';

const ROWS = [
  ['date', 'payee', 'amount'],
  ['03.01.2026', 'Bakery', '4,50'],
  ['04.01.2026', 'Rent', '1200,00'],
];
const saved = (delimiter = ';', end = '\n') => ROWS.map((row) => row.join(delimiter) + end).join('');

test.each([
  ['semicolons', '.csv', saved(), 1, 3],
  ['tabs, as .txt', '.txt', saved('\t'), 1, 3],
  ['tabs, as .tab', '.tab', saved('\t', '\r\n'), 1, 3],
  ['bare CRs', '.csv', saved(';', '\r'), 1, 3],
  ['a declared separator', '.txt', `sep=^\n${saved('^')}`, 2, 4],
  ['a padded title', '.csv', `Spending;;\n;;\n${saved()}`, 3, 5],
  ["an account's details", '.csv', `Account;DE12 3456;\nHolder;Ana Ruiz;\n${saved()}`, 3, 5],
  ['details as wide as the table', '.csv', `Period;01.01.2026;31.01.2026\n\n${saved()}`, 3, 5],
  ['empty rows', '.csv', `${saved(';', '\n;;\n')}\n\n`, 1, 5],
  ['trailing separators', '.csv', saved(';', ';;;;\n'), 1, 3],
  ['trailing separators in the rows alone', '.csv', saved(';', ';\n').replace(';\n', '\n'), 1, 3],
  ['a line end in a cell', '.csv', saved().replace('Rent', '"Rent\r\nMay"'), 1, 4],
  ['a stray NUL', '.csv', saved().replace('Bakery', 'Bak\0ery'), 1, 3],
  ['a code fence', '.csv', `\`\`\`csv\n${saved()}\`\`\`\n`, 2, 4],
])('a table with %s is outlined as a clean one', async (_, extension, text, header, last) => {
  const [first, ...rest] = (await outline(extension, text)).text.split('\n');
  expect(first).toMatch(new RegExp(`^3 columns, .* \\(L${header}-L${header}\\)$`));
  expect(rest).toEqual([
    '  date: such as 03.01.2026',
    '  payee: such as Bakery',
    '  amount: such as 4,50',
    expect.stringMatching(new RegExp(`^2 rows \\(L\\d+-L${last}\\)$`)),
  ]);
});

test.each(['Dear Ana, hello\nWell, yes\nSo, no\nBye, Luis\n', 'Plan\n\tone\n\ttwo\n\tthree\n\tfour\n'])(
  'prose is no table: %j',
  async (text) => expect(await outline('.txt', text)).toMatchObject({ generated: false }),
);

test('a note whose lines end in a bare CR has its headings', async () => {
  expect((await outline('.md', '---\ra: 1\r---\r# One\rtext\r# Two\r')).text).toBe('# One (L4-L5)\n# Two (L6-L6)');
});
