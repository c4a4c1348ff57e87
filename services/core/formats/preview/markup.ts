/** HTML as blocks: a mail's body, a book's chapter, or what Markdown comes to. Only its words and their shape are kept. */
import { posix } from 'node:path';
import { unescape } from 'node:querystring';
import { DomUtils, ElementType, parseDocument } from 'htmlparser2';
import { webAddress, type Block, type Span } from './content.ts';

type Node = ReturnType<typeof parseDocument>['children'][number];
type Element = Extract<Node, { attribs: unknown }>;
type Marks = Omit<Span, 'text'>;
type Shape = Omit<Block, 'spans'>;

const UNSEEN = /^(title|script|style|template|xml|noframes|rp|svg|select)$/;
const PARTING =
  /^(p|div|table|tr|td|th|dl|dt|dd|caption|figure|figcaption|section|article|header|footer|address|nav|main|aside|form|center|summary)$/;
const MARKS: [RegExp, Marks][] = [
  [/^(b|strong)$/, { bold: true }],
  [/^(i|em|cite)$/, { italic: true }],
  [/^(s|del|strike)$/, { struck: true }],
  [/^(code|kbd|tt)$/, { code: true }],
];
/** What a newsletter fills the rest of its preview line with. */
const PADDING = /[\u200b\ufeff]|\s?\u034f|\s\u200c/g;
const BOXES = new Map(Object.entries({ '[ ] ': '☐', '[x] ': '☑', '[X] ': '☑' }));

const isTag = (node: Node): node is Element => 'attribs' in node;

function childrenOf(parents: Element[], names: RegExp): Element[] {
  return parents.flatMap(({ children }) => children.filter(isTag).filter(({ name }) => names.test(name)));
}

/** Undefined for a table that only lays a page out, as those of mails do. */
function cellsOf(table: Element): Element[][] | undefined {
  const rows = childrenOf([table, ...childrenOf([table], /^t(head|body|foot)$/)], /^tr$/);
  const cells = rows.map((row) => childrenOf([row], /^t[dh]$/));
  const hasHeader = cells[0]?.some(({ name }) => name === 'th');
  const isGrid = hasHeader || (rows.length > 1 && cells.some(({ length }) => length > 1));
  const isLayout = DomUtils.existsOne(({ name }) => /^(table|h[1-6])$/.test(name), table.children);
  return isGrid && !isLayout && table.attribs.role !== 'presentation' ? cells : undefined;
}

class Walk {
  readonly blocks: Block[] = [];
  readonly #folder: string | undefined;
  /** The next number of each open list. One with bullets has none. */
  readonly #lists: (number | undefined)[] = [];
  #spans: Span[] = [];
  #shape: Shape = { type: 'paragraph' };

  constructor(folder: string | undefined) {
    this.#folder = folder;
  }

  all(nodes: Node[], marks: Marks = {}): this {
    for (const node of nodes) {
      if (node.type === ElementType.Text) this.#add(node.data.replace(/[ \t\r\n\f]+/g, ' '), marks);
      else if (isTag(node) && !UNSEEN.test(node.name)) this.#element(node, marks);
    }
    return this;
  }

