import { isMap, isScalar, isSeq, parseDocument, type Pair, type ParsedNode } from 'yaml';
import { FRONT_MATTER } from '../base/text.ts';

type Property = Pair<ParsedNode, ParsedNode | null>;

/** Why two front matters cannot be joined. */
export class Clash extends Error {}

function propertiesOf(yaml: string): Property[] | undefined {
  const { contents, errors } = parseDocument(yaml.replace(/\r(?!\n)/g, '\n'));
  if (errors.length) return undefined;
  return contents === null ? [] : isMap(contents) && !contents.flow ? contents.items : undefined;
}

const isEmpty = (node: ParsedNode | null): boolean => !node || (isScalar(node) && node.value === null);
const itemsOf = (node: ParsedNode | null): ParsedNode[] =>
  isSeq(node) ? node.items : isEmpty(node) || !node ? [] : [node];

/** Only ever inserts, so that what the note had stays as it was typed. */
function withProperty(yaml: string, from: string, added: Property, end: string): string {
  const source = (node: ParsedNode): string => from.slice(node.range[0], node.range[1]).trimEnd();
  const insert = (at: number, text: string, into = yaml): string => into.slice(0, at) + text + into.slice(at);
  const properties = propertiesOf(yaml);
  if (!properties) throw new Clash('its front matter is not valid YAML');
  const own = properties.find(({ key }) => String(key) === String(added.key));
  if (!own) return yaml + from.slice(added.key.range[0], (added.value ?? added.key).range[1]).trimEnd() + end;

  const has = itemsOf(own.value);
  const lacking = itemsOf(added.value)
    .filter((item) => !has.some((other) => String(other) === String(item)))
    .map(source);
  const [last, { value }] = [has.at(-1), own];
  if (lacking.length === 0) return yaml;
  if (isSeq(value) && value.flow)
    return insert(last?.range[1] ?? value.range[0] + 1, (last ? ', ' : '') + lacking.join(', '));
  if (isSeq(value) && last) {
    const indent = /[ \t]*$/.exec(yaml.slice(0, value.range[0]))?.[0] ?? '';
    const after = last.range[1] - 1 + yaml.slice(last.range[1] - 1).search(/[\r\n]/);
    return insert(after, lacking.map((item) => `${end}${indent}- ${item}`).join(''));
  }
  const isList = isSeq(added.value) || /^(tags|aliases)$/.test(String(own.key));
  if (!last && value?.range[0] === value?.range[1])
    return insert(own.key.range[1] + 1, isList ? ` [${lacking.join(', ')}]` : ` ${lacking.join()}`);
  if (!isList || !isScalar(last) || /[[\]{}\n]/.test(String(last)))
    throw new Clash(`its front matter has another "${String(own.key)}"`);
  return insert(last.range[0], '[', insert(last.range[1], `, ${lacking.join(', ')}]`));
}

/** Puts text at the top of a note, beneath its front matter. Front matter in that text joins the note's own. */
export function prependToNote(note: string, more: string): string {
  const [whole, opening = '', yaml = '', closing = ''] = FRONT_MATTER.exec(note) ?? [];
  if (whole === undefined) return more + note;
  const end = /[\r\n]+/.exec(opening)?.[0] ?? '\n';
  const [given = '', , from = ''] = FRONT_MATTER.exec(more) ?? [];
  const added = given ? propertiesOf(from) : undefined;
  const rest = more.slice(added ? given.length : 0);
  const joined = (added ?? []).reduce((text, property) => withProperty(text, from, property, end), yaml);
  if (added && !propertiesOf(joined)) throw new Clash('its front matter would no longer be valid YAML');
  const inserted = added && rest.trim() === '' ? '' : rest;
  return (
    opening + joined + closing + (inserted && !/[\r\n]$/.test(closing) ? end : '') + inserted + note.slice(whole.length)
  );
}
