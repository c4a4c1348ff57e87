/** XML, folded into text as it is read, so that memory follows a document's words and not its tags. */
import { StringDecoder } from 'node:string_decoder';
import { Parser } from 'htmlparser2';
import { decodeText } from '../../base/text.ts';
import { PastLimit } from './reader.ts';

const PIECE_BYTES = 2 ** 20;
const DEEPEST = 1000;
const MOST_SIBLINGS = 1_000_000;
export const RAW = '#';

export interface Element {
  /** Without its prefix. The characters between tags are elements named `RAW`. */
  name: string;
  attributes: Record<string, string>;
  children: Element[];
  /** What it was folded into. */
  text: string;
}

/** Gives an element's text as it closes, whereupon its children are let go. Undefined keeps them. */
export type Fold = (element: Element, parents: Element[]) => string | undefined;

const local = (name: string): string => name.slice(name.indexOf(':') + 1);

/** Gives what holds the top element. Nothing inside an element that `skipped` names is seen. */
export function parseXml(bytes: Buffer, fold?: Fold, skipped?: RegExp): Element {
  const root: Element = { name: '', attributes: {}, children: [], text: '' };
  const open = [root];
  let [depth, skipping] = [0, 0];
  const parser = new Parser(
    {
      onopentag(tag, attributes) {
        if (++depth > DEEPEST) throw new Error(`its tags are nested over ${DEEPEST} deep`);
        const name = local(tag);
        if (skipping || skipped?.test(name)) skipping++;
        else open.push({ name, attributes, children: [], text: '' });
      },
      ontext(text) {
        const children = skipping ? [] : (open.at(-1) ?? root).children;
        const last = children.at(-1);
        if (last?.name === RAW) last.text += text;
        else children.push({ name: RAW, attributes: root.attributes, children: [], text });
      },
      onclosetag() {
        depth--;
        if (skipping) return void skipping--;
        const element = open.pop() ?? root;
        const text = fold?.(element, open);
        if (text !== undefined) [element.text, element.children] = [text, []];
        if ((open.at(-1) ?? root).children.push(element) > MOST_SIBLINGS)
          throw new PastLimit('it has over 1,000,000 paragraphs or different cell texts');
      },
    },
    { xmlMode: true },
  );
  const isWide = bytes[0] === 0xff || bytes[0] === 0xfe;
  const source = isWide ? Buffer.from(decodeText(bytes)?.text ?? '') : bytes;
  const decoder = new StringDecoder();
  for (let at = 0; at < source.length; at += PIECE_BYTES)
    parser.write(decoder.write(source.subarray(at, at + PIECE_BYTES)));
  parser.end();
  return root;
}

/** By its name under any prefix, and failing that under none. */
export function attribute(element: Element | undefined, name: string): string | undefined {
  const attributes = element?.attributes ?? {};
  for (const key in attributes) if (key !== name && local(key) === name) return attributes[key];
  return attributes[name];
}

/** The first child of the first child, and so on, by their names. */
export function child(element: Element | undefined, ...path: string[]): Element | undefined {
  return path.reduce((parent, name) => parent?.children.find((each) => each.name === name), element);
}

/** At any depth, but not within each other. */
export function all(element: Element | undefined, name: string): Element[] {
  return element?.children.flatMap((each) => (each.name === name ? [each] : all(each, name))) ?? [];
}

/** The characters directly inside it. */
export const rawText = ({ children }: Element): string =>
  children.map(({ name, text }) => (name === RAW ? text : '')).join('');

/** What its children were folded into. */
export const foldedText = ({ children }: Element): string =>
  children.map(({ name, text }) => (name === RAW ? '' : text)).join('');
