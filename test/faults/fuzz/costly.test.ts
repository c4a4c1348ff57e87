/** Small input that could cost nasd its heap, or its thread for minutes. Random changes would seldom come upon these. */
import { expect, test } from 'vitest';
import { matcherOf } from '../../../services/core/base/glob.ts';
import { LIMITS } from '../../../services/core/base/limits.ts';
import { lineFinder, withLineEndsOf } from '../../../services/core/base/text.ts';
import { parseNote } from '../../../services/core/features/memory/notes.ts';
import { snippetOf } from '../../../services/core/features/search/snippets.ts';
import { indexable } from '../../../services/core/features/search/words.ts';
import { Clash, prependToNote } from '../../../services/core/formats/front-matter.ts';
import { outline } from '../../../services/core/formats/outlines.ts';
import { syntaxOf } from '../../../services/core/formats/schema.ts';
import { parsePolicy } from '../../../services/core/review/policy/document.ts';
import { parseXml } from '../../../services/gateways/xml.ts';
import { startBox } from '../../support/box.ts';
import { inProportion } from './mangling.ts';

const cheap = (name, work) => test(name, () => inProportion(work));
const ACCENTS = '\u0301\u0323'.repeat(250_000);
const keys = (count, letter) => Array.from({ length: count }, (_, at) => `${letter}${at}: 1\n`).join('');

cheap('a body of millions of empty steps is refused before it is parsed, and one of fewer by its first', async () => {
  const agent = await (await startBox()).agent();
  const refusal = (count) =>
    agent.client
      .send('/v1/files/batch', { method: 'POST', body: `{"steps":[${'{},'.repeat(count)}{}]}` })
      .catch(({ body }) => body);
  expect(await refusal(5_000_000)).toMatchObject({ code: 'too_large' });
  expect(await refusal(LIMITS.bodyValues / 2 - 10)).toMatchObject({ code: 'invalid_request' });
});

cheap('a pile of accents costs little in a name, in a note whose links are mended, and in the index', async () => {
  const agent = await (await startBox()).agent();
  await agent.fails('branches/create', { name: `a${ACCENTS}` }, 'invalid_request');
  await agent.write({ '/a.md': `[b](b.md) a${ACCENTS}`, '/b.md': 'b' });
  await agent.call('files/move', { from: '/b.md', to: '/c.md', update_links: true });
  expect((await agent.bytes('/a.md')).toString('utf8', 0, 9)).toBe('[b](c.md)');
  expect(indexable(`a${ACCENTS} Müller`)).toContain('mueller');
});

cheap("a .gitignore's line of many ** is passed over, and its other lines hold", async () => {
  const box = await startBox({
    files: { '/r/.git/HEAD': 'h', '/r/.gitignore': `${'**/a/'.repeat(12)}b\n**/a/**/*.log\n` },
  });
  const folder = `/r/${'a/'.repeat(60)}`;
  const agent = await (await box.agent()).write({ [`${folder}c`]: 'c', [`/r/a/a/d.log`]: 'd' });
  expect((await box.merge(agent)).left_out).toEqual(['/r/a/a/d.log']);
  expect(await box.owner.read(`${folder}c`)).toBe('c');
});

cheap('a glob that would backtrack for ever is refused, and a usual one with !(…) is not', () => {
  for (const glob of [`!(x)a${'{a,a}'.repeat(40)}b`, `!(x)a${'?(a)a'.repeat(40)}b`, `!(${'a+'.repeat(12)}b)`])
    expect(() => matcherOf(glob)('a'.repeat(90))).toThrow('beside "!(…)"');
  expect(() => matcherOf('{1..999}'.repeat(120))).toThrow('ranges are too many');
  expect(['src/a.ts', 'dist/a.ts'].map(matcherOf('!(node_modules|dist|build)/*.{js,ts,tsx}'))).toEqual([true, false]);
});

