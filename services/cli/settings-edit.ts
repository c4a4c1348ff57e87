/** Puts one server into the text of a client's settings, and leaves the rest of the text as it is. */
import { isDeepStrictEqual } from 'node:util';
import * as jsonc from 'jsonc-parser';
import * as toml from 'smol-toml';
import { CONNECTION_KEYS, tomlHeader, tomlPairs, type ClientKind, type Entry } from '../gateways/discovery/clients.ts';

type Table = Record<string, unknown>;

interface Change {
  section: string;
  server: string;
  entry: Entry;
  eol: string;
}

function table(value: unknown, what: string): Table {
  if (value === undefined) return {};
  if (typeof value === 'object' && value !== null && !Array.isArray(value)) return value as Table;
  throw new Error(`${what} is not an object`);
}

function parseJson(text: string): unknown {
  const errors: jsonc.ParseError[] = [];
  const value: unknown = jsonc.parse(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  const [first] = errors;
  if (!first) return value;
  const line = text.slice(0, first.offset).split('\n').length;
  throw new Error(`it is not valid JSON: ${jsonc.printParseErrorCode(first.error)} on line ${line}`);
}

function editJson(text: string, { section, server, entry, eol }: Change, earlier: Table): string {
  if (parseJson(text) === undefined) text = `${text}${/[^\n]$/.test(text) ? eol : ''}{}${eol}`;
  const indent = /^[ \t]+(?=")/m.exec(text)?.[0] ?? '  ';
  const insertSpaces = !indent.startsWith('\t');
  const formattingOptions = { eol, insertSpaces, tabSize: insertSpaces ? indent.length : 4 };
  const stale = CONNECTION_KEYS.filter((key) => key in earlier && !(key in entry));
  for (const key of [...Object.keys(entry), ...stale]) {
    // A key added at the end would come between the last one and the comment on its line.
    const getInsertionIndex = (keys: string[]): number => keys.findLastIndex((each) => each in entry) + 1;
    const edits = jsonc.modify(text, [section, server, key], entry[key], { formattingOptions, getInsertionIndex });
    text = jsonc.applyEdits(text, edits);
  }
  return text;
}

function parseToml(text: string): unknown {
  try {
    return toml.parse(text, { integersAsBigInt: 'asNeeded' });
  } catch (cause) {
    if (!(cause instanceof toml.TomlError)) throw cause;
    // The rest of the message quotes the file, which may hold secrets.
    const problem = cause.message.split('\n')[0]?.replace('Invalid TOML document: ', '');
    throw new Error(`it is not valid TOML: ${problem} on line ${cause.line}`, { cause });
  }
}

function firstKeys(value: unknown): string[] {
  const [first] = typeof value === 'object' && value && !Array.isArray(value) ? Object.entries(value) : [];
  return first ? [first[0], ...firstKeys(first[1])] : [];
}

/** Headers, pairs and comments, each with the keys that it sets. A statement ends at the first line where it parses. */
function* statements(text: string): Generator<{ source: string; keys: string[]; isHeader: boolean }> {
  let source = '';
  let within: string[] = [];
  for (const line of text.split(/(?<=\n)/)) {
    source += line;
    let keys: string[];
    try {
      keys = firstKeys(parseToml(source));
    } catch {
      continue;
    }
    const isHeader = source.trimStart().startsWith('[');
    if (isHeader) within = keys;
    yield { source, keys: isHeader || !keys.length ? keys : [...within, ...keys], isHeader };
    source = '';
  }
}

function editToml(text: string, { section, server, entry, eol }: Change): string {
  const pairs = tomlPairs(entry).join(eol) + eol;
  let edited = '';
  let placed = false;
  for (const { source, keys, isHeader } of statements(/[^\n]$/.test(text) ? text + eol : text)) {
    const ours = keys[0] === section && keys[1] === server;
    if (!ours || !CONNECTION_KEYS.includes(keys[2] ?? '')) edited += source;
    if (!ours || !isHeader || keys.length > 2) continue;
    edited += pairs;
    placed = true;
  }
  return placed ? edited : `${edited}${edited && eol}${tomlHeader(section, server)}${eol}${pairs}`;
}

const FORMATS = { json: { parse: parseJson, edit: editJson }, toml: { parse: parseToml, edit: editToml } };

/** An earlier entry of this name keeps whatever does not say how to connect, such as a time limit. */
export function withServer(original: string, { format, section }: ClientKind, server: string, entry: Entry): string {
  const { parse, edit } = FORMATS[format];
  const bom = original.startsWith('\ufeff') ? '\ufeff' : '';
  const text = original.slice(bom.length);
  const settings = table(parse(text), 'its top level');
  const servers = table(settings[section], section);
  const earlier = table(Object.hasOwn(servers, server) ? servers[server] : undefined, `${section}.${server}`);
  const edited = edit(text, { section, server, entry, eol: text.includes('\r\n') ? '\r\n' : '\n' }, earlier);

  const kept = Object.fromEntries(Object.entries(earlier).filter(([key]) => !CONNECTION_KEYS.includes(key)));
  const wanted = { ...settings, [section]: { ...servers, [server]: { ...kept, ...entry } } };
  const readsAsWanted = (): boolean => {
    try {
      return isDeepStrictEqual(structuredClone(parse(edited)), structuredClone(wanted));
    } catch {
      return false;
    }
  };
  if (readsAsWanted()) return bom + edited;
  throw new Error(`${section} is given twice or inline, so it cannot be edited safely`);
}
