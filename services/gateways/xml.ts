/** XML for S3 and WebDAV. */
import { DOMParser, onErrorStopParsing, ParseError, type Element } from '@xmldom/xmldom';
import builder from 'xmlbuilder';

/**
 * A key is an element, or with "@" an attribute. An array repeats its element, and undefined leaves it out. The objects
 * in an array under "#text" are elements of several names, in that order.
 */
export function toXml(document: object, options: { headless?: true } = {}): string {
  return builder
    .create(document as Record<string, object>, { encoding: 'UTF-8', invalidCharReplacement: '\ufffd', ...options })
    .end();
}

/** The longest request, which completes an upload of 10,000 parts, has about 50,000 elements, 3 deep. */
const MOST = { nodes: 70_000, depth: 32 };

interface Builder {
  startElement(space: unknown, name: unknown, qualified: unknown, attributes: { length: number }): void;
  endElement(...names: unknown[]): void;
  comment(...text: unknown[]): void;
  processingInstruction(...text: unknown[]): void;
  startCDATA(): void;
}

/** A node takes a kilobyte, and nested namespaces take time by their square. The library has no limit of its own. */
class BoundedBuilder extends (new DOMParser() as unknown as { domHandler: new () => Builder }).domHandler {
  #nodes = 0;
  #depth = 0;

  override startElement(...element: Parameters<Builder['startElement']>): void {
    this.#depth++;
    this.#count(1 + element[3].length);
    super.startElement(...element);
  }

  override endElement(...names: unknown[]): void {
    this.#depth--;
    super.endElement(...names);
  }

  override comment(): void {
    this.#count(1);
  }

  override processingInstruction(): void {
    this.#count(1);
  }

  override startCDATA(): void {
    this.#count(1);
    super.startCDATA();
  }

  #count(nodes: number): void {
    if ((this.#nodes += nodes) > MOST.nodes || this.#depth > MOST.depth) throw new ParseError('It is too large.');
  }
}

/** Undefined if it is not well formed, or is past `MOST`. No entity is ever expanded. */
export function parseXml(bytes: Buffer): Element | undefined {
  try {
    const parser = new DOMParser({
      domHandler: BoundedBuilder,
      onError: onErrorStopParsing,
      normalizeLineEndings: (text) => text,
    });
    return parser.parseFromString(new TextDecoder().decode(bytes), 'text/xml').documentElement ?? undefined;
  } catch {
    return undefined;
  }
}

export function childrenOf(element: Element | undefined, name?: string): Element[] {
  return [...(element?.children ?? [])].filter(({ localName }) => localName === (name ?? localName));
}

export function textOf(element: Element | undefined, name: string): string | undefined {
  return childrenOf(element, name)[0]?.textContent ?? undefined;
}
