import type { Range } from '../../core/features/mounts/ranges.ts';

/** Some of a file's positions, as ranges that are in order and do not touch. */
export class RangeSet {
  readonly #spans: { start: number; end: number }[] = [];

  get count(): number {
    return this.#spans.length;
  }

  list(): Range[] {
    return this.#spans.map(({ start, end }) => [start, end - start]);
  }

  add(start: number, end: number): void {
    if (start >= end) return;
    const first = this.#firstReaching(start);
    const joined = { start, end };
    let next = first;
    for (let span; (span = this.#spans[next]) && span.start <= end; next++)
      Object.assign(joined, { start: Math.min(joined.start, span.start), end: Math.max(joined.end, span.end) });
    this.#spans.splice(first, next - first, joined);
  }

  /** Drops every position from `end` on. */
  cut(end: number): void {
    const [across] = this.#spans.splice(this.#firstReaching(end));
    if (across) this.add(across.start, end);
  }

  /** What it lacks between two positions. */
  gaps(start: number, end: number): Range[] {
    const gaps: Range[] = [];
    for (let [at, next] = [start, this.#firstReaching(start)]; at < end; next++) {
      const span = this.#spans[next];
      const stop = Math.min(end, span?.start ?? end);
      if (stop > at) gaps.push([at, stop - at]);
      at = span?.end ?? end;
    }
    return gaps;
  }

  #firstReaching(position: number): number {
    let [low, high] = [0, this.#spans.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if ((this.#spans[middle]?.end ?? 0) < position) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}
