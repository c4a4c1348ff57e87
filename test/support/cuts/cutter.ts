/**
 * Chooses the moment of a kill or a power cut, and counts what it caught in flight. A cut is aimed at a fraction of one step,
 * going by how long that step last took, so it falls inside the step on a quick machine and on a slow one.
 */
import { setTimeout as sleep } from 'node:timers/promises';

const LEAST_REST_MS = 15;

export class Cutter {
  /** By step: how many cuts fell inside it. */
  counts = {};
  isCut = false;
  #took = {};
  #open = new Set();
  #aim;

  /** Runs the loops until the cut has ended them all. Gives the steps that were under way at that moment. */
  async run(loops, { step, fraction, alongWith = [] }, cut) {
    const { promise: due, resolve: fire } = Promise.withResolvers();
    const caught = new Set();
    let underWay = [];
    this.isCut = false;
    this.#aim = {
      step,
      fraction,
      caught,
      fire: () => {
        if (this.isCut || !alongWith.every((other) => this.isUnderWay(other))) return;
        this.isCut = true;
        underWay = [...this.#open].map((each) => each.step);
        fire(cut());
      },
    };
    const untilCut = async (loop) => {
      try {
        while (!this.isCut) await loop();
      } catch (error) {
        // That is how fetch says that a connection has ended. Any other error, and one before the cut, fails the test.
        if (!this.isCut || !(error instanceof TypeError)) throw error;
      }
    };
    try {
      await Promise.all([due, ...loops.map(untilCut)]);
    } finally {
      this.isCut = true;
    }
    [this.#aim, this.isCut] = [undefined, false];
    for (const each of caught) this.counts[each] = (this.counts[each] ?? 0) + 1;
    return underWay;
  }

  /** It counts as cut if it then got no answer. With `outlives`, its server may live on, and an answer counts too. */
  async during(step, work, { outlives = false } = {}) {
    if (this.isCut) throw new TypeError('The box is gone.');
    const [aim, start, open] = [this.#aim, performance.now(), { step }];
    // An answer that has come already is taken in first.
    const fire = () => setImmediate(() => this.#open.has(open) && aim.fire());
    // Unless the cut is to come at once, a step that has never been timed is only timed.
    const isAimedAt = aim?.step === step && (step in this.#took || aim.fraction === 0);
    const timer = isAimedAt ? setTimeout(fire, aim.fraction * (this.#took[step] ?? 0)) : undefined;
    this.#open.add(open);
    try {
      const result = await work();
      if (!this.isCut) this.#took[step] = performance.now() - start;
      else if (outlives) aim.caught.add(step);
      // It was over before the cut came, so the next try comes sooner.
      if (timer) aim.fraction /= 2;
      return result;
    } catch (error) {
      aim?.caught.add(step);
      throw error;
    } finally {
      clearTimeout(timer);
      this.#open.delete(open);
    }
  }

  isUnderWay(step) {
    return this.#open.values().some((each) => each.step === step);
  }

  /** Asks until the answer is true, and leaves the box most of its time. */
  async until(ask) {
    for (;;) {
      const start = performance.now();
      if (await ask()) return;
      await sleep(Math.max(LEAST_REST_MS, 2 * (performance.now() - start)));
      if (this.isCut) throw new TypeError('The box is gone.');
    }
  }
}
