/** How large a file may be for each thing that is done with its content. */
import { once } from 'node:events';
import { request } from 'node:http';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { expect, onTestFinished, test } from 'vitest';
import { LIMITS } from '../../../services/core/base/limits.ts';
import { Comparer } from '../../../services/core/formats/loss/comparer.ts';
import { Sandbox } from '../../../services/core/formats/sandbox/sandbox.ts';
import { lines, startBox } from '../../support/box.ts';
import { pdf } from '../../support/documents.ts';
import { costly, lowered, MiB, times } from './trying.ts';

/** Of lines that differ, between a first and a last that can be edited. */
function textOf(size, first = 'first', last = 'last') {
  const bytes = Buffer.alloc(size, lines(5000));
  bytes.write(`${first}\n`);
  bytes.write(`\n${last}\n`, size - last.length - 2);
  return bytes;
}

async function holding(files, settings) {
  const box = await startBox(settings);
  await box.byOwner(async (on) => {
    for (const [path, make] of Object.entries(files)) await box.owner.put(path, make(), on);
  });
  return box;
}

const atAndPast = (size, extension, make = textOf) => ({
  [`/at.${extension}`]: () => make(size),
  [`/past.${extension}`]: () => make(size + 1),
});

async function tryEditing() {
  const box = await holding(atAndPast(LIMITS.textBytes, 'txt'));
  const agent = await box.agent();
  await agent.fails('files/edit', { path: '/past.txt', old_text: 'first', new_text: 'FIRST' }, 'too_large');
  await agent.fails('files/edit', { path: '/at.txt', old_text: 'first', new_text: 'longer' }, 'too_large');
  await agent.call('files/edit', { path: '/at.txt', old_text: 'first', new_text: 'FIRST' });
  await agent.put('/past.txt', textOf(LIMITS.textBytes + 1, 'FIRST'));
  await box.byOwner(async (on) => {
    for (const [at, path] of ['/at.txt', '/past.txt'].entries())
      await box.owner.put(path, textOf(LIMITS.textBytes + at, 'first', 'LAST'), on);
  });
  const stopped = await agent.conflicted();
  expect(stopped.conflicts.map(({ path }) => path)).toEqual(['/past.txt']);
  await agent.call('branches/update', { resolve: [{ path: '/past.txt', take: 'main' }] });
  expect((await agent.bytes('/at.txt')).equals(textOf(LIMITS.textBytes, 'FIRST', 'LAST'))).toBe(true);
}

test('A file that is edited, or merged by content: with the limit lowered', () => {
  lowered('textBytes', 10_000);
  return tryEditing();
});

costly('A file that is edited, or merged by content', tryEditing);

async function tryRewriting() {
  const count = LIMITS.rewrittenBytes / LIMITS.textBytes;
  const files = times(count, (at) => [`/d/${at}.txt`, () => textOf(LIMITS.textBytes, `first ${at}`)]);
  const agent = await (await holding({ ...Object.fromEntries(files), '/more.txt': () => 'first' })).agent();
  const change = { old_text: 'first', new_text: 'FIRST', glob: '**/*.txt' };
  await agent.fails('files/replace', { path: '/', ...change }, 'too_large');
  expect(await agent.diff()).toEqual([]);
  expect((await agent.call('files/replace', { path: '/d', ...change })).replacements).toBe(count);
}

test('Text that one call rewrites; steps, or edits, in it: with the limits lowered', () => {
  lowered('textBytes', 10_000);
  lowered('rewrittenBytes', 30_000);
  return tryRewriting();
});

costly('Text that one call rewrites; steps, or edits, in it', tryRewriting);

costly('A file that is outlined or checked', async () => {
  const json = (size) => `{"a":"${'a'.repeat(size - 8)}"}`;
  const box = await startBox();
  const agent = await box.agent();
  await agent.put('/at.json', json(LIMITS.textBytes));
  expect(await agent.read('/at.json', { view: 'outline' })).toContain('a: string');
  await agent.propose({ checks: ['schema'] });
  await agent.put('/past.json', json(LIMITS.textBytes + 1));
  await agent.fails('files/read', { path: '/past.json', view: 'outline' }, 'too_large');
  const refusal = await agent.propose({ checks: ['schema'] }).catch(({ body }) => body);
  expect(JSON.stringify(refusal)).toContain(`over ${LIMITS.textBytes} bytes`);
});

for (const [kind, limit, make] of [
  ['text', LIMITS.textBytes, (size) => textOf(size)],
  [
    'other kinds',
    LIMITS.comparedBytes,
    (size) => Buffer.alloc(size, Buffer.from(times(9973, (at) => (at * at) % 251))),
  ],
])
  costly(`A file that is compared whole, for lost content: ${kind}`, async () => {
    const sandbox = new Sandbox({ time: LIMITS.sandboxTime, memory: LIMITS.sandboxMemory });
    onTestFinished(() => sandbox.stop());
    const contents = {
      load: async ({ bytes }) => bytes,
      open: async ({ bytes }, { start, end }) => Readable.from([bytes.subarray(start, end + 1)]),
    };
    const cutFrom = async (size) => {
      const whole = make(size);
      const [before, after] = [whole, whole.subarray(0, size / 4)].map((bytes) => ({
        key: '/a',
        hash: `${bytes.length}`,
        size: bytes.length,
        bytes,
      }));
      const { kept, sampled } = await new Comparer(sandbox).compare(before, after, contents);
      return [kept < 0.3, sampled];
    };
    expect([await cutFrom(limit), await cutFrom(limit + 1)]).toEqual([
      [true, undefined],
      [true, true],
    ]);
  });

