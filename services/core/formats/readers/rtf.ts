import iconv from 'iconv-lite';
import type { Extract } from '../extract.ts';
import { encodingOf, FONT_PAGES } from './code-pages.ts';
import { aside, oneLine, tracked, withMargins } from './notation.ts';
import { Story } from './rtf-story.ts';

const TOKEN = /\\([a-zA-Z]{1,32})(-?\d{1,10})? ?|\\'([\da-fA-F]{2})|\\([^])|([{}])|([^\\{}\r\n]+)|[\r\n]+/y;
const DEEPEST = 1000;
const UNSEEN =
  /^(colortbl|info|pict|objdata|fldinst|nonshppict|shprslt|listtable|listoverridetable|revtbl|xe|tc|nonesttables|sn|sv|ftnsep|ftnsepc|aftnsep|aftnsepc|NeXTGraphic)$/;
/** Groups whose words go somewhere else than into the paragraph around them. */
const APART = /^(header[lrf]?|footer[lrf]?|footnote|annotation|atnauthor|shptxt|listtext|pntext)$/;
/** Of the groups that a reader may skip, those that have words. */
const WORDY = /^(shpinst|nesttableprops|do|dptxbxtext)$/;
const SIGNS = new Map(
  Object.entries({
    tab: '\t',
    line: '\n',
    emdash: '—',
    endash: '–',
    bullet: '•',
    emspace: ' ',
    enspace: ' ',
    qmspace: ' ',
    lquote: '‘',
    rquote: '’',
    ldblquote: '“',
    rdblquote: '”',
    '~': '\u00a0',
    _: '-',
    nestcell: ' ',
    nestrow: ' ',
  }),
);
const CODE_PAGES = new Map(Object.entries({ mac: 10000, pc: 437, pca: 850 }));

/** What a group inherits from the one around it. */
interface State {
  story: Story;
  /** Where its text is not the document's. */
  place?: 'unseen' | 'fonttbl' | 'stylesheet';
  font?: number;
  style?: number;
  outline?: number;
  level?: number;
  inTable?: boolean;
  change?: 'Inserted' | 'Deleted';
  /** How many characters follow a \u, for programs without Unicode. */
  spare: number;
}

class Parser {
  readonly #body = new Story();
  readonly #margins: string[] = [];
  readonly #stack: State[] = [];
  readonly #fonts = new Map<number | undefined, number | undefined>();
  readonly #headings = new Map<number | undefined, number>();
  #state: State = { story: this.#body, spare: 1 };
  #page?: number;
  #defaultFont?: number;
  #hasOwnFont = false;
  /** Bytes wait for the next control word, since a character may take two. */
  #bytes = '';
  #changed = '';
  #skip = 0;
  #isOptional = false;
  #author = '';

  parse(source: string): Extract {
    for (let at = source.indexOf('{'); at >= 0 && at < source.length;) {
      TOKEN.lastIndex = at;
      const [token = '\\', word, number, hex, symbol, brace, text] = TOKEN.exec(source) ?? [];
      at += token.length;
      if (hex ?? text) this.#take(hex ? String.fromCharCode(parseInt(hex, 16)) : (text ?? ''));
      else if (symbol && '\\{}'.includes(symbol)) this.#take(symbol);
      else if (word === 'bin') at += Math.max(0, Number(number ?? 0));
      else if (word ?? symbol) this.#control(word ?? symbol ?? '', number === undefined ? undefined : Number(number));
      else if (brace === '{') this.#open();
      else if (brace && !this.#close()) return { text: withMargins(this.#body.done(), this.#margins) };
    }
    this.#flush();
    const text = withMargins(this.#body.done(), this.#margins);
    if (!text) throw new Error('it is damaged or cut short');
    return { text: `${text}\n[The file is cut short here.]\n`, problem: 'it is cut short' };
  }

  #take(bytes: string): void {
    if (this.#state.place !== 'unseen') this.#bytes += bytes.slice(this.#skip);
    this.#skip = Math.max(0, this.#skip - bytes.length);
  }

  #flush(): void {
    const bytes = this.#bytes;
    if (!bytes) return;
    this.#bytes = '';
    const ofFont = this.#fonts.get(this.#state.font ?? this.#defaultFont);
    // Word keeps Western fonts beside those of the document's code page. Lesser writers call every font Western.
    const page = ofFont === 1252 && !this.#hasOwnFont ? this.#page : (ofFont ?? this.#page);
    this.#write(/[\x80-\xff]/.test(bytes) ? iconv.decode(Buffer.from(bytes, 'latin1'), encodingOf(page)) : bytes);
  }

  #write(text: string): void {
    const { place, story, style, change } = this.#state;
    const heading = place === 'stylesheet' ? /^\s*(?:heading ([1-9])|title);/i.exec(text) : undefined;
    if (heading) this.#headings.set(style, Number(heading[1] ?? 1));
    if (place) return;
    if (change) this.#changed += text;
    else story.words += text;
  }

