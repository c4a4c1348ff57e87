import { Composition } from './composition.ts';
import { decodeMarkup, htmlText } from './html.ts';
import { oneLine } from './notation.ts';
import { Package, resolve } from './package.ts';
import type { Allowance, Reader } from './reader.ts';
import { all, attribute, child, rawText, type Element } from './xml.ts';

interface Book {
  about: string[];
  /** One that is missing has no source. */
  chapters: AsyncIterable<{ part: string; title?: string; source?: string }>;
}

const wordsIn = (element: Element): string => element.text + element.children.map(wordsIn).join('');

/** What its table of contents calls each file. EPUB 2 has that as an NCX, and EPUB 3 as a page of links. */
async function titlesOf(file: Package, contents: string[]): Promise<Map<string, string>> {
  const titles = new Map<string, string>();
  for (const part of contents) {
    const name = (reference = '', label?: Element): void => {
      const target = resolve(part, reference);
      if (label && !titles.has(target)) titles.set(target, oneLine(wordsIn(label)));
    };
    const visit = (parent: Element | undefined): void => {
      for (const point of all(parent, 'navPoint')) {
        name(attribute(child(point, 'content'), 'src'), child(point, 'navLabel'));
        visit(point);
      }
    };
    const root = await file.xml(part);
    visit(root);
    for (const anchor of all(all(root, 'nav')[0], 'a')) name(attribute(anchor, 'href'), anchor);
  }
  return titles;
}

export async function openBook(bytes: Buffer, allowance: Allowance): Promise<Book> {
  const file = await Package.open(bytes, allowance);
  const main = attribute(all(await file.required('META-INF/container.xml'), 'rootfile')[0], 'full-path') ?? 'its list';
  const book = await file.required(main);
  const partOf = (item: Element | undefined): string => resolve(main, attribute(item, 'href') ?? '');
  const items = new Map(all(book, 'item').map((item) => [item.attributes.id, item]));
  const chapters = new Set(all(book, 'itemref').map(({ attributes }) => partOf(items.get(attributes.idref))));
  // Books without DRM list their fonts here too.
  const encrypted = all(await file.xml('META-INF/encryption.xml'), 'CipherReference');
  if (encrypted.some((each) => chapters.has(resolve('', attribute(each, 'URI') ?? ''))))
    throw new Error('it is locked with DRM');
  const isContents = ({ attributes }: Element): boolean =>
    /\bnav\b|dtbncx/.test(`${attributes.properties} ${attributes['media-type']}`);
  const titles = await titlesOf(file, [...items.values()].filter(isContents).map(partOf));

  const about = Object.entries({ title: 'Title', creator: 'Author' }).flatMap(([name, label]) =>
    all(book, name).flatMap((each) => (rawText(each).trim() ? `${label}: ${oneLine(rawText(each))}` : [])),
  );
  async function* inOrder(): Book['chapters'] {
    for (const part of chapters) {
      const member = file.member(part);
      // Every chapter's head repeats the book's title.
      const source = member && decodeMarkup(await member.read()).replace(/<title\b[^<>]*>[^<]*<\/title>/i, '');
      yield { part, title: titles.get(part), source };
    }
  }
  return { about, chapters: inOrder() };
}

export const readEpub: Reader = async (bytes, { allowance }) => {
  const { about, chapters } = await openBook(bytes, allowance);
  const composition = new Composition();
  if (about.length) composition.add('About', about.join('\n'));
  for await (const { part, title, source } of chapters) {
    if (source === undefined) composition.lacks(`its chapter ${part} is missing`);
    const text = allowance.count(htmlText(source ?? '', true));
    if (text) composition.add(title || (/^#+ (.*)/m.exec(text)?.[1] ?? part), text);
  }
  return composition.done();
};
