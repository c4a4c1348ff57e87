import type { Parser } from '@lezer/common';
import { parseTree, printParseErrorCode, type Node, type ParseError } from 'jsonc-parser';
import { countLines, lineFinder } from '../base/text.ts';
import { parseMarkdown } from './markdown.ts';
import { tableIn, type Table } from './tables.ts';

export interface Outline {
  text: string;
  /** Whether it describes the file in the box's words, rather than quoting its lines. */
  generated: boolean;
}

const javascript = (dialect: string) => async () => (await import('@lezer/javascript')).parser.configure({ dialect });

const GRAMMARS: [RegExp, () => Promise<Parser>][] = [
  [/^\.([cm]?js|jsx)$/, javascript('jsx')],
  [/^\.[cm]?ts$/, javascript('ts')],
  [/^\.tsx$/, javascript('ts jsx')],
  [/^\.pyi?$/, async () => (await import('@lezer/python')).parser],
  [/^\.go$/, async () => (await import('@lezer/go')).parser],
  [/^\.rs$/, async () => (await import('@lezer/rust')).parser],
  [/^\.java$/, async () => (await import('@lezer/java')).parser],
  [/^\.php$/, async () => (await import('@lezer/php')).parser],
  [/^\.([ch](pp|xx)?|cc|hh)$/, async () => (await import('@lezer/cpp')).parser],
];

const CONTAINER = /^(Class|Interface|Namespace|Trait|Impl|Mod)(Declaration|Definition|Item|Specifier)$/;
const DEFINITION =
  /^(Function|Method|Constructor|Enum|Struct|TypeAlias|Type)(Declaration|Decl|Definition|Item|Specifier)$/;
const VARIABLE = /^(VariableDeclaration|ConstDecl|ConstItem)$/;
const JSON_DEPTH = 3;
const JSON_KEYS = 200;

function clip(text: string): string {
  const words = text.slice(0, 1000).replace(/\s+/g, ' ').trim();
  return words.length > 120 ? `${words.slice(0, 119).toWellFormed()}…` : words;
}

function span(first: number, last: number): string {
  return `(L${first}-L${last})`;
}

function headings(text: string): string[] {
  const tokens = parseMarkdown(text);
  const end = countLines(text);
  const sections: { level: number; title: string; first: number; last: number }[] = [];
  const open: typeof sections = [];
  for (const [index, { type, tag, map, level: nesting }] of tokens.entries()) {
    if (type !== 'heading_open' || !map || nesting > 0) continue;
    const section = { level: Number(tag[1]), title: tokens[index + 1]?.content ?? '', first: map[0] + 1, last: end };
    for (let top; (top = open.at(-1)) && top.level >= section.level; open.pop()) top.last = section.first - 1;
    sections.push(section);
    open.push(section);
  }
  return sections.map(({ level, title, first, last }, index) => {
    const isTitle = index === 0 && level === 1 && last === end && sections.length > 1;
    return `${'#'.repeat(level)} ${clip(title)}${isTitle ? '' : ` ${span(first, last)}`}`;
  });
}

function jsonShape(text: string): string[] {
  const errors: ParseError[] = [];
  const root = parseTree(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  const lineAt = lineFinder(text);
  if (errors[0])
    throw new Error(`it is not JSON (${printParseErrorCode(errors[0].error)}, line ${lineAt(errors[0].offset)})`);
  const describe = (label: string, { type, offset, length, children = [] }: Node, depth: number): string[] => {
    const size = { object: ` of ${children.length} keys`, array: ` of ${children.length}` }[type as string] ?? '';
    const own = `${'  '.repeat(depth)}${label}${type}${size} ${span(lineAt(offset), lineAt(offset + length - 1))}`;
    if (depth === JSON_DEPTH) return [own];
    if (type === 'array') return [own, ...(children[0] ? describe('[0]: ', children[0], depth + 1) : [])];
    const members = children
      .slice(0, JSON_KEYS)
      .flatMap(({ children: [key, value] = [] }) =>
        value ? describe(`${clip(String(key?.value))}: `, value, depth + 1) : [],
      );
    const more = children.length - JSON_KEYS;
    return [own, ...members, ...(more > 0 ? [`${'  '.repeat(depth + 1)}and ${more} more keys`] : [])];
  };
  return root ? describe('', root, 0) : [];
}

function tableShape({ delimiter, header, rows }: Table): string[] {
  const extent = rows[0] ? ` ${span(rows[0].first, rows.at(-1)?.last ?? 0)}` : '';
  return [
    `${header.cells.length} columns, separated by ${JSON.stringify(delimiter)} ${span(header.first, header.last)}`,
    ...header.cells.map((name, index) => {
      const example = rows.find(({ cells }) => cells[index]?.trim())?.cells[index];
      return `  ${clip(name)}${example === undefined ? '' : `: such as ${clip(example)}`}`;
    }),
    `${rows.length} rows${extent}`,
  ];
}

function definitions(text: string, parser: Parser): string[] {
  const lineAt = lineFinder(text);
  const lines = text.split('\n');
  const found: string[] = [];
  let depth = 0;
  // JavaScript's grammar takes time by the square of a row of these.
  parser.parse(text.replace(/[\u2028\u2029]/g, ' ')).iterate({
    enter({ name, from, to, node }) {
      const isVariable = VARIABLE.test(name) && /^(Script|ExportDeclaration|SourceFile)$/.test(node.parent?.name ?? '');
      if (!CONTAINER.test(name) && !DEFINITION.test(name) && !isVariable) return true;
      const last = lineAt(from + text.slice(from, to).trimEnd().length - 1);
      const heading = clip(lines[lineAt(from) - 1] ?? '').replace(/\s*[{:]$/, '');
      found.push(`${'  '.repeat(depth)}${heading} ${span(lineAt(from), last)}`);
      return CONTAINER.test(name) && ++depth > 0;
    },
    leave: ({ name }) => void (depth -= Number(CONTAINER.test(name))),
  });
  return found;
}

/** For any other text: the first line of each paragraph or indented block. */
function blocks(text: string): string[] {
  const found: { title: string; first: number; last: number }[] = [];
  const lines = text.split('\n');
  const isIndented = (line = ''): boolean => /^\s+\S/.test(line);
  for (const [index, line] of lines.entries()) {
    const current = found.at(-1);
    if (line.trim() === '') continue;
    const starts = /^[^\s)}\]]/.test(line) && !/^(end|fi|done)\b/.test(line);
    if (current && !(starts && (current.last < index || isIndented(lines[index + 1])))) current.last = index + 1;
    else found.push({ title: line, first: index + 1, last: index + 1 });
  }
  return found.map(({ title, first, last }) => `${clip(title)} ${span(first, last)}`);
}

export async function outline(extension: string, saved: string): Promise<Outline> {
  const text = saved.replace(/\r\n?/g, '\n').replaceAll('\0', '');
  if (/^\.(jsonc?|geojson|ipynb)$/.test(extension)) return { text: jsonShape(text).join('\n'), generated: true };
  const isNamedTable = /^\.([ctp]sv|tab)$/.test(extension);
  const table = isNamedTable || /^(\.(txt|dat))?$/.test(extension) ? tableIn(text) : undefined;
  if (table && (isNamedTable || table.isEvident)) return { text: tableShape(table).join('\n'), generated: true };
  const grammar = GRAMMARS.find(([extensions]) => extensions.test(extension))?.[1];
  let lines = grammar ? definitions(text, await grammar()) : [];
  if (/^\.(md|markdown|mdx|docx)$/.test(extension)) lines = headings(text);
  return { text: (lines.length ? lines : blocks(text)).join('\n'), generated: false };
}