costly('A document or image that is parsed: its size', async () => {
  const bill = await pdf('Water bill');
  // A reader finds a PDF's table from its end.
  const end = bill.lastIndexOf('startxref');
  function* padded(size) {
    const spaces = Buffer.alloc(MiB, ' ');
    yield bill.subarray(0, end);
    for (let left = size - bill.length; left > 0; left -= MiB) yield spaces.subarray(0, left);
    yield bill.subarray(end);
  }
  const box = await startBox();
  const agent = await box.agent();
  for (const [path, make] of Object.entries(atAndPast(LIMITS.documentBytes, 'pdf', padded))) {
    const outgoing = request(`${box.url()}/data/home${path}`, { method: 'PUT', headers: agent.client.headers });
    const [[response]] = await Promise.all([once(outgoing, 'response'), pipeline(make(), outgoing)]);
    expect(response.resume().statusCode).toBe(200);
  }
  expect((await agent.fails('files/read', { path: '/past.pdf' }, 'too_large')).message).toContain(
    `over ${LIMITS.documentBytes} bytes`,
  );
  expect(await agent.read('/at.pdf')).toContain('Water bill');
});

test('A page of text or of diffs; a diffed file', async () => {
  const agent = await (await holding(atAndPast(LIMITS.pageBytes, 'txt'))).agent();
  for (const path of ['/at.txt', '/past.txt'])
    await agent.call('files/edit', { path, old_text: 'first', new_text: 'FIRST' });
  const { changes } = await agent.call('branches/diff', { patch: true });
  expect(changes.map(({ path, patch }) => [path, patch?.includes('+FIRST')])).toEqual([
    ['/at.txt', true],
    ['/past.txt', undefined],
  ]);
  const goesOn = async (path) => 'next_cursor' in (await agent.call('files/read', { path, budget_tokens: 10_000_000 }));
  expect([await goesOn('/at.txt'), await goesOn('/past.txt')]).toEqual([false, true]);
});

test('Text that is edited in the control room', async () => {
  const box = await holding({ '/a.txt': () => 'a' });
  const { sha256 } = await box.owner.stat('/a.txt');
  await box.byOwner(async (on) => {
    const saving = (size) => ({ path: '/a.txt', sha256, new_text: textOf(size).toString(), ...on });
    await box.owner.fails('operator/files/save_text', saving(LIMITS.previewTextBytes + 1), 'too_large');
    await box.owner.call('operator/files/save_text', saving(LIMITS.previewTextBytes));
  });
  expect((await box.owner.stat('/a.txt')).size).toBe(LIMITS.previewTextBytes);
});

test("A note's front matter", async () => {
  const note = (size) => `---\n${'a: 1 #'.padEnd(size - 1, 'a')}\n---\n`;
  const agent = await (await holding(atAndPast(LIMITS.frontMatterCharacters - 5, 'md', note))).agent();
  const content = '---\nb: 2\n---\n';
  await agent.call('files/prepend', { path: '/at.md', content });
  await agent.fails('files/prepend', { path: '/past.md', content }, 'invalid_request');
  expect(await agent.diff()).toEqual(['modified /at.md']);
  await agent.call('files/prepend', { path: '/past.md', content: 'Top\n' });
});

costly('The searched text of one file', async () => {
  const size = LIMITS.indexedTextBytes;
  const sparse = (length, last) =>
    Buffer.alloc(length, `${' '.repeat(99)}\n`).fill(` ${last}`, length - last.length - 1);
  const { owner } = await holding({
    '/at.txt': () => sparse(size, 'plum'),
    '/past.txt': () => sparse(size + 5, 'plum').fill('pear', 0, 4),
  });
  await expect.poll(() => owner.found('pear'), { timeout: 600_000 }).toEqual(['/past.txt']);
  await expect.poll(() => owner.found('plum'), { timeout: 600_000 }).toEqual(['/at.txt']);
  expect(JSON.stringify(await owner.call('operator/search/status'))).toMatch(/past\.txt.*only its first/);
});

costly('A search by pattern: its time', async () => {
  const noise = () => times(MiB, (at) => (at % 4000 ? 'ab'[Math.imul(at, at ^ 0x9e3779b1) >>> 31] : '\n')).join('');
  const { owner } = await holding(Object.fromEntries(times(8, (at) => [`/${at}.txt`, () => `${at} plum ${noise()}`])));
  await expect.poll(() => owner.found('plum'), { timeout: 600_000 }).toHaveLength(8);
  const search = { match: 'regex', query: 'a[ab]{1000}[ab]{1000}\\b\\B' };
  expect((await owner.fails('files/search', search, 'too_large')).message).toContain('over 20 seconds');
  expect(await owner.found('^7 plum', { match: 'regex' })).toEqual(['/7.txt']);
});
