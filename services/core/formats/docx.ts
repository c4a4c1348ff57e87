import mammoth from 'mammoth';

/** The part of mammoth's document model that holds words. */
interface Element {
  type: string;
  value?: string;
  styleName?: string | null;
  numbering?: { level: string } | null;
  noteType?: string;
  noteId?: string;
  children?: Element[];
}

type Document = Element & { notes: { resolve(reference: Element): { body: Element[] } | null } };

function textOf(element: Element, document: Document): string {
  const inner = (children = element.children ?? []): string[] => children.map((child) => textOf(child, document));
  const oneLine = (parts: string[]): string => parts.join('').replace(/\s+/g, ' ').trim();
  switch (element.type) {
    case 'text':
      return element.value ?? '';
    case 'tab':
      return '\t';
    case 'break':
      return '\n';
    case 'noteReference':
      return ` [${oneLine(inner(document.notes.resolve(element)?.body))}]`;
    case 'tableCell':
      return oneLine(inner());
    case 'tableRow':
      return `| ${inner().join(' | ')} |\n`;
    case 'table':
      return `${inner().join('')}\n`;
    case 'paragraph': {
      const words = inner().join('');
      const [heading, level = '1'] = /^(?:heading ([1-6])|title)$/i.exec(element.styleName ?? '') ?? [];
      if (words.trim() === '') return '';
      if (heading) return `${'#'.repeat(Number(level))} ${oneLine([words])}\n\n`;
      return element.numbering ? `${'  '.repeat(Number(element.numbering.level))}- ${words}\n` : `${words}\n\n`;
    }
    default:
      return inner().join('');
  }
}

/** With headings, lists and tables in Markdown's notation. */
export async function docxText(bytes: Uint8Array): Promise<string> {
  let text = '';
  const transformDocument = (document: Document): Element => {
    text = textOf(document, document);
    return { ...document, children: [] };
  };
  await mammoth.convertToHtml({ buffer: Buffer.from(bytes) }, { transformDocument });
  return text.replace(/\n+$/, '\n');
}
