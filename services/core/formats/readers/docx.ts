import type { Extract } from '../extract.ts';
import { Composition } from './composition.ts';
import { drawingsOf } from './drawings.ts';
import { aside, cell, link, oneLine, paragraph, row, tracked, withMargins } from './notation.ts';
import { Numbering, valueOf } from './numbering.ts';
import { Package, targets, type Relation } from './package.ts';
import type { Reader, Reading } from './reader.ts';
import { all, attribute, child, foldedText, rawText, RAW, type Element, type Fold } from './xml.ts';

/** A fallback repeats a text box for older programs, and the rest is formatting. */
const SKIPPED = /^(Fallback|rPr|tblPr|tblGrid|sectPr|tabs|tcBorders|tcMar|pPrChange|rt|spPr|sdtPr)$/;
const CHANGES = new Map(
  Object.entries({ ins: 'Inserted', moveTo: 'Inserted', del: 'Deleted', moveFrom: 'Deleted' } as const),
);
const SIGNS = new Map(Object.entries({ tab: '\t', ptab: '\t', br: '\n', cr: '\n', noBreakHyphen: '-' }));
/** Wingdings' boxes and ticks, which is how many forms are filled. */
const SYMBOLS = new Map(Object.entries({ FE: '☒', FD: '☒', '78': '☒', A8: '☐', '6F': '☐', FC: '✓' }));
const WIDEST_SPAN = 63;

interface Story {
  numbering: Numbering;
  reading: Reading;
  relations: Map<string, Relation>;
  /** Footnotes, endnotes and comments by their kind and id, and enclosed documents by their relation. */
  inserts: Map<string, string>;
  used: Set<string>;
}

/** Word cuts one change into a piece for each run and each save. */
function wordsOf({ children }: Element): string {
  const pieces: { name: string; author?: string; text: string }[] = [];
  for (const each of children) {
    if (each.name === RAW || each.text === '') continue;
    const [last, author] = [pieces.at(-1), CHANGES.has(each.name) ? attribute(each, 'author') : undefined];
    if (last?.name === each.name && last.author === author) last.text += each.text;
    else pieces.push({ name: each.name, author, text: each.text });
  }
  return pieces
    .map(({ name, author, text }) => {
      const change = CHANGES.get(name);
      return change ? tracked(change, text, author) : text;
    })
    .join('');
}

function fieldOf(data: Element): string {
  const [box, list] = [child(data, 'checkBox'), child(data, 'ddList')];
  if (list) return attribute(all(list, 'listEntry')[Number(valueOf(list, 'result') ?? 0)], 'val') ?? '';
  const state = child(box, 'checked') ?? child(box, 'default');
  return box ? (state && !/^(0|false|off)$/.test(attribute(state, 'val') ?? '') ? '☒' : '☐') : '';
}

function folding({ numbering, reading, relations, inserts, used }: Story): Fold {
  /** A text box comes after the paragraph that it is anchored in. */
  const boxes: string[] = [];
  const insert = (key: string): string => {
    used.add(key);
    return reading.allowance.count(inserts.get(key) ?? '');
  };
  return (element, parents) => {
    const { name, children } = element;
    switch (name) {
      case 't':
      case 'delText':
        return reading.allowance.count(rawText(element));
      case 'footnoteReference':
      case 'endnoteReference':
      case 'commentReference':
        return insert(`${name.replace('Reference', '')} ${attribute(element, 'id')}`);
      case 'altChunk':
        return insert(`altChunk ${attribute(element, 'id')}`);
      case 'sym':
        return SYMBOLS.get(attribute(element, 'char')?.slice(-2).toUpperCase() ?? '') ?? '';
      case 'textpath':
        return attribute(element, 'string') ?? '';
      case 'ffData':
        return fieldOf(element);
      case 'hyperlink':
        return link(wordsOf(element), relations.get(attribute(element, 'id') ?? '')?.target.slice(0, 2000));
      case 'txbxContent':
        boxes.push(foldedText(element));
        return '';
      case 'p': {
        const after = parents.some((each) => each.name === 'txbxContent') ? [] : boxes.splice(0);
        return paragraph(wordsOf(element), numbering.next(child(element, 'pPr'))) + after.join('');
      }
      case 'tc': {
        const span = Math.min(Number(valueOf(element, 'tcPr', 'gridSpan')) || 1, WIDEST_SPAN);
        return `${cell(foldedText(element).replaceAll('\\|', '|'))}${'\n'.repeat(Math.max(span, 1))}`;
      }
      case 'tr':
        return row(foldedText(element).split('\n').slice(0, -1));
      case 'tbl':
        return `${foldedText(element)}\n`;
      default:
        if (/(Pr|^checkBox|^ddList|^footnotes|^endnotes|^comments)$/.test(name)) return undefined;
        if (children.length === 0) return SIGNS.get(name) ?? '';
        return CHANGES.has(name) || children.some((each) => CHANGES.has(each.name))
          ? wordsOf(element)
          : foldedText(element);
    }
  };
}

/** A document without a word is often a scan or a photo that was pasted in. */
async function picturesOf(file: Package, relations: Map<string, Relation>, reading: Reading): Promise<Extract> {
  const composition = new Composition();
  for (const member of targets(relations, 'image').map((name) => file.member(name)))
    if (member) await composition.enclose('Picture', member, reading);
  return composition.done();
}

export const readDocx: Reader = async (bytes, reading) => {
  const file = await Package.open(bytes, reading.allowance);
  const main = await file.mainPart('word/document.xml');
  const relations = await file.relations(main);
  const [styles, lists] = [
    await file.xml(targets(relations, 'styles')[0] ?? 'word/styles.xml', undefined, /^(rPr|latentStyles|tblStylePr)$/),
    await file.xml(targets(relations, 'numbering')[0] ?? 'word/numbering.xml', undefined, /^(rPr|Choice)$/),
  ];
  const [inserts, used] = [new Map<string, string>(), new Set<string>()];
  const [numbering, apart] = [new Numbering(styles, lists), new Numbering(styles, lists)];
  const story = async (part: string): Promise<Element | undefined> =>
    file.xml(
      part,
      folding({ numbering: apart, reading, relations: await file.relations(part), inserts, used }),
      SKIPPED,
    );

  for (const kind of ['comment', 'footnote', 'endnote'])
    for (const part of targets(relations, `${kind}s`))
      for (const note of all(await story(part), kind)) {
        const text =
          kind === 'comment' ? aside('Comment', note.text, attribute(note, 'author')) : `[${oneLine(note.text)}]`;
        if (note.text.trim()) inserts.set(`${kind} ${attribute(note, 'id')}`, ` ${text}`);
      }
  for (const [id, { type, target }] of relations) {
    const member = type === 'aFChunk' ? file.member(target) : undefined;
    if (member)
      inserts.set(`altChunk ${id}`, paragraph((await reading.inner(target, await member.read())).text.trim()));
  }
  const body = foldedText(
    await file.required(main, folding({ numbering, reading, relations, inserts, used }), SKIPPED),
  );

  const margins = await drawingsOf(file, relations);
  for (const [type, label] of Object.entries({ header: 'Header', footer: 'Footer' }))
    for (const part of targets(relations, type)) {
      const root = await story(part);
      if (root) margins.push(aside(label, foldedText(root)));
    }
  for (const [key, text] of inserts) if (key.startsWith('comment') && !used.has(key)) margins.push(text.trim());
  const text = withMargins(body, margins);
  return text || reading.comparing ? { text } : picturesOf(file, relations, reading);
};
