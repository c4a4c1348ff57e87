import { isMap, isScalar, isSeq, parseDocument, type Pair, type ParsedNode } from 'yaml';
import { LIMITS } from '../base/limits.ts';
import { FRONT_MATTER } from '../base/text.ts';
import { firstError, LINEAR } from './yaml.ts';

type Property = Pair<ParsedNode, ParsedNode | null>;
type Insertion = [at: number, text: string];

/** Why two front matters cannot be joined. */
export class Clash extends Error {}

function propertiesOf(yaml: string): Property[] | undefined {
  if (yaml.length > LIMITS.frontMatterCharacters)
    throw new Clash(`front matter is joined only up to ${LIMITS.frontMatterCharacters} characters`);
  const document = parseDocument(yaml.replace(/\r(?!\n)/g, '\n'), LINEAR);
  if (firstError(document)) return undefined;
  const { contents } = document;
  return contents === null ? [] : isMap(contents) && !contents.flow ? contents.items : undefined;
}

const isEmpty = (node: ParsedNode | null): boolean => !node || (isScalar(node) && node.value === null);
const itemsOf = (node: ParsedNode | null): ParsedNode[] =>
  isSeq(node) ? node.items : isEmpty(node) || !node ? [] : [node];

/** What gives the note's `own` property, if it has that, what `added` has. */
function insertionsFor(
  yaml: string,
  own: Property | undefined,
  from: string,
  added: Property,
  end: string,
): Insertion[] {
  const source = (node: ParsedNode): string => from.slice(node.range[0], node.range[1]).trimEnd();
  if (!own) return [[yaml.length, from.slice(added.key.range[0], (added.value ?? added.key).range[1]).trimEnd() + end]];

  const has = itemsOf(own.value);
  const known = new Set(has.map(String));
  const lacking = itemsOf(added.value)
    .filter((item) => !known.has(String(item)))
    .map(source);
  const [last, { value }] = [has.at(-1), own];
  if (lacking.length === 0) return [];
  if (isSeq(value) && value.flow)
    return [[last?.range[1] ?? value.range[0] + 1, (last ? ', ' : '') + lacking.join(', ')]];
  if (isSeq(value) && last) {
    const indent =
      /(?<![ \t])[ \t]*$/.exec(yaml.slice(yaml.lastIndexOf(end, value.range[0]) + 1, value.range[0]))?.[0] ?? '';
    const after = last.range[1] - 1 + yaml.slice(last.range[1] - 1).search(/[\r\n]/);
    return [[after, lacking.map((item) => `${end}${indent}- ${item}`).join('')]];
  }
  const isList = isSeq(added.value) || /^(tags|aliases)$/.test(String(own.key));
  if (!last && value?.range[0] === value?.range[1])
    return [[own.key.range[1] + 1, isList ? ` [${lacking.join(', ')}]` : ` ${lacking.join()}`]];
  if (!isList || !isScalar(last) || /[[\]{}\n]/.test(String(last)))
    throw new Clash(`its front matter has another "${String(own.key)}"`);
  return [
    [last.range[0], '['],
    [last.range[1], `, ${lacking.join(', ')}]`],
  ];
}

/** Only ever inserts, so that what the note had stays as it was typed. */
function withProperties(yaml: string, from: string, added: Property[], end: string): string {
  const properties = propertiesOf(yaml);
  if (!properties) throw new Clash('its front matter is not valid YAML');
  const byKey = new Map(properties.map((own) => [String(own.key), own]));
  const insertions = added.flatMap((each) => insertionsFor(yaml, byKey.get(String(each.key)), from, each, end));
  let [joined, done] = ['', 0];
  for (const [at, text] of insertions.sort(([a], [b]) => a - b))
    [joined, done] = [joined + yaml.slice(done, at) + text, at];
  return joined + yaml.slice(done);
}

/** Puts text at the top of a note, beneath its front matter. Front matter in that text joins the note's own. */
export function prependToNote(note: string, more: string): string {
  try {
    return prepended(note, more);
  } catch (error) {
    // The parser recurses.
    throw error instanceof RangeError ? new Clash('its front matter is nested too deep') : error;
  }
}

function prepended(note: string, more: string): string {
  const [whole, opening = '', yaml = '', closing = ''] = FRONT_MATTER.exec(note) ?? [];
  if (whole === undefined) return more + note;
  const end = /[\r\n]+/.exec(opening)?.[0] ?? '\n';
  const [given = '', , from = ''] = FRONT_MATTER.exec(more) ?? [];
  const added = given ? propertiesOf(from) : undefined;
  const rest = more.slice(added ? given.length : 0);
  const joined = added?.length ? withProperties(yaml, from, added, end) : yaml;
  if (added && !propertiesOf(joined)) throw new Clash('its front matter would no longer be valid YAML');
  const inserted = added && rest.trim() === '' ? '' : rest;
  return (
    opening + joined + closing + (inserted && !/[\r\n]$/.test(closing) ? end : '') + inserted + note.slice(whole.length)
  );
}
