import { expect, test } from 'vitest';
import { startBox } from '../../../test/support/box.ts';
import { utf16 } from '../../../test/support/documents.ts';
import { LIMITS } from '../base/limits.ts';

const latin = (text) => Buffer.from(text, 'latin1');

async function holding(files, query = {}) {
  const box = await startBox();
  const { owner } = box;
  await box.byOwner(async (on) => {
    for (const [path, content] of Object.entries(files)) await owner.put(path, content, { ...on, ...query });
  });
  const save = async (path, new_text, more) => {
    const { sha256 } = await owner.stat(path);
    return box.byOwner((on) => owner.call('operator/files/save_text', { path, new_text, sha256, ...more, ...on }));
  };
  const refusal = (...typed) =>
    save(...typed).then(
      () => expect.unreachable(),
      ({ body }) => body.details,
    );
  return { box, owner, save, refusal };
}

test("a save keeps the file's encoding, byte order mark, line ends and mode, and can be undone", async () => {
  const cases = {
    '/windows.txt': [
      latin('El año pasado comí jamón\r\nfin\r\n'),
      'El año pasado comí jamón\nmás\nfin\n',
      latin('El año pasado comí jamón\r\nmás\r\nfin\r\n'),
    ],
    '/wide.txt': [utf16('a\r\nb'), 'a\nb\n山', utf16('a\r\nb\r\n山')],
    '/marked.csv': ['\ufeffa,b\n', 'a,c\n', '\ufeffa,c\n'],
    '/emptied.txt': ['\ufeffa', '', '\ufeff'],
    '/classic.txt': ['a\rb\r', 'a\nx\nb\n', 'a\rx\rb\r'],
    '/mixed.txt': ['\n\r\na\n50%\r100%\n\r\n\n', '\n\nb\n50%\n100%\n\n\n', /^\n\r\nb\r?\n50%\r100%\n\r\n\n$/],
    '/empty.txt': ['', 'new\n', 'new\n'],
  };
  const files = Object.fromEntries(Object.entries(cases).map(([path, [before]]) => [path, before]));
  const { owner, save } = await holding(files, { mode: '755' });
  for (const [path, [before, typed, after]] of Object.entries(cases)) {
    const { commit } = await save(path, typed);
    if (after instanceof RegExp) expect(String(await owner.bytes(path))).toMatch(after);
    else expect(await owner.bytes(path), path).toEqual(Buffer.from(after));
    expect((await owner.stat(path)).mode).toBe(0o755);
    await owner.call('operator/commits/revert', { commit });
    expect(await owner.bytes(path), path).toEqual(Buffer.from(before));
  }
});

test('a letter that the encoding lacks is refused, until the person chooses UTF-8', async () => {
  const { owner, save, refusal } = await holding({ '/a.txt': latin('El año pasado comí jamón\r\n') });
  expect(await refusal('/a.txt', 'año 山\n')).toMatchObject({ problem: 'text_unencodable', character: '山' });
  await save('/a.txt', 'año 山\n', { as_utf8: true });
  expect(String(await owner.bytes('/a.txt'))).toBe('año 山\r\n');
});

test('a file that has changed or gone is not written, nor one that is too large or not text', async () => {
  const { box, owner, refusal } = await holding({ '/a.txt': 'one', '/b.txt': 'b', '/c.pdf': '%PDF-1.7\n' });
  const { sha256 } = await owner.stat('/a.txt');
  await box.save({ '/a.txt': 'two' });
  const before = await box.main();
  expect(await refusal('/a.txt', 'mine', { sha256 })).toMatchObject({ problem: 'text_changed' });
  expect(await refusal('/a.txt', 'mine', { path: '/gone.txt' })).toMatchObject({ problem: 'text_gone' });
  expect(await refusal('/b.txt', 'é'.repeat(LIMITS.previewTextBytes / 2 + 1))).toMatchObject({
    problem: 'text_too_large',
  });
  expect(await refusal('/c.pdf', 'words')).toMatchObject({ field: 'path' });
  await owner.fails(
    'operator/files/save_text',
    { path: '/b.txt', new_text: 'x', sha256, branch: 'main' },
    'protected_tree',
  );
  expect(await box.main()).toEqual(before);
});

test('a save reaches main where a .gitignore names the file, and its words stay out of the audit log', async () => {
  const { box, owner, save } = await holding({ '/app/.env': 'KEY=old\n' });
  await box.save({ '/app/.gitignore': '.env\n' });
  await save('/app/.env', 'KEY=hunter2\n');
  expect(await owner.read('/app/.env')).toBe('KEY=hunter2\n');
  expect(JSON.stringify(await owner.call('operator/audit/list'))).not.toContain('hunter2');
});

test('a member saves only in her own folders', async () => {
  const { box, owner } = await holding({ '/ana/a.txt': 'same', '/secret/s.txt': 'same' });
  const password = 'a password of her own';
  await owner.call('operator/people/add', { name: 'Ana', folders: ['/ana'], new_password: password });
  const ana = await box.signIn({ name: 'Ana', password });
  const { branch } = await ana.call('branches/create', { name: 'hers', kind: 'personal' });
  const request = { new_text: 'hers', sha256: (await owner.stat('/ana/a.txt')).sha256, branch };
  await ana.fails('operator/files/save_text', { path: '/secret/s.txt', ...request }, 'not_found');
  await ana.call('operator/files/save_text', { path: '/ana/a.txt', ...request });
  await ana.propose({ branch });
  expect(await box.main()).toEqual({ '/ana/a.txt': 'hers', '/secret/s.txt': 'same' });
});
