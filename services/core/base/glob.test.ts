import { expect, test } from 'vitest';
import { matcherOf } from './glob.ts';

test.each([
  ['*.jpg', ['a.jpg', 'B.JPG', 'line\nend.jpg'], ['x/a.jpg', '.a.jpg', 'a.jpeg']],
  ['**/*.{jpg,heic}', ['a.jpg', 'x/y/IMG.HEIC'], ['x/.thumbs/a.jpg', 'a.png']],
  ['**/*{.jpg,.png}', ['x/a.png'], ['.thumbs/a.png']],
  ['.obsidian/**', ['.obsidian/app.json'], ['obsidian/app.json']],
  ['**/* (1).*', ['x/scan (1).pdf'], ['x/scan 1.pdf']],
  ['[2024] tax/*', ['[2024] tax/a'], ['tax/a']],
  ['{2019..2021}/{01..03}/*', ['2020/02/a'], ['2/2/a', '2022/02/a']],
  ['[!a]*', ['b'], ['a']],
  ['!**/*.md', ['x/a.txt'], ['x/a.md']],
  ['**/!(*.md)', ['x/a.txt'], ['x/a.md']],
  ['./@(a|b)/?.md', ['a/x.md'], ['c/x.md']],
  ['men\u00fa/*', ['MENU\u0301/a'], ['menu/a']],
  [`${'*a'.repeat(30)}*b`, [`${'a'.repeat(200)}b`], ['a'.repeat(255)]],
])('the glob %s matches what a person means by it', (glob, matched, unmatched) => {
  expect([...matched, ...unmatched].filter(matcherOf(glob))).toEqual(matched);
});

test.each(['/photos/*', '!(x)*a*a*a*a*b', '{1..99999}', ' '])('the glob "%s" is refused', (glob) => {
  expect(() => matcherOf(glob)).toThrow(/^glob: /);
});