cheap('a snippet is found in a row of emoji, or of one letter', () => {
  for (const [text, words] of [
    ['😀'.repeat(300), [...Array(20).fill('😀'), 'x']],
    ['a'.repeat(300), [`${'a'.repeat(80)}b`, 'x']],
  ])
    expect(snippetOf(`${text}\n${words.join(' ')}`.replace(/x$/, 'y'), 1, [words]).lines.first).toBe(1);
});

cheap('the lines of a text of nothing but line ends are found in little memory', () => {
  const text = '\n'.repeat(LIMITS.textBytes / 2);
  expect(lineFinder(text)(text.length - 1)).toBe(text.length);
  expect(withLineEndsOf(`a\r\n${text}`, 'a\nb\n')).toBe('a\r\nb\n');
});

cheap('front matter of thousands of properties is joined, and a rule above millions of lines is none', async () => {
  expect(prependToNote(`---\n${keys(2000, 'a')}---\n`, `---\n${keys(2000, 'b')}---\n`)).toBe(
    `---\n${keys(2000, 'a')}${keys(2000, 'b')}---\n`,
  );
  expect(prependToNote(`---\n${'a\n'.repeat(8_000_000)}`, 'Top\n').slice(0, 8)).toBe('Top\n---\n');
  expect((await parseNote(`---\nkind: fact\n${keys(100_000, 'a')}---\n`)).kind).toBe('note');
});

cheap("a mount's list of millions of empty steps is refused before it is parsed", async () => {
  const agent = await (await startBox()).agent();
  const { mount_id: mount } = await agent.call('mounts/open');
  await expect(agent.put('/', `{"steps":[${'{},'.repeat(5_000_000)}{}]}\n`, { mount })).rejects.toMatchObject({
    body: { code: 'too_large' },
  });
});

cheap('code with a long row of line separators is outlined', async () => {
  const { text } = await outline('.ts', `class A {\n${'\u2028'.repeat(100_000)}\n  b() {}\n}\n`);
  expect(text).toBe('class A (L1-L4)\n  b() {} (L3-L3)');
});

cheap('YAML with an error at every other character of a long line is told by its first', () => {
  expect(syntaxOf({ name: '/a.yaml', text: `a: 1\nb: "${'\\é'.repeat(60_000)}"\n` })).toMatchObject({ line: 2 });
});

cheap('a key that comes again is found among tens of thousands', async () => {
  const text = `${keys(25_000, 'a')}a7: 2\n`;
  expect(syntaxOf({ name: '/a.yaml', text })).toEqual({ error: 'It is not valid YAML (DUPLICATE_KEY).', line: 25_001 });
  await expect(parsePolicy(text)).rejects.toThrow('line 25001: Map keys must be unique');
  expect(() => prependToNote('---\na: 1\na: 2\n---\n', '---\nb: 1\n---\n')).toThrow('not valid YAML');
});

test('YAML that is nested thousands deep is refused as such', async () => {
  const yaml = `rules:\n ${' -'.repeat(20_000)} a\nb: 1\n`;
  await expect(parsePolicy(yaml)).rejects.toThrow('nested too deep');
  expect(() => prependToNote(`---\n${yaml}---\n`, '---\nc: 1\n---\n')).toThrow(Clash);
});

test('front matter stays on top, though a value holds a line separator', () => {
  expect(prependToNote('---\ntitle: a\u2028b\n---\nOld\n', 'New\n')).toBe('---\ntitle: a\u2028b\n---\nNew\nOld\n');
});

cheap("XML of a million elements, or of nested namespaces, is refused, and an upload's longest list is not", () => {
  const parse = (text) => parseXml(Buffer.from(text))?.localName;
  for (const node of ['<b/>', '<!---->', '<?b?>', '<![CDATA[b]]>'])
    expect(parse(`<a>${node.repeat(300_000)}</a>`)).toBeUndefined();
  expect(parse('<a xmlns:b="c">'.repeat(30_000) + '</a>'.repeat(30_000))).toBeUndefined();
  const part = '<Part xmlns="a"><PartNumber>1</PartNumber><ETag>a</ETag><ChecksumCRC32>a</ChecksumCRC32></Part>';
  expect(parse(`<a>${part.repeat(10_000)}</a>`)).toBe('a');
});
