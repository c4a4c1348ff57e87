/** The parsers of text that run on nasd's own threads, where no sandbox would end them. */
import ignore from 'ignore';
import { expect } from 'vitest';
import { NasError } from '../../../services/core/base/errors.ts';
import { matcherOf } from '../../../services/core/base/glob.ts';
import { LIMITS } from '../../../services/core/base/limits.ts';
import { markedName, parsePath, unitOf } from '../../../services/core/base/paths.ts';
import { compilePattern } from '../../../services/core/base/patterns.ts';
import { servedName, storedName } from '../../../services/core/base/share-names.ts';
import * as text from '../../../services/core/base/text.ts';
import { gitAccepts } from '../../../services/core/features/git/shown.ts';
import { parseNote } from '../../../services/core/features/memory/notes.ts';
import { phrasesOf } from '../../../services/core/features/provenance/phrases.ts';
import { Marker } from '../../../services/core/features/search/marks.ts';
import { Needle } from '../../../services/core/features/search/needles.ts';
import { snippetOf } from '../../../services/core/features/search/snippets.ts';
import { indexable, indexableName, pathTermsOf, termsOf } from '../../../services/core/features/search/words.ts';
import { Clash, prependToNote } from '../../../services/core/formats/front-matter.ts';
import { kindOf } from '../../../services/core/formats/kinds.ts';
import { isNoise } from '../../../services/core/formats/loss/noise.ts';
import { withReadableNames } from '../../../services/core/formats/patch-headers.ts';
import { patternsIn } from '../../../services/core/review/ignored.ts';
import { parsePolicy } from '../../../services/core/review/policy/document.ts';
import { nearest } from '../../../services/core/view/bulk/nearest.ts';
import { inMemory, textSlice } from '../../../services/core/view/pages.ts';
import { formatPointer, parsePointer } from '../../../services/core/view/pointers.ts';
import { fuzzEach, KiB } from './mangling.ts';
import { MAIL, NOTE, PAGE, TABLE } from './samples.ts';

/** Each stands for its bytes, a letter to a byte. */
const ENCODED = [
  Buffer.from(NOTE).toString('latin1'),
  Buffer.from(`\ufeff${TABLE}`, 'utf16le').toString('latin1'),
  'Art\xedculo: jarabe para ni\xf1os, 12,40 \x80\r\nse\xf1al\n',
  '\x93\xfa\x96\x7b\x8c\xea\x82\xcc\x83\x65\x83\x4c\x83\x58\x83\x67\x82\xc5\x82\xb7\x81\x42\n'.repeat(4),
];
const bytesOf = (letters) => Buffer.from(letters, 'latin1');
const QUERIES = ["what's Müller's e-mail?", 'docs/2025 IRSTax 日本語 😀😀 baaa'];

