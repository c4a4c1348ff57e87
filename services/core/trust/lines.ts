/**
 * Fair turns between the families of leases.
 *
 * Each family has a *line*. A call waits there for a *place*, before its body is read. Its start, and each later slice of
 * its work, is a *step*. Lines take steps in rotation, however many calls each holds, and one that outweighs another
 * caller rests in between.
 *
 * A turn of the event loop has one step. People are served between any two, and so is a new connection, of which libuv
 * accepts only one in a turn.
 */
import { NasError } from '../base/errors.ts';
import { LIMITS, MINUTE } from '../base/limits.ts';
import { ThreadTime } from './thread-time.ts';

/** A client that has gone without a word must not keep its family's places. */
const PLACE_KEPT_MS = MINUTE;
/** A body no larger than this is in the socket's buffers anyway. */
const SLIGHT_BYTES = 64 * 1024;

export interface Claim {
  /** What its body will take in memory. */
  bytes: number;
  start(): void;
}

interface Line {
  family: string;
  waiting: Set<Claim>;
  placed: Map<Claim, NodeJS.Timeout>;
  bytes: number;
  steps: (() => void)[];
  /** It is resting, ready, or taking its step. */
  isOut: boolean;
}

const weightOf = ({ bytes }: Claim): number => (bytes > SLIGHT_BYTES ? Math.min(bytes, LIMITS.bodyBytes) : 0);

export class Lines {
  readonly time = new ThreadTime();
  readonly #lines = new Map<string, Line>();
  /** The lines whose next call waits for room for its body, in the order in which they get it. */
  readonly #cramped = new Set<Line>();
  readonly #ready = new Set<Line>();
  #isStepping = false;
  #bytes = 0;

  join(family: string, claim: Claim): void {
    const line = this.#lineOf(family);
    if (line.waiting.size >= LIMITS.waitingCalls) {
      const message = `This lease and its family have ${LIMITS.waitingCalls} calls waiting. Let those end, then try again.`;
      throw new NasError('rate_limited', message, { retry_after: 1 });
    }
    line.waiting.add(claim);
    this.#place(line);
  }

  /** Whether it had its place yet or not. Idempotent. */
  leave(family: string, claim: Claim): void {
    const line = this.#lines.get(family);
    if (!line) return;
    clearTimeout(line.placed.get(claim));
    if (line.placed.delete(claim)) this.#count(line, -weightOf(claim));
    line.waiting.delete(claim);
    this.#place(line);
    if (weightOf(claim) > 0) for (const cramped of [...this.#cramped]) this.#place(cramped);
    this.#forgetIfEmpty(line);
  }

  /** For a call that is under way. */
  nextStep(family: string): Promise<void> {
    return new Promise((resolve) => this.#ask(this.#lineOf(family), resolve, true));
  }

  /** How many of a family's calls have a place, and how many wait for one. */
  lengthOf(family: string): { placed: number; waiting: number } {
    const line = this.#lines.get(family);
    return { placed: line?.placed.size ?? 0, waiting: line?.waiting.size ?? 0 };
  }

  #place(line: Line): void {
    for (const claim of line.waiting) {
      const bytes = weightOf(claim);
      if (line.placed.size >= LIMITS.callsAtOnce || line.bytes + bytes > LIMITS.bodyBytes) break;
      const [first = line] = this.#cramped;
      if (bytes > 0 && (first !== line || this.#bytes + bytes > LIMITS.bodyBytesAtOnce)) {
        this.#cramped.add(line);
        return;
      }
      this.#cramped.delete(line);
      line.waiting.delete(claim);
      line.placed.set(claim, setTimeout(() => this.leave(line.family, claim), PLACE_KEPT_MS).unref());
      this.#count(line, bytes);
      this.#ask(line, () => claim.start(), line.placed.size > 1);
    }
    this.#cramped.delete(line);
  }

  #ask(line: Line, step: () => void, isPressing: boolean): void {
    line.steps.push(step);
    if (!line.isOut) this.#advance(line, isPressing);
  }

  #advance(line: Line, isPressing: boolean): void {
    line.isOut = line.steps.length > 0;
    if (!line.isOut) return this.#forgetIfEmpty(line);
    const rest = this.time.restFor(line.family, isPressing, line.placed.size + line.waiting.size > 1);
    const getReady = (): void => {
      this.#ready.add(line);
      this.#step();
    };
    if (rest > 0) setTimeout(getReady, rest);
    else getReady();
  }

  #step(): void {
    const [line] = this.#ready;
    if (!line || this.#isStepping) return;
    this.#ready.delete(line);
    this.#isStepping = true;
    setImmediate(() => {
      this.#isStepping = false;
      this.#advance(line, true);
      this.#step();
    });
    this.time.begin(line.family);
    line.steps.shift()?.();
  }

  #count(line: Line, bytes: number): void {
    line.bytes += bytes;
    this.#bytes += bytes;
  }

  #lineOf(family: string): Line {
    const known = this.#lines.get(family);
    const line = known ?? { family, waiting: new Set(), placed: new Map(), bytes: 0, steps: [], isOut: false };
    if (!known) this.#lines.set(family, line);
    return line;
  }

  #forgetIfEmpty({ family, isOut, waiting, placed }: Line): void {
    if (!isOut && waiting.size + placed.size === 0) this.#lines.delete(family);
  }
}
