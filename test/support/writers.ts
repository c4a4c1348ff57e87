/** Agents that write and merge until their box dies, and remember what it acknowledged. */
import { expect } from 'vitest';
import { ApiError } from '../../services/api/client.ts';

/** A round writes its number to each. The last is too large to be kept in the embedded engine's database. */
const SIZES = { first: 1, 'deep/second': 100, third: 9000 };
const textOf = (round, size) => `${round} `.padStart(5).repeat(size);

export class Writer {
  round = 0;
  merged = 0;
  acknowledged = 0;
  /** Each path's last acknowledged round. */
  written = {};

  constructor(agent, folder) {
    this.agent = agent;
    this.files = Object.entries(SIZES).map(([name, size]) => [`${folder}/${name}`, size]);
  }

  async once() {
    const round = ++this.round;
    for (const [path, size] of this.files) {
      await this.agent.write({ [path]: textOf(round, size) });
      this.written[path] = round;
      this.acknowledged++;
    }
    expect(await this.agent.propose()).toMatchObject({ status: 'merged' });
    this.merged = round;
    this.acknowledged++;
  }

  /** Ends when the connection does. An answer that is an error fails the test. */
  async untilCut() {
    try {
      for (;;) await this.once();
    } catch (error) {
      if (error instanceof ApiError || !(error instanceof TypeError)) throw error;
    }
  }

  async #roundOf(path, size, query) {
    const text = String(await this.agent.bytes(path, query));
    expect(text === textOf(parseInt(text), size), `${path} is whole`).toBe(true);
    return parseInt(text);
  }

  /** What was in flight may have arrived or not. */
  async expectNothingLost() {
    const onMain = new Set();
    for (const [path, size] of this.files) {
      onMain.add(await this.#roundOf(path, size, { branch: 'main' }));
      const onBranch = await this.#roundOf(path, size);
      expect([this.written[path], this.round], path).toContain(onBranch);
      this.written[path] = onBranch;
    }
    expect([[this.merged], [this.round]], 'main is of one round').toContainEqual([...onMain]);
    [this.merged] = onMain;
  }
}

export async function startWriters(count, hire) {
  const writers = [];
  for (let index = 0; index < count; index++) {
    writers.push(new Writer(await hire({ role: `writer-${index}` }), `/writer-${index}`));
    await writers[index].once();
  }
  return writers;
}
