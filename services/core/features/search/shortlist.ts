import { sorted } from '../../../storage/slices.ts';
import { byKey, type PathKey } from '../../base/paths.ts';
import type { Ask } from './channel.ts';
import type { Host } from './host.ts';
import type { Match, Request, Results } from './ranking.ts';

const ADMITTED_AT_ONCE = 250;

const lineOf = ({ snippet }: Match): number => snippet?.lines?.first ?? 0;
const inOrder = (a: Match, b: Match): number => byKey(a, b) || lineOf(a) - lineOf(b);

/** Keeps the first matches by path and line, of any number that come in any order, if the host admits them. */
export class Shortlist {
  readonly #host: Ask<Host>;
  readonly #request: Request;
  #offered: Match[] = [];
  #kept: Match[] = [];
  #count = 0;
  /** No match after this one can be among the first. */
  #last: Match | undefined;

  constructor(host: Ask<Host>, request: Request) {
    this.#host = host;
    this.#request = request;
  }

  wants(key: PathKey, line = 0): boolean {
    const last = this.#last;
    return this.#request.counting || !last || key < last.key || (key === last.key && line < lineOf(last));
  }

  /** The caller waits for a promise. */
  add(match: Match): Promise<void> | undefined {
    return this.#offered.push(match) >= ADMITTED_AT_ONCE ? this.#offer() : undefined;
  }

  async results(): Promise<Results> {
    if (this.#offered.length) await this.#offer();
    await this.#trim();
    return { matches: this.#kept, count: this.#count };
  }

  async #offer(): Promise<void> {
    const offered = this.#offered.splice(0);
    const files = offered.map(({ key, hash, node }) => ({ key, hash, node }));
    const verdicts = await this.#host('admit', this.#request.search, files);
    const admitted = offered.filter((_, at) => verdicts[at]);
    this.#count += admitted.length;
    this.#kept.push(...admitted);
    if (this.#kept.length >= 2 * this.#request.most) await this.#trim();
  }

  /** A line of HTML may match both as source and as words. The first to come stays. */
  async #trim(): Promise<void> {
    const { most } = this.#request;
    const all = await sorted(this.#kept, inOrder);
    this.#kept = all.filter((match, at) => at === 0 || inOrder(match, all[at - 1] as Match) !== 0).slice(0, most);
    this.#last = this.#kept[most - 1];
  }
}
