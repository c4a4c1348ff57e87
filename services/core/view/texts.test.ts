import { expect, test } from 'vitest';
import { spreadsheet, statement } from '../../../bench/replay/originals.ts';
import { startBox } from '../../../test/support/box.ts';
import { docx, pdf, photo, utf16 } from '../../../test/support/documents.ts';

test('text is refused over a document or a photo, with the advice to use a new name', async () => {
  const files = {
    '/d/a.docx': await docx('Lease', 'The rent is due.'),
    '/d/a.xlsx': spreadsheet(statement(3)),
    '/d/a.pdf': Buffer.from(await pdf('One page')),
    '/d/a.jpg': await photo(40, 30).jpeg().toBuffer(),
  };
  const agent = await (await startBox({ files })).agent();
  for (const path of Object.keys(files)) {
    const attempts = {
      write: { content: ' ' },
      edit: { old_text: 'rent', new_text: 'fee' },
      append: { content: 'more' },
    };
    for (const [verb, request] of Object.entries(attempts))
      expect((await agent.fails(`files/${verb}`, { path, ...request }, 'invalid_request')).message).toContain(
        'new name',
      );
  }
  expect(await agent.diff()).toEqual([]);
});

const FORMS = {
  'UTF-16LE and CRLF': (text) => utf16(text.replaceAll('\n', '\r\n')),
  'UTF-16BE': (text) => utf16(text).swap16(),
  'a BOM and CRLF': (text) => Buffer.from(`\ufeff${text.replaceAll('\n', '\r\n')}`),
  'plain UTF-8': (text) => Buffer.from(text),
};

test.each(Object.entries(FORMS))('a file with %s keeps its form, whoever writes its text', async (_, saved) => {
  const table = (cell) => `name,city\nZoë,${cell}\n`;
  const box = await startBox({ files: { '/d/a.csv': saved(table('Lyon')) } });
  const [agent, late] = [await box.agent(), await box.agent()];
  await late.write({ '/d/a.csv': table('Metz') });
  expect(await late.bytes('/d/a.csv')).toEqual(saved(table('Metz')));
  await agent.write({ '/d/a.csv': (await agent.read('/d/a.csv')).replace('Lyon', 'Nice') });
  await agent.call('files/append', { path: '/d/a.csv', content: 'Al,Pau\n' });
  await agent.propose();
  expect(await box.owner.bytes('/d/a.csv')).toEqual(saved(`${table('Nice')}Al,Pau\n`));
  await box.resolve(await late.conflicted(), '/d/a.csv', 'content', table('Caen'));
  expect(await box.owner.bytes('/d/a.csv')).toEqual(saved(table('Caen')));
});

test("a name that differs from its neighbour's only in case is refused, with the spelling that exists", async () => {
  const box = await startBox({ files: { '/vault/Plugins/a.md': 'a', '/vault/Émile.md': 'e', '/vault/b.md': 'b' } });
  const agent = await box.agent();
  const attempts = [
    ['files/write', { path: '/vault/plugins/x.md', content: 'x' }, '/vault/Plugins'],
    ['files/mkdir', { path: '/vault/PLUGINS' }, '/vault/Plugins'],
    ['files/move', { from: '/vault/b.md', to: '/vault/e\u0301mile.md' }, '/vault/Émile.md'],
  ];
  for (const [name, request, existing] of attempts)
    expect((await agent.fails(name, request, 'already_exists')).message).toContain(`${existing} exists`);
  await agent.move('/vault/Plugins', '/vault/plugins');
  await agent.propose();
  expect(await box.owner.names('/vault')).toEqual(['b.md', 'plugins', 'Émile.md']);
});

test('two runs cannot give main names that differ only in case', async () => {
  const box = await startBox({ files: { '/vault/a.md': 'a' } });
  const [first, second] = [await box.agent(), await box.agent()];
  await first.write({ '/vault/Plan.md': 'one' });
  await second.write({ '/vault/plan.md': 'two' });
  await first.propose();
  expect((await second.conflicted()).conflicts).toMatchObject([{ path: '/vault/plan.md' }]);
});
