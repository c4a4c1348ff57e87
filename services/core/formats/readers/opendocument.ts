/** LibreOffice's texts, spreadsheets, presentations and drawings, which share one vocabulary. */
import { Composition } from './composition.ts';
import { aside, cell, link, oneLine, paragraph, row, tracked, withMargins } from './notation.ts';
import { OpenLists } from './open-lists.ts';
import { OpenSheets } from './open-sheets.ts';
import { Package } from './package.ts';
import { LOCKED, type Reader, type Reading } from './reader.ts';
import { sheetsText, type Sheet } from './sheets.ts';
import { all, attribute, child, foldedText, RAW, rawText, type Element } from './xml.ts';

/** The parts that repeat a note's number, describe a picture, or only tell how an index is made. */
const SKIPPED = /^(binary-data|note-citation|desc|forms|number|creator-initials|.*-source|content-validations)$/;
const SIGNS = new Map(Object.entries({ tab: '\t', 'line-break': '\n' }));
const WIDEST = 64;

const isParagraph = ({ name }: Element): boolean => name === 'p' || name === 'h';
const inlineText = ({ children }: Element): string =>
  children.map(({ name, text }) => (name === RAW ? text.replace(/[ \t\r\n]+/g, ' ') : text)).join('');
const repeats = (element: Element, name: string): number =>
  Math.min(Math.max(Number(attribute(element, name)) || 1, 1), WIDEST);

class Walk {
  readonly margins: string[] = [];
  readonly slides = new Composition();
  readonly sheets: OpenSheets;
  readonly #reading: Reading;
  readonly #lists = new OpenLists();
  readonly #changes = new Map<string | undefined, { author?: string; deleted?: string; isInsertion: boolean }>();
  /** A text box comes after the paragraph that it is anchored in. */
  readonly #boxes: string[] = [];
  #slide = { count: 0, title: '' };

  constructor(reading: Reading) {
    this.#reading = reading;
    this.sheets = new OpenSheets(reading);
  }

  readonly fold = (element: Element, parents: Element[]): string | undefined => {
    // The file, its top element, and then its styles or its body, which holds the kind of document.
    const [part, body] = [parents[2]?.name ?? '', parents[3]?.name];
    if (/^(automatic-)?styles$/.test(part)) return this.#style(element, parents);
    if (body === 'spreadsheet' && this.#ofSheet(element)) return '';
    return this.#ofChange(element) ?? this.#ofSlide(element, body) ?? this.#ofText(element, parents, body === 'text');
  };

  #style(element: Element, parents: Element[]): string | undefined {
    const isHidden = attribute(element, 'display') === 'false' || attribute(element, 'visibility') === 'hidden';
    if (/^(table|drawing-page)-properties$/.test(element.name) && isHidden)
      this.sheets.hiddenStyles.add(attribute(parents.at(-1), 'name'));
    if (!/^(list|outline)-style$/.test(element.name)) return '';
    this.#lists.styles.set(element.name === 'list-style' ? (attribute(element, 'name') ?? ' ') : '', element);
    return undefined;
  }

