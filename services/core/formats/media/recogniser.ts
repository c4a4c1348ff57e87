import type { Extract } from '../extract.ts';
import { Parser, Unreadable, type SandboxLimits } from '../sandbox/parser.ts';
import { Turns } from '../sandbox/turns.ts';
import { BrokenTesseract, findTesseract, NO_TESSERACT, wordsBy, type Tesseract } from './tesseract.ts';
import type { Transcripts } from './transcripts.ts';

export interface Scan {
  hash: string;
  name: string;
  asker?: string;
  load(): Promise<Buffer>;
  /** Its text without that of its scans. */
  quick: Extract;
}

/** Recognises the text of scans, in processes of its own, so that no other reading waits behind it. */
export class Recogniser {
  readonly transcripts: Transcripts;
  readonly #limits: SandboxLimits;
  readonly #nice: number;
  readonly #parsers: Parser[];
  readonly #turns: Turns<Parser>;
  readonly #stop = new AbortController();
  #tesseract: Tesseract | undefined;

  constructor(
    transcripts: Transcripts,
    limits: SandboxLimits,
    { processes, nice }: { processes: number; nice: number },
  ) {
    this.transcripts = transcripts;
    this.#limits = limits;
    this.#nice = nice;
    this.#parsers = Array.from({ length: processes }, () => new Parser(limits, nice));
    this.#turns = new Turns(this.#parsers);
  }

  async recognise(scan: Scan): Promise<Extract> {
    const { hash, asker = '', quick } = scan;
    // Looked for again each time, so that installing it needs no restart.
    const tesseract = (this.#tesseract ??= await findTesseract());
    if (!tesseract) return { ...quick, problem: NO_TESSERACT };
    const { transcripts } = this;
    // It is claimed only when its turn comes, so that a reader never waits for a place in the background's queue.
    return (
      transcripts.find(hash) ??
      this.#turns.take(
        asker,
        (parser) => transcripts.find(hash) ?? transcripts.keep(hash, this.#run(parser, tesseract, scan)),
      )
    );
  }

  stop(): void {
    this.#stop.abort();
    for (const parser of this.#parsers) parser.stop();
  }

  async #run(parser: Parser, tesseract: Tesseract, scan: Scan): Promise<Extract> {
    const words = wordsBy(tesseract, this.#limits, this.#nice, this.#stop.signal);
    try {
      const extract = await parser.run({ name: 'extract', input: [scan.name, await scan.load(), true] }, { words });
      return { ...(extract as Extract), unrecognised: undefined };
    } catch (error) {
      if (error instanceof Unreadable) return { ...scan.quick, unrecognised: undefined, problem: error.message };
      if (!(error instanceof BrokenTesseract)) throw error;
      this.#tesseract = undefined;
      return { ...scan.quick, problem: error.message };
    }
  }
}
