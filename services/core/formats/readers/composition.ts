/** A text that is put together from sheets, slides, chapters or other files, each of which is a section. */
import { countLines } from '../../base/text.ts';
import type { Extract, Section } from '../extract.ts';
import { oneLine } from './notation.ts';
import type { Reading } from './reader.ts';

/** A member that is larger is unpacked only if its start shows that it has words. */
const SMALL_BYTES = 64 * 1024;
const PROBLEMS_NAMED = 3;

/** An attachment, or a member of an archive. */
export interface Enclosure {
  name: string;
  size: number;
  start?(): Promise<Buffer>;
  read(): Promise<Buffer> | Buffer;
}

export class Composition {
  readonly #blocks: string[] = [];
  readonly #sections: Section[] = [];
  readonly #problems: string[] = [];
  readonly #marks: Pick<Extract, 'recognised' | 'unrecognised'> = {};
  #line = 1;

  /** The title is only for the outline. `within` is counted from the text's second line, after a heading. */
  add(title: string, text: string, within: Section[] = []): void {
    const block = `${text.trimEnd()}\n`;
    const [first, last] = [this.#line, this.#line + countLines(block) - 1];
    this.#blocks.push(block);
    this.#sections.push({ title: oneLine(title), first, last });
    for (const inner of within) {
      const place = { first: Math.min(first + inner.first, last), last: Math.min(first + inner.last, last) };
      this.#sections.push({ title: `${oneLine(title)} > ${inner.title}`, ...place });
    }
    this.#line = last + 2;
  }

  addHeaded(title: string, text: string, within?: Section[]): void {
    this.add(title, `# ${oneLine(title)}\n${text}`, within);
  }

  lacks(problem: string): void {
    this.#problems.push(problem);
  }

  /** One that cannot be read is named with the cause, and the rest are still read. */
  async enclose(label: string, file: Enclosure, reading: Reading): Promise<void> {
    const [name, title] = [oneLine(file.name), `${label}: ${file.name}`];
    try {
      const { text, sections, problem, recognised, unrecognised } = await wordsOf(file, reading);
      if (problem) this.lacks(`${name}: ${problem}`);
      if (recognised) this.#marks.recognised = true;
      if (unrecognised) this.#marks.unrecognised = true;
      this.addHeaded(title, text, sections);
    } catch (error) {
      const cause = oneLine((error as Error).message)
        .slice(0, 200)
        .replace(/\.$/, '');
      this.lacks(`${name} could not be read: ${cause}`);
      this.addHeaded(title, `[Not read: ${cause}.]`);
    }
  }

  done(): Extract {
    const more = this.#problems.length - PROBLEMS_NAMED;
    const problem = [...this.#problems.slice(0, PROBLEMS_NAMED), ...(more > 0 ? [`and ${more} more`] : [])].join('; ');
    return { text: this.#blocks.join('\n'), sections: this.#sections, ...this.#marks, ...(problem && { problem }) };
  }
}

async function wordsOf(file: Enclosure, reading: Reading): Promise<Extract> {
  const { name, size } = file;
  const { allowance, comparing } = reading;
  const start = size > SMALL_BYTES ? await file.start?.() : undefined;
  const whole = start ? undefined : await file.read();
  const { kind, mediaType, markup } = await reading.kindOf(name, start ?? whole ?? Buffer.alloc(0));
  const described = `[${mediaType}, ${size} bytes]`;
  if (kind !== 'text' && whole) comparing?.attachments.push(whole);
  if (kind === 'binary' || kind === 'video') return { text: described };
  if (kind !== 'text') allowance.take('parsed', 1);
  const extract = await allowance.within(async () => reading.inner(name, whole ?? (await file.read())));
  // Empty lines keep a page's words level with its source, and a page of a PDF can be asked for. Neither holds in here.
  if (markup) return { text: extract.text.replace(/^\n+|(?<=\n\n)\n+/g, '') };
  const text = extract.pages ? extract.text.replace(/ To see it, read with page \d+\./g, '') : extract.text;
  return { ...extract, text: text.trim() || kind === 'text' ? text : described };
}
