import type { Commit } from './catalog.ts';
import type { Stay } from './holdings.ts';

/** Some commits, to be asked quickly which of them have a version. */
export class CommitSet {
  readonly #layers: Map<number, Commit[]>;

  constructor(commits: Iterable<Commit>) {
    this.#layers = Map.groupBy(commits, ({ layer }) => layer);
    for (const ofLayer of this.#layers.values()) ofLayer.sort((a, b) => a.seq - b.seq);
  }

  /** The newest that has it. */
  holder({ layer, since, until }: Stay): Commit | undefined {
    const commits = this.#layers.get(layer) ?? [];
    let [low, high] = [0, commits.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if ((commits[middle] as Commit).seq < (until ?? Infinity)) low = middle + 1;
      else high = middle;
    }
    const last = commits[low - 1];
    return last && last.seq >= since ? last : undefined;
  }
}
