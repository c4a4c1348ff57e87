/** The numbers of an OpenDocument's lists and headings. */
import { numeral, type Shape } from './notation.ts';
import { attribute, type Element } from './xml.ts';

const LEVELS = 10;

export class OpenLists {
  /** By name. That of the headings is ''. */
  readonly styles = new Map<string, Element>();
  readonly #counts = new WeakMap<Element, number[]>();
  /** The counts that a later list may take up, by the id or the style of the list that had them. */
  readonly #earlier = new Map<string, number[]>();
  readonly #labelled = new WeakSet<Element>();
  readonly #headings: number[] = [];

  item(parents: Element[]): Shape['item'] {
    const item = parents.at(-1);
    if (item?.name !== 'list-item') return undefined;
    const outside = parents.findLastIndex(({ name }) => name !== 'list' && name !== 'list-item');
    const lists = parents.slice(outside + 1).filter(({ name }) => name === 'list');
    const level = Math.min(Math.max(lists.length - 1, 0), LEVELS - 1);
    if (this.#labelled.has(item) || !lists[0]) return { label: '', level: level + 1 };
    this.#labelled.add(item);
    const style = lists.map((list) => attribute(list, 'style-name')).findLast(Boolean) ?? ' ';
    const label = this.#label(style, this.#countsOf(lists[0], style), level, attribute(item, 'start-value'));
    return { label: label ?? '-', level };
  }

  heading(element: Element, level: number): Shape['item'] {
    if (attribute(element, 'is-list-header') === 'true') return undefined;
    const label = this.#label('', this.#headings, Math.min(level, LEVELS) - 1, attribute(element, 'start-value'));
    return label ? { label, level: 0 } : undefined;
  }

  #countsOf(list: Element, style: string): number[] {
    const continues = attribute(list, 'continue-numbering') === 'true' ? `style ${style}` : '';
    const counts = this.#counts.get(list) ?? this.#earlier.get(attribute(list, 'continue-list') ?? continues) ?? [];
    this.#counts.set(list, counts);
    this.#earlier.set(`style ${style}`, counts).set(attribute(list, 'id') ?? ' ', counts);
    return counts;
  }

  #label(style: string, counts: number[], level: number, start: string | undefined): string | undefined {
    const rules = this.styles.get(style)?.children ?? [];
    const setting = (at: number, name: string): string | undefined =>
      attribute(
        rules.find((each) => Number(attribute(each, 'level')) === at + 1),
        name,
      );
    const first = (at: number): number => Number(setting(at, 'start-value') ?? 1);
    for (let at = 0; at < level; at++) counts[at] ??= first(at);
    counts[level] = start === undefined ? (counts[level] ?? first(level) - 1) + 1 : Number(start);
    counts.length = level + 1;
    const format = setting(level, 'num-format');
    if (!format) return format;
    const shown = counts.map((count, at) => numeral(count, setting(at, 'num-format') ?? '1'));
    const number = shown.slice(-(Number(setting(level, 'display-levels')) || 1)).join('.');
    return `${setting(level, 'num-prefix') ?? ''}${number}${setting(level, 'num-suffix') ?? ''}`.trim().slice(0, 100);
  }
}
