/** Agents that write and merge, and remember what their box acknowledged. */
import { expect } from 'vitest';

/** A round writes its number to each. The last is too large to be kept in the embedded engine's database. */
const SIZES = { first: 1, 'deep/second': 100, third: 9000 };
const textOf = (round, size) => `${round} `.padStart(5).repeat(size);

export class Writer {
  round = 0;
  merged = 0;
  acknowledged = 0;
  /** Each path's last acknowledged round. */
  written = {};

  /** `during` is given the name of each step, and takes it. */
  constructor(agent, folder, during) {
    this.agent = agent;
    this.during = during;
    this.files = Object.entries(SIZES).map(([name, size]) => [`${folder}/${name}`, size]);
  }

  async once() {
    const round = ++this.round;
    for (const [path, size] of this.files) {
      await this.during('write', () => this.agent.write({ [path]: textOf(round, size) }));
      this.written[path] = round;
      this.acknowledged++;
    }
    expect(await this.during('merge', () => this.agent.propose())).toMatchObject({ status: 'merged' });
    this.merged = round;
    this.acknowledged++;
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

export async function startWriters(count, hire, during = (_, work) => work()) {
  const writers = [];
  for (let index = 0; index < count; index++) {
    writers.push(new Writer(await hire({ role: `writer-${index}` }), `/writer-${index}`, during));
    await writers[index].once();
  }
  return writers;
}