  end(): Block[] {
    const spans = this.#spans.splice(0);
    const [first, last] = [spans[0], spans.at(-1)];
    if (!first || !last || !spans.some(({ text, picture }) => picture ?? text.trim())) return this.blocks;
    last.text = last.text.trimEnd();
    const box = this.#shape.type === 'item' ? BOXES.get(first.text.slice(0, 4)) : undefined;
    if (box) first.text = first.text.slice(4);
    this.blocks.push({ ...this.#shape, ...(box && { label: box }), spans });
    if (this.#shape.type === 'item') this.#shape = { ...this.#shape, label: '' };
    return this.blocks;
  }

  #add(words: string, marks: Marks): void {
    const [last, kept] = [this.#spans.at(-1), this.#folder ? words : words.replace(PADDING, '')];
    const text = !last || /[ \n]$/.test(last.text) ? kept.replace(/^ /, '') : kept;
    if (text) this.#spans.push({ ...marks, text });
  }

  #within(shape: Shape, { children }: Element, marks: Marks): void {
    this.end();
    const outer = this.#shape;
    this.#shape = { quoted: outer.quoted, ...shape };
    this.all(children, marks).end();
    this.#shape = outer;
  }

  #put(block: Block): void {
    this.end().push({ ...block, quoted: this.#shape.quoted });
  }

  /** Of a reference with no scheme and no host. */
  #pathOf(reference: string): string | undefined {
    const [name = ''] = reference.split(/[#?]/, 1);
    const isLocal = name !== '' && !/^([a-z][\w+.-]*:|\/\/)/i.test(name);
    return isLocal && this.#folder ? posix.resolve(this.#folder, unescape(name)) : undefined;
  }

  #element(element: Element, marks: Marks): void {
    const { name, children } = element;
    const { href = '', src = '', alt = '', start = '' } = element.attribs;
    const cells = name === 'table' ? cellsOf(element) : undefined;
    if (cells) this.#table(element, cells);
    else if (name === 'br') this.#add(this.#spans.length ? '\n' : '', {});
    else if (name === 'hr') this.#put({ type: 'rule', spans: [] });
    else if (name === 'pre') this.#put({ type: 'code', spans: [{ text: DomUtils.textContent(element).trimEnd() }] });
    else if (name === 'img') this.#picture(src, alt.trim(), marks);
    else if (name === 'a') this.all(children, { ...marks, href: webAddress(href), path: this.#pathOf(href) });
    else if (/^h[1-6]$/.test(name)) this.#within({ type: 'heading', level: Number(name[1]) }, element, marks);
    else if (name === 'blockquote') this.#within({ type: 'paragraph', quoted: true }, element, marks);
    else if (name === 'ul' || name === 'ol') {
      this.#lists.push(name === 'ul' ? undefined : /^\d{1,9}$/.test(start) ? Number(start) : 1);
      this.all(children, marks);
      this.#lists.pop();
    } else if (name === 'li') {
      const [number, level] = [this.#lists.at(-1), this.#lists.length || 1];
      if (number !== undefined) this.#lists[level - 1] = number + 1;
      this.#within({ type: 'item', level, label: number === undefined ? undefined : `${number}.` }, element, marks);
    } else if (PARTING.test(name)) {
      this.end();
      this.all(children, marks).end();
    } else {
      // A note's number, or a price's cents, must not run into what stands before it.
      if (name === 'sup' && /^\d/.test(DomUtils.textContent(element))) this.#add('^', marks);
      this.all(children, { ...marks, ...MARKS.find(([names]) => names.test(name))?.[1] });
    }
  }

  /** One from elsewhere is never loaded. In a note it becomes a link, and in a mail its description. */
  #picture(source: string, description: string, marks: Marks): void {
    const [picture, href] = [this.#pathOf(source), this.#folder && webAddress(source)];
    if (picture) this.#spans.push({ ...marks, text: description, picture });
    else if (href) this.#add(description || href, { ...marks, href: marks.href ?? href });
    else this.#add(description && ` ${description} `, marks);
  }

  #table(table: Element, cells: Element[][]): void {
    const spansOf = ({ children }: Element): Span[] =>
      new Walk(this.#folder)
        .all(children)
        .end()
        .flatMap(({ spans }, at) => (at ? [{ text: '\n' }, ...spans] : spans));
    const spanned = ({ attribs }: Element): Span[][] =>
      Array.from({ length: Math.min(Number(attribs.colspan) || 1, 64) - 1 }, () => []);
    this.end();
    this.all(childrenOf([table], /^caption$/));
    const rows = cells.map((row) => row.flatMap((cell) => [spansOf(cell), ...spanned(cell)]));
    this.#put({ type: 'table', spans: [], rows, has_header: cells[0]?.every(({ name }) => name === 'th') });
  }
}

/** With `folder`, links and pictures may name files of the tree, from there. */
export function blocksOfHtml(html: string, { folder, isXml }: { folder?: string; isXml?: boolean } = {}): Block[] {
  return new Walk(folder).all(parseDocument(html, { recognizeSelfClosing: isXml }).children).end();
}
