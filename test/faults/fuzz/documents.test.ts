/** The sandbox's jobs that read text, or a document's parts. They run here, where a slip shows its cause. */
import { unzipSync } from 'fflate';
import { expect } from 'vitest';
import { NasError } from '../../../services/core/base/errors.ts';
import { Identities, readJson } from '../../../services/core/formats/json-values.ts';
import { joinLines } from '../../../services/core/formats/lines.ts';
import { linesOf } from '../../../services/core/formats/media/words.ts';
import { explained } from '../../../services/core/formats/readers/reader.ts';
import { displayed } from '../../../services/core/formats/readers/values.ts';
import { JOBS } from '../../../services/core/formats/sandbox/jobs.ts';
import { revised, sample } from '../../support/documents.ts';
import { fuzzEach, KiB } from './mangling.ts';
import { JSONC, MAIL, NOTE, PAGE, TABLE } from './samples.ts';

/** "It is damaged", and no more, is what `explained` makes of a TypeError. */
const refusal = /^(its?|the file) (?!is damaged$)/;

async function job(name, ...input) {
  return Promise.try(await JOBS[name](), ...input).catch((error) => Promise.reject(explained(error)));
}

async function readAndShown(name, bytes) {
  const { text, sections = [] } = await job('extract', name, bytes, false);
  const end = text.split('\n').length - 1;
  expect(sections.filter(({ first, last }) => !(first >= 1 && first <= last && last <= end))).toEqual([]);
  return job('previewDocument', name, bytes);
}

const PARTS = {
  'lease.docx': ['word/document.xml', 'word/numbering.xml', 'word/_rels/document.xml.rels'],
  'income-2025.xlsx': ['xl/worksheets/sheet1.xml', 'xl/styles.xml'],
  'trip.pptx': ['ppt/slides/slide1.xml'],
  'income-2025.ods': ['content.xml'],
  'lease.odt': ['content.xml'],
  'trip.odp': ['content.xml'],
  'lease.epub': ['OEBPS/content.opf'],
};
const packed = Object.entries(PARTS).flatMap(([name, parts]) =>
  parts.map((part) => [
    `${part} of ${name}`,
    {
      samples: [Buffer.from(unzipSync(sample(name))[part]).toString()],
      refusal,
      runs: 8,
      parse: (text) => readAndShown(name, revised(name, { [part]: () => text })),
    },
  ]),
);
const plain = (name, text) => ({
  samples: [text],
  refusal,
  runs: 40,
  parse: (given) => readAndShown(name, Buffer.from(given)),
});
const outlined = (extension, text) => ({
  samples: [text],
  refusal,
  runs: 40,
  size: 32 * KiB,
  parse: (given) => job('outline', extension, given),
});
const sidesOf = (...texts) => texts.map((text) => Buffer.from(text));
const SCHEMA = '{"type":"object","required":["a"],"properties":{"a":{"items":{"$ref":"#"}},"f":{"format":"date"}}}';
const row = (level, word = '') => `${level}\t1\t1\t1\t1\t1\t10\t20\t50\t12\t91.5\t${word}\n`;

fuzzEach({
  ...Object.fromEntries(packed),
  RTF: plain('a.rtf', sample('lease.rtf').toString()),
  mail: plain('a.eml', MAIL),
  HTML: plain('a.html', PAGE),
  "a cell's number format": {
    samples: ['#,##0.00 "€";[Red]-#,##0.00\\ _)', '[$-409]d.m.yyyy [h]:mm:ss.00', '# ?/?'],
    size: 8 * KiB,
    parse: (code) => displayed(-45_000.125, code),
  },
  "Markdown's preview": {
    samples: [NOTE],
    refusal,
    runs: 40,
    parse: (text) => job('previewMarkdown', '/a/b.md', text),
  },
  "a table's preview": { samples: [TABLE], runs: 100, parse: (text) => job('previewTable', text, true) },
  "Markdown's outline": outlined('.md', NOTE),
  "JSON's outline": outlined('.json', JSONC),
  "a table's outline": outlined('.csv', TABLE),
  "code's outline": outlined('.ts', 'export class A {\n  b(c: string) {\n    return `${c}`;\n  }\n}\nconst d = [1];\n'),
  "other text's outline": outlined('.txt', NOTE),
  'links lie where they are said to': {
    samples: [NOTE],
    runs: 100,
    async parse(text) {
      const links = await job('links', text);
      expect(links.filter(({ start, end }, at) => start < (links[at - 1]?.end ?? 0) || end > text.length)).toEqual([]);
      return links;
    },
  },
  "a replacement's pattern and template": {
    samples: ['(?<word>\\w+) (\\w*)\n$<word>-$2$$$&'],
    refusal: NasError,
    size: 2 * KiB,
    runs: 40,
    parse: (text) => job('replace', NOTE, text.split('\n')[0], text.split('\n')[1] ?? ''),
  },
  secrets: {
    samples: [`token = ghp_${'a1'.repeat(18)}\nurl = https://ana:hunter2@example.com/\n`],
    size: 16 * KiB,
    runs: 20,
    parse: (text) => job('secrets', text, '', '.env'),
  },
  'the syntax of data': {
    samples: [JSONC, NOTE.split('---\n')[1], '[a]\nb = [1, "c"]\n'],
    refusal,
    size: 32 * KiB,
    runs: 40,
    parse: (text) => Promise.all(['/a.jsonc', '/a.yaml', '/a.toml'].map((name) => job('syntax', { name, text }))),
  },
  'a JSON Schema': {
    samples: [SCHEMA],
    refusal,
    size: 8 * KiB,
    runs: 20,
    parse: (text) => job('validate', { name: '/a.jsonc', text: JSONC }, { name: '/s.json', text }),
  },
  'what the merger of JSON gives is JSON': {
    samples: [JSONC.replace('true', 'false')],
    async parse(text) {
      const other = JSONC.replace('"e"', '"g"');
      const merged = await job('mergeJson', ...sidesOf(JSONC, text, other));
      const joined = await job('joinJson', { rest: 'branch' }, ...sidesOf(JSONC, other, text));
      for (const bytes of [merged, joined?.bytes])
        if (bytes) expect(readJson(bytes.toString().replace(/^\ufeff/, ''), new Identities())).toBeDefined();
      return merged;
    },
  },
  "git's marks of a clash, where a file's own lines may look like them": {
    samples: [`${'<'.repeat(7)} main\na\n${'='.repeat(15)}\nb\r\nc`, 'a\nends in a bare CR\r'],
    runs: 10,
    async parse(text) {
      const { files } = (await job('recode', null, ...sidesOf('base\n', text, 'branch\n'))) ?? {};
      const joined = files && (await joinLines(files, { rest: 'main' }));
      if (joined?.hunks.length) expect(joined.bytes.equals(files[1])).toBe(true);
      return joined;
    },
  },
  'what a text keeps of another is a share': {
    samples: [NOTE, JSONC],
    runs: 40,
    async parse(text) {
      const [before, after] = sidesOf(text, NOTE);
      for (const name of ['/a.md', '/a.yaml', '/a.xml']) {
        const { kept, size } = await job('compare', { name, before, after });
        expect([kept >= 0, kept <= 1.000001, size >= 0]).toEqual([true, true, true]);
      }
      return job('runsGained', [{ name: '/a.md', before: after, after: before }], await job('runsIn', '/a.md', before));
    },
  },
  "Tesseract's table": {
    samples: [row(4) + row(5, 'Total') + row(5, '12,40') + row(4) + row(5, 'paid')],
    parse: linesOf,
  },
});