fuzzEach({
  'a path stays inside, and parses to itself': {
    samples: ['/docs/café/plan.md', 'a//b/./c', '/r/.git/x.app/.gitmodules'],
    refusal: NasError,
    parse(given) {
      const path = parsePath(given);
      expect(path).not.toMatch(/^[^/]|\/\.\.?(\/|$)|\/\/|\0|^\/\.nas(\/|$)/);
      expect(parsePath(path)).toBe(path);
      return [unitOf({ key: path, type: 'file' }), gitAccepts(path, 'file')];
    },
  },
  "a name in a share, and a conflict's": {
    samples: ['what\uf025 a name\uf029', 'plan (branch 2).md'],
    size: LIMITS.nameBytes,
    parse(given) {
      const name = given.slice(0, LIMITS.nameBytes);
      expect(Buffer.byteLength(markedName(name, 'branch'))).toBeLessThanOrEqual(LIMITS.nameBytes);
      return storedName(servedName(name));
    },
  },
  'a pointer survives being written again': {
    samples: ['nas://box/docs/a%20b.md@9f2c1de#L1-L40', 'nas://box/a@b/c@00', 'nas://b/c@0#L1&charset=latin1'],
    refusal: NasError,
    size: 16_000,
    parse(given) {
      const { path, commit, lines } = parsePointer(given);
      expect(parsePointer(formatPointer('box', { path, commit, lines }))).toEqual({ path, commit, lines });
      return path;
    },
  },
  'a glob': {
    samples: ['**/*.{jpg,heic}', '!(old)a{a,a}?(a)b', 'a{01..20}/[a-c]?(x|y) (1).pdf', '!**/+(a|b)*'],
    refusal: NasError,
    size: LIMITS.queryCharacters,
    parse: (glob) =>
      ['a'.repeat(255), 'a/'.repeat(1900), 'b.jpg'].map(matcherOf(glob.slice(0, LIMITS.queryCharacters))),
  },
  'a regular expression': {
    samples: ['(?i)^(?<a>\\d{1,4}[-/])+\\p{L}*?$'],
    refusal: NasError,
    parse: (source) => compilePattern(source, 'old_text').test(NOTE),
  },
  'a search by pattern, which its sieve never hides': {
    samples: ['(?i)caf[eé]\\W+|\\d{2,}', 'two\\nsources', '(a|b)+.*\\]$'],
    refusal: NasError,
    size: LIMITS.queryCharacters,
    runs: 60,
    parse(given) {
      const needle = new Needle({ match: 'regex', text: given.slice(0, LIMITS.queryCharacters) });
      const found = [...needle.linesIn({ text: NOTE, line: 1 })].flatMap((snippet) => snippet?.() ?? []);
      expect(needle.mayBeIn(NOTE) || found.length === 0).toBe(true);
      return found;
    },
  },
  'a query in words, with its snippet and marks': {
    samples: QUERIES,
    size: LIMITS.queryCharacters,
    runs: 10,
    parse(given) {
      const query = given.slice(0, LIMITS.queryCharacters);
      const terms = [...termsOf(query), ...(pathTermsOf(query) ?? [])].map(({ words }) => words);
      const snippet = snippetOf(query.slice(0, -1).replace(/\W+/, '$&$&'), 1, terms);
      return [termsOf(query, true), new Marker(query).inText(snippet.text), new Marker(query).inName(query)];
    },
  },
  'text that is indexed': {
    samples: [NOTE, ...QUERIES],
    size: 256 * KiB,
    parse: (words) => [indexable(words), indexableName(words.slice(0, 255)), snippetOf(words, 1, [['cafe', 'see']])],
  },
  'an encoding gives back the bytes that it read': {
    samples: ENCODED,
    runs: 100,
    parse(letters) {
      const decoded = text.decodeText(bytesOf(letters));
      if (decoded && !decoded.charset.inexact)
        expect(text.encodeText(decoded.text, decoded.charset).equals(bytesOf(letters))).toBe(true);
      return text.encodeLike('a\né\n', bytesOf(letters));
    },
  },
  "an encoding's label": { samples: ['Windows-1252', 'utf8-sig'], refusal: NasError, parse: text.parseCharset },
  'pages of text join to the whole': {
    samples: ENCODED,
    size: 8 * KiB,
    runs: 30,
    async parse(letters) {
      const bytes = bytesOf(letters);
      const charset = text.guessCharset(bytes);
      const budget = { tokens: 100 + bytes.length / 8, jsonTokens: Infinity, jsonCharacters: Infinity };
      let [joined, position] = ['', undefined];
      do {
        const { content, next } = await textSlice(inMemory('/a', bytes, charset), { budget, position });
        [joined, position] = [joined + content, next];
      } while (position);
      expect(joined).toBe(text.decodeLoosely(bytes, charset).slice(Number(charset.bom)));
      return joined;
    },
  },
  "a file's kind": {
    samples: [
      MAIL,
      PAGE,
      '%PDF-1.7\n\0',
      'PK\x03\x04\x14\0\0\0\0\0',
      '\0\0\0\x18ftypheic\0\0\0\0mif1',
      'ID3\x04\0\0\0\0\0\x01',
    ],
    size: 8 * KiB,
    runs: 100,
    parse: (letters) =>
      Promise.all([isNoise(bytesOf(letters)), ...['a.xls', 'a.eml'].map((name) => kindOf(name, bytesOf(letters)))]),
  },
  "a note's front matter": { samples: [NOTE], size: 60 * KiB, runs: 100, parse: parseNote },
  'front matter that is joined loses no character of the note': {
    samples: [NOTE],
    refusal: Clash,
    size: 30 * KiB,
    runs: 100,
    parse(note) {
      const joined = prependToNote(note, '---\ntags: c\naliases: [three]\ndue: now\nnew: 1\n---\nTop\n');
      let at = 0;
      expect(note.split('').every((unit) => (at = joined.indexOf(unit, at) + 1) > 0)).toBe(true);
      return prependToNote(NOTE, note);
    },
  },
  'a policy': {
    samples: [
      'checks: [secrets]\nmax_files: "5"\nrules:\n  - path: /docs\n    roles: a, b\n    allow: [deletes]\n',
      '{"rules":[{"path":"/a","review":"always"}]}',
    ],
    refusal: NasError,
    size: 64 * KiB,
    runs: 100,
    parse: (content) => parsePolicy(content),
  },
  'a .gitignore': {
    samples: ['build/\n*.l[o-p]g\n!keep\\ .log\n**/a/**/b\n/a*a?\n'],
    parse: (lines) =>
      ignore({ allowRelativePaths: true })
        .add(patternsIn(Buffer.from(lines)))
        .test(`${'a/'.repeat(31)}${'a'.repeat(255)}`),
    size: 8 * KiB,
  },
  'the nearest text to one that is not found': {
    samples: [NOTE],
    runs: 10,
    parse: (wanted) => nearest(wanted, NOTE.replace('Plan', 'plan')) ?? '',
  },
  "a patch's header": {
    samples: ['--- "/caf\\303\\251\\\\1\\342\\200\\256"\n+++ /b\n@@ -1 +1 @@\n-a\n+b\n'],
    size: 30 * KiB,
    parse: withReadableNames,
  },
  "a merge's intent": {
    samples: ['Move “a” to /b', 'Restore /a from 9f2c1de', 'Undo the merge 9f2c1de: Delete 3 items'],
    size: 4000,
    parse: (intent) => phrasesOf(intent, 'operator') ?? [],
  },
});