  #endChange(): void {
    const { story, change } = this.#state;
    if (change) story.words += tracked(change, this.#changed);
    this.#changed = '';
  }

  #open(): void {
    this.#flush();
    if (this.#stack.push(this.#state) > DEEPEST) throw new Error(`its groups are nested over ${DEEPEST} deep`);
    [this.#state, this.#skip] = [{ ...this.#state }, 0];
  }

  /** False at the document's end. */
  #close(): boolean {
    this.#flush();
    const [{ story, change }, outer] = [this.#state, this.#stack.pop() ?? this.#state];
    if (change !== outer.change || story !== outer.story) this.#endChange();
    [this.#state, this.#skip] = [outer, 0];
    if (story !== outer.story) this.#place(story.kind, story.done(), outer.story);
    return this.#stack.length > 0;
  }

  #place(kind: string, text: string, into: Story): void {
    const words = oneLine(text);
    if (/^(header|footer)/.test(kind)) this.#margins.push(aside(kind.startsWith('h') ? 'Header' : 'Footer', words));
    else if (kind === 'atnauthor') this.#author = words;
    else if (kind === 'shptxt') into.after += text;
    else if (kind.endsWith('text'))
      into.label = words ? (/[\p{L}\p{N}]/u.test(words) && words !== 'o' ? words : '-') : undefined;
    else if (words) into.words += kind === 'footnote' ? ` [${words}]` : ` ${aside('Comment', words, this.#author)}`;
  }

  #control(word: string, number: number | undefined): void {
    this.#flush();
    const [state, isOptional] = [this.#state, this.#isOptional];
    [this.#isOptional, this.#skip] = [word === '*', 0];
    if (state.place === 'unseen') return;
    if (UNSEEN.test(word) || (isOptional && !WORDY.test(word) && !APART.test(word))) state.place = 'unseen';
    else if (word === 'fonttbl' || word === 'stylesheet') state.place = word;
    else if (APART.test(word)) {
      this.#endChange();
      this.#state = { story: new Story(word), font: state.font, spare: state.spare, place: state.place };
    } else if (word === 'u') {
      this.#write(String.fromCharCode(number ?? 0xfffd));
      this.#skip = state.spare;
    } else if (SIGNS.has(word)) this.#write(SIGNS.get(word) ?? '');
    else if (!/^(par|\r|\n|sect|page|cell|row)$/.test(word)) this.#set(word, number);
    else if (!state.place) this.#end(word);
  }

  #end(word: string): void {
    this.#endChange();
    const { story, inTable, style, outline, level } = this.#state;
    if (word === 'cell') story.endCell();
    else if (word === 'row') story.endRow();
    else if (inTable) story.words += ' ';
    else story.endParagraph(this.#headings.get(style ?? 0) ?? outline, level);
  }

  #setFontPage(page: number | undefined): void {
    this.#fonts.set(this.#state.font, page);
    this.#hasOwnFont ||= page === this.#page;
  }

  #set(word: string, number: number | undefined): void {
    const state = this.#state;
    if (word === 'f') state.font = number;
    else if (word === 's') state.style = number;
    else if (word === 'uc') state.spare = Math.max(0, number ?? 1);
    else if (word === 'deff') this.#defaultFont = number;
    else if (word === 'intbl') state.inTable = true;
    else if (word === 'ilvl') state.level = Math.min(Math.max(number ?? 0, 0), 8);
    else if (word === 'outlinelevel')
      state.outline = number !== undefined && number >= 0 && number < 9 ? number + 1 : undefined;
    else if (word === 'ansicpg' || CODE_PAGES.has(word)) this.#page = CODE_PAGES.get(word) ?? number;
    else if (word === 'fcharset') this.#setFontPage(FONT_PAGES[number ?? 0]);
    else if (word === 'cpg') this.#setFontPage(number);
    else if (word === 'pard') state.inTable = state.style = state.outline = state.level = undefined;
    else if (word === 'plain' || word === 'deleted' || word === 'revised') {
      this.#endChange();
      if (word === 'plain') state.font = undefined;
      state.change = word === 'plain' || number === 0 ? undefined : word === 'deleted' ? 'Deleted' : 'Inserted';
    }
  }
}

export const readRtf = (bytes: Buffer): Extract => new Parser().parse(bytes.toString('latin1'));
