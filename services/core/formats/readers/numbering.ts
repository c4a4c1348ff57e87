/** The headings and list numbers that Word works out from a document's styles as it lays it out. */
import { numeral, type Shape } from './notation.ts';
import { all, attribute, child, type Element } from './xml.ts';

const STYLES = new Map(
  Object.entries({ decimalZero: '01', lowerLetter: 'a', upperLetter: 'A', lowerRoman: 'i', upperRoman: 'I' }),
);
const LEVELS = 9;

export const valueOf = (element: Element | undefined, ...path: string[]): string | undefined =>
  attribute(child(element, ...path), 'val');

function byId(root: Element | undefined, name: string, id: string): Map<string | undefined, Element> {
  return new Map(all(root, name).map((element) => [attribute(element, id), element]));
}

const atLevel = (parent: Element | undefined, name: string, level: number): Element | undefined =>
  parent?.children.find((each) => each.name === name && Number(attribute(each, 'ilvl')) === level);

export class Numbering {
  readonly #styles: Map<string | undefined, Element>;
  readonly #lists: Map<string | undefined, Element>;
  readonly #definitions: Map<string | undefined, Element>;
  /** Lists of one definition count on from each other, until one says that it starts afresh. */
  readonly #counts = new Map<Element, (number | undefined)[]>();
  readonly #started = new Set<Element>();

  constructor(styles: Element | undefined, numbering: Element | undefined) {
    this.#styles = byId(styles, 'style', 'styleId');
    this.#lists = byId(numbering, 'num', 'numId');
    this.#definitions = byId(numbering, 'abstractNum', 'abstractNumId');
  }

  /** For each paragraph in turn, by its properties. */
  next(properties: Element | undefined): Shape {
    const id = valueOf(properties, 'pStyle');
    const styles = this.#lineage(id);
    const layers = [properties, ...styles.map((style) => child(style, 'pPr'))];
    const setting = (...path: string[]): string | undefined =>
      layers.map((layer) => valueOf(layer, ...path)).find((value) => value !== undefined);
    const [named, digit = '1'] = /^(?:heading ?([1-9])|title)$/i.exec(valueOf(styles[0], 'name') ?? id ?? '') ?? [];
    const outline = Number(setting('outlineLvl') ?? LEVELS);
    const heading = named ? Number(digit) : outline >= 0 && outline < LEVELS ? outline + 1 : undefined;
    return { heading, item: this.#item(setting('numPr', 'numId'), setting('numPr', 'ilvl'), id) };
  }

  #lineage(id: string | undefined): Element[] {
    const styles: Element[] = [];
    for (let style = id && this.#styles.get(id); style && styles.length < 20; style = id && this.#styles.get(id)) {
      styles.push(style);
      id = valueOf(style, 'basedOn');
    }
    return styles;
  }

  #definitionOf(list: Element | undefined): Element | undefined {
    const own = (each: Element | undefined): Element | undefined =>
      each && this.#definitions.get(valueOf(each, 'abstractNumId'));
    const link = valueOf(own(list), 'numStyleLink');
    const linked = link && this.#lists.get(valueOf(this.#styles.get(link), 'pPr', 'numPr', 'numId'));
    return own(linked || list);
  }

  #item(id: string | undefined, given: string | undefined, style: string | undefined): Shape['item'] {
    const list = id === undefined ? undefined : this.#lists.get(id);
    const definition = this.#definitionOf(list);
    if (!definition) return undefined;
    const styled = style ? definition.children.find((each) => valueOf(each, 'pStyle') === style) : undefined;
    const level = Math.min(Math.max(parseInt(given ?? attribute(styled, 'ilvl') ?? '') || 0, 0), LEVELS - 1);
    const rule = (at: number): Element | undefined =>
      child(atLevel(list, 'lvlOverride', at), 'lvl') ?? atLevel(definition, 'lvl', at);
    const startOf = (at: number): number =>
      Number(valueOf(atLevel(list, 'lvlOverride', at), 'startOverride') ?? valueOf(rule(at), 'start') ?? 1);

    const counts = this.#counts.get(definition) ?? [];
    this.#counts.set(definition, counts);
    const restart = child(atLevel(list, 'lvlOverride', level), 'startOverride');
    if (restart && !this.#started.has(restart)) counts[level] = undefined;
    if (restart) this.#started.add(restart);
    for (let at = 0; at < level; at++) counts[at] ??= startOf(at);
    counts[level] = (counts[level] ?? startOf(level) - 1) + 1;
    for (let at = level + 1; at < counts.length; at++)
      if (valueOf(rule(at), 'lvlRestart') !== '0') counts[at] = undefined;

    if ((valueOf(rule(level), 'numFmt') ?? 'bullet') === 'bullet') return { label: '-', level };
    const label = (valueOf(rule(level), 'lvlText') ?? '').slice(0, 100).replace(/%([1-9])/g, (_, digit: string) => {
      const at = Number(digit) - 1;
      const format = child(rule(level), 'isLgl') ? 'decimal' : (valueOf(rule(at), 'numFmt') ?? '');
      return format === 'none' ? '' : numeral(counts[at] ?? startOf(at), STYLES.get(format) ?? '1');
    });
    return label.trim() ? { label: label.trim(), level } : undefined;
  }
}