  #ofSheet(element: Element): boolean {
    if (element.name.endsWith('table-cell')) this.sheets.cell(element);
    else if (element.name === 'table-row') this.sheets.row(element);
    else if (element.name === 'table') this.sheets.table(element, [aside('Text boxes', foldedText(element))]);
    else return element.name === 'tracked-changes';
    return true;
  }

  #ofChange(element: Element): string | undefined {
    const { name } = element;
    if (name === 'insertion' || name === 'deletion') {
      element.attributes.author = child(element, 'change-info')?.attributes.author ?? '';
      return foldedText(element);
    }
    if (name === 'change-info') element.attributes.author = child(element, 'creator')?.text ?? '';
    else if (name === 'changed-region') {
      const [insertion, deletion] = [child(element, 'insertion'), child(element, 'deletion')];
      const author = attribute(insertion ?? deletion, 'author');
      this.#changes.set(attribute(element, 'id'), { author, deleted: deletion?.text, isInsertion: !!insertion });
    } else if (/^change(-start|-end)?$/.test(name)) {
      const { author, deleted, isInsertion } = this.#changes.get(attribute(element, 'change-id')) ?? {};
      const by = author ? ` by ${oneLine(author)}` : '';
      const mark = isInsertion ? (name === 'change-start' ? `[Inserted${by}: ` : name === 'change-end' ? ']' : '') : '';
      const gone = name === 'change' ? tracked('Deleted', deleted?.trimEnd() ?? '', author) : '';
      return this.#reading.allowance.count(mark + gone);
    } else return undefined;
    return '';
  }

  #ofSlide(element: Element, body: string | undefined): string | undefined {
    if (body !== 'presentation' && body !== 'drawing') return undefined;
    const { name } = element;
    if (name === 'notes') return `${aside('Notes', foldedText(element))}\n`;
    if (name === 'frame' && attribute(element, 'class') === 'page-number') return '';
    if (name === 'frame' && attribute(element, 'class') === 'title' && !this.#slide.title) {
      this.#slide.title = oneLine(foldedText(element));
      return '';
    }
    if (name !== 'page') return undefined;
    const { count, title } = this.#slide;
    const hidden = this.sheets.hiddenStyles.has(attribute(element, 'style-name')) ? ' (hidden)' : '';
    const heading = `${body === 'drawing' ? 'Page' : 'Slide'} ${count + 1}${hidden}${title && `: ${title}`}`;
    this.slides.addHeaded(heading, foldedText(element).replace(/\n+/g, '\n'));
    this.#slide = { count: count + 1, title: '' };
    return '';
  }

  #ofText(element: Element, parents: Element[], isProse: boolean): string {
    const { name } = element;
    const isInline = parents.some(isParagraph);
    if (isParagraph(element)) {
      const heading = name === 'h' ? repeats(element, 'outline-level') : undefined;
      const isTitle = isProse && attribute(element, 'style-name') === 'Title';
      const item = this.#lists.item(parents) ?? (heading ? this.#lists.heading(element, heading) : undefined);
      const text = paragraph(inlineText(element).trim(), { heading: isTitle ? 1 : heading, item });
      return text + (isInline ? '' : this.#boxes.splice(0).join(''));
    }
    switch (name) {
      case 's':
        return ' '.repeat(repeats(element, 'c'));
      case 'a':
        return link(inlineText(element), attribute(element, 'href'));
      case 'creator':
        return rawText(element);
      case 'annotation': {
        const words = element.children.filter((each) => isParagraph(each) || each.name === 'list');
        const text = aside('Comment', words.map((each) => each.text).join(' '), child(element, 'creator')?.text);
        return text && ` ${text} `;
      }
      case 'note':
        return ` [${oneLine(foldedText(element))}]`;
      case 'frame':
      case 'custom-shape':
        if (!isInline) return foldedText(element);
        this.#boxes.push(foldedText(element));
        return '';
      case 'table-cell':
      case 'covered-table-cell':
        return this.#reading.allowance.count(
          `${cell(foldedText(element))}\n`.repeat(repeats(element, 'number-columns-repeated')),
        );
      case 'table-row':
        return row(foldedText(element).split('\n').slice(0, -1));
      case 'table':
        return `${foldedText(element)}\n`;
      default:
        if (/^(header|footer)(-left|-first)?$/.test(name) && parents.at(-1)?.name === 'master-page')
          this.margins.push(aside(name.startsWith('h') ? 'Header' : 'Footer', foldedText(element)));
        return SIGNS.get(name) ?? (isInline ? inlineText(element) : foldedText(element));
    }
  }
}

async function walked(bytes: Buffer, reading: Reading): Promise<{ walk: Walk; body: string }> {
  const file = await Package.open(bytes, reading.allowance);
  if (all(await file.xml('META-INF/manifest.xml'), 'encryption-data').length) throw new Error(LOCKED);
  const walk = new Walk(reading);
  await file.xml('styles.xml', walk.fold, SKIPPED);
  return { walk, body: foldedText(await file.required('content.xml', walk.fold, SKIPPED)) };
}

export async function openSheets(bytes: Buffer, reading: Reading): Promise<Sheet[]> {
  return (await walked(bytes, reading)).walk.sheets.sheets;
}

export const readOpenDocument: Reader = async (bytes, reading) => {
  const { walk, body } = await walked(bytes, reading);
  if (walk.sheets.sheets.length) return sheetsText(walk.sheets.sheets, reading.allowance);
  const slides = walk.slides.done();
  return slides.text ? slides : { text: withMargins(body, walk.margins) };
};
