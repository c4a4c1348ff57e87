import { Ticket } from '../../trust/ticket.ts';
import type { Host } from './host.ts';
import type { JobName, Jobs } from './jobs.ts';
import { Parser, type SandboxLimits } from './parser.ts';
import { Turns } from './turns.ts';

export { Unreadable, type SandboxLimits } from './parser.ts';

export interface SandboxOptions {
  /** How many askers are served at once. */
  processes?: number;
  nice?: number;
}

/**
 * Runs parsers on people's files, in confined processes that may be killed. A worker thread would not do: its limits
 * leave out buffers and native memory, and a crash in native code would take the server along.
 */
export class Sandbox {
  readonly #parsers: Parser[];
  readonly #turns: Turns<Parser>;

  constructor(limits: SandboxLimits, { processes = 1, nice = 0 }: SandboxOptions = {}) {
    this.#parsers = Array.from({ length: processes }, () => new Parser(limits, nice));
    this.#turns = new Turns(this.#parsers);
  }

  /** `input` is called when the job's turn comes, so that waiting jobs hold no file in memory. Askers take turns. */
  run<Name extends JobName>(
    name: Name,
    input: () => Promise<Parameters<Jobs[Name]>> | Parameters<Jobs[Name]>,
    { asker = Ticket.current()?.family ?? '', host = {} }: { asker?: string; host?: Partial<Host> } = {},
  ): Promise<Awaited<ReturnType<Jobs[Name]>>> {
    return this.#turns.take(asker, async (parser) => parser.run({ name, input: await input() }, host)) as never;
  }

  stop(): void {
    for (const parser of this.#parsers) parser.stop();
  }
}
