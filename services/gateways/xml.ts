/** XML for S3 and WebDAV. */
import { DOMParser, onErrorStopParsing, type Element } from '@xmldom/xmldom';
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

/** Undefined if it is not well formed. No entity is ever expanded. */
export function parseXml(bytes: Buffer): Element | undefined {
  try {
    const parser = new DOMParser({ onError: onErrorStopParsing, normalizeLineEndings: (text) => text });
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
