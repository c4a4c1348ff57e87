import { cell, paragraph, row } from './notation.ts';

/** An RTF file's body, or a header, note or text box. */
export class Story {
  readonly kind: string;
  blocks = '';
  words = '';
  label?: string;
  cells: string[] = [];
  /** Text boxes, which come after the paragraph that they are anchored in. */
  after = '';
  #inTable = false;

  constructor(kind = '') {
    this.kind = kind;
  }

  endParagraph(heading?: number, level = 0): void {
    const item = this.label === undefined ? undefined : { label: this.label, level };
    const text = paragraph(this.words.trimEnd(), { heading, item }) + this.after;
    this.blocks += (this.#inTable && text ? '\n' : '') + text;
    this.#inTable &&= !text;
    [this.words, this.after, this.label] = ['', '', undefined];
  }

  endCell(): void {
    this.cells.push(cell(`${this.label ?? ''} ${this.words} ${this.after}`));
    [this.words, this.after, this.label] = ['', '', undefined];
  }

  endRow(): void {
    if (this.cells.length === 0) return;
    this.blocks += row(this.cells.splice(0));
    this.#inTable = true;
  }

  done(): string {
    this.endRow();
    this.endParagraph();
    return this.blocks;
  }
}
