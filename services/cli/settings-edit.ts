/** Puts one server into the text of a client's settings, and leaves the rest of the text as it is. */
import { isDeepStrictEqual } from 'node:util';
import { TomlDocument } from '@decimalturn/toml-patch';
import * as jsonc from 'jsonc-parser';
import * as toml from 'smol-toml';
import { CONNECTION_KEYS, tomlHeader, tomlPairs, type ClientKind, type Entry } from '../gateways/discovery/clients.ts';

type Block = TomlDocument['cst'][number];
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

/** Headers and pairs, each with the keys that it sets. */
function* statements(text: string): Generator<{ keys: string[]; loc: Block['loc']; isHeader: boolean }> {
  for (const block of new TomlDocument(text).cst) {
    const within = 'items' in block ? block.key.item.value : [];
    if ('items' in block) yield { keys: within, loc: block.key.loc, isHeader: true };
    for (const row of 'items' in block ? block.items : [block])
      if ('key' in row) yield { keys: [...within, ...row.key.value], loc: row.loc, isHeader: false };
  }
}

/**
 * The library says where each statement is, and whole lines are taken out and put in. Its own `patch` would drop the
 * comment above the next table along with a table that it removes.
 */
function editToml(text: string, { section, server, entry, eol }: Change): string {
  const lines = (/[^\n]$/.test(text) ? text + eol : text).split(/(?<=\n)/);
  const pairs = tomlPairs(entry).join(eol) + eol;
  let placed = false;
  for (const { keys, loc, isHeader } of statements(text)) {
    if (keys[0] !== section || keys[1] !== server) continue;
    if (CONNECTION_KEYS.includes(keys[2] ?? '')) lines.fill('', loc.start.line - 1, loc.end.line);
    if (!isHeader || keys.length > 2) continue;
    lines[loc.end.line - 1] += pairs;
    placed = true;
  }
  const edited = lines.join('');
  return placed ? edited : `${edited}${edited && eol}${tomlHeader(section, server)}${eol}${pairs}`;
}

const FORMATS = { json: { parse: parseJson, edit: editJson }, toml: { parse: parseToml, edit: editToml } };

/** The parsers recurse. */
function parsed(parse: (text: string) => unknown, text: string): unknown {
  try {
    return parse(text);
  } catch (cause) {
    throw cause instanceof RangeError ? new Error('it is not valid: it is nested too deep', { cause }) : cause;
  }
}

/** An earlier entry of this name keeps whatever does not say how to connect, such as a time limit. */
export function withServer(original: string, { format, section }: ClientKind, server: string, entry: Entry): string {
  const { parse, edit } = FORMATS[format];
  const bom = original.startsWith('\ufeff') ? '\ufeff' : '';
  const text = original.slice(bom.length);
  const settings = table(parsed(parse, text), 'its top level');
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
