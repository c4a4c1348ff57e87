/** The sheets of an OpenDocument, whose cells hold their values as they were displayed. */
import type { Reading } from './reader.ts';
import { columnName, type Sheet } from './sheets.ts';
import { attribute, foldedText, type Element } from './xml.ts';

/** So that a cell that is repeated a million times costs about what it takes in memory. */
const CELL_CHARACTERS = 8;

/** LibreOffice's largest sheet has this many rows. An infinite count would spoil the allowance's sums. */
const MOST_TIMES = 2 ** 24;

const times = (element: Element, name: string): number =>
  Math.min(Math.max(1, parseInt(attribute(element, name) ?? '') || 1), MOST_TIMES);

export class OpenSheets {
  readonly sheets: Sheet[] = [];
  readonly hiddenStyles = new Set<string | undefined>();
  readonly #reading: Reading;
  #rows: Sheet['rows'] = [];
  #merged: string[] = [];
  #cells = new Map<number, string>();
  #row = 1;
  #column = 0;

  constructor(reading: Reading) {
    this.#reading = reading;
  }

  cell(element: Element): void {
    const stored = ['value', 'date-value', 'string-value', 'formula'].map((name) => attribute(element, name));
    // A comment comes first in the file, and is read after the value.
    const isComment = ({ name }: Element): number => Number(name === 'annotation');
    element.children.sort((a, b) => isComment(a) - isComment(b));
    const shown = foldedText(element).trim() || (stored.find((value) => value !== undefined) ?? '');
    const text = this.#reading.comparing ? `${shown} ${stored[3] ?? ''}`.trim() : shown;
    const count = times(element, 'number-columns-repeated');
    const [across, down] = [times(element, 'number-columns-spanned'), times(element, 'number-rows-spanned')];
    if (across * down > 1)
      this.#merged.push(
        `${columnName(this.#column)}${this.#row}:${columnName(this.#column + across - 1)}${this.#row + down - 1}`,
      );
    if (text) this.#reading.allowance.take('characters', (count - 1) * CELL_CHARACTERS);
    for (let at = 0; text && at < count; at++) this.#cells.set(this.#column + at, text);
    this.#column += count;
  }

  row(element: Element): void {
    const [count, cells] = [times(element, 'number-rows-repeated'), this.#cells];
    this.#reading.allowance.take('characters', (count - 1) * cells.size * CELL_CHARACTERS);
    for (let at = 0; cells.size && at < count; at++) this.#rows.push({ number: this.#row + at, cells });
    [this.#row, this.#column, this.#cells] = [this.#row + count, 0, new Map<number, string>()];
  }

  table(element: Element, notes: string[]): void {
    const isHidden = this.hiddenStyles.has(attribute(element, 'style-name'));
    this.sheets.push({
      name: attribute(element, 'name') ?? '',
      isHidden,
      rows: this.#rows,
      merged: this.#merged,
      notes,
    });
    [this.#rows, this.#merged, this.#row] = [[], [], 1];
  }
}
