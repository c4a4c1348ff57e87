/** All that is under way when a box is killed or loses its power, and what must hold afterwards. */
import * as fc from 'fast-check';
import { expect, vi } from 'vitest';
import { startWriters } from '../writers.ts';
import { Chore, shelves, tallies } from './chores.ts';
import { Cutter } from './cutter.ts';
import { Person } from './person.ts';

export const STEPS = ['share merge', 'indexing', 'move merge', 'bulk', 'move', 'bulk merge', 'save', 'write', 'merge'];

const WORKLOADS = { merge: 'write', 'bulk merge': 'bulk', 'move merge': 'move' };

/** More notes than are synced one by one, and more books than fit the engines' simple batch. */
const FULL_SIZE = { writers: 3, notes: 40, booksOnShelf: 105 };

export class Workloads {
  #cutter = new Cutter();

  /** `share` is one of clients.ts. `patience` is for what the box does by itself. */
  static async start(box, share, { patience, size = FULL_SIZE }) {
    const workloads = new Workloads(box.owner, patience);
    await workloads.#start(box, share, size);
    return workloads;
  }

  constructor(owner, patience) {
    this.owner = owner;
    this.eventually = (check) => vi.waitFor(check, { timeout: patience, interval: patience / 300 });
  }

  /** By step: how many cuts fell inside it. A share's merge is watched only when the cut is aimed at it. */
  get counts() {
    return Object.fromEntries(STEPS.map((step) => [step, this.#cutter.counts[step] ?? 0]));
  }

  get progress() {
    const acknowledged = [...this.writers, ...this.chores, this.person].reduce((sum, one) => sum + one.acknowledged, 0);
    const counts = Object.entries(this.counts).map((pair) => pair.join(' '));
    return `${acknowledged} acknowledged. Cut in flight: ${counts.join(', ')}.`;
  }

  /** Where each cut falls. A step that no cut has caught yet goes before the one that was drawn. */
  async *aims(seed, count) {
    const drawn = fc.tuple(fc.constantFrom(...STEPS), fc.integer({ min: 0, max: 99 }));
    for (const [step, percent] of await fc.sample(fc.noBias(drawn), { seed, numRuns: count }))
      yield { step: STEPS.find((each) => !this.counts[each]) ?? step, fraction: percent / 100 };
  }

  /** Works until `cut` has ended the box. Gives the steps that were under way then. */
  cutAt(aim, cut) {
    const cutter = this.#cutter;
    const saving = () => this.person.saveAndPause();
    const others = [
      ...this.writers.map((writer) => () => writer.once()),
      ...this.chores.map((chore) => () => chore.step()),
      () => this.#index(),
    ];
    if (aim.step !== 'share merge') return cutter.run([saving, ...others], aim, cut);
    // Watching for a parcel is dear, and so is working at full speed for the second or two until one leaves.
    const withParcel = (loop) => () => cutter.until(() => cutter.isUnderWay(aim.step)).then(loop);
    return cutter.run([saving, () => this.person.watchParcel(), ...others.map(withParcel)], aim, cut);
  }

  /** For a single cut, which comes when the indexer is at work and the person is saving. Gives the workloads that it caught. */
  async cutAmidAll(cut) {
    const aim = { step: 'indexing', fraction: 0, alongWith: ['save'] };
    const workloads = (await this.cutAt(aim, cut)).map((step) => WORKLOADS[step] ?? step);
    return [...new Set(workloads)].sort();
  }

  /** After each cut. Its cost does not grow with their number. */
  async expectNothingLost() {
    await this.person.expectNothingLost();
    for (const each of [...this.writers, ...this.chores]) await each.expectNothingLost();
    for (const { kind, merged } of this.chores) await this.#expectHits(kind.hitsAfter(merged));
  }

  /** Now and then, and at the end. It waits for the share, and reads all that the box keeps. */
  async expectAllWell() {
    await this.person.expectInStep(this.eventually);
    await this.#expectHits(this.person.hits);
    for (const chore of this.chores) await chore.expectHistory();
    expect((await this.owner.call('operator/gates/list')).gates).toEqual([]);
    expect((await this.owner.call('operator/proposals/list', { status: 'conflicted' })).proposals).toEqual([]);
    await this.owner.expectClean();
  }

  expectEachWasCut() {
    expect(STEPS.filter((step) => !this.counts[step])).toEqual([]);
  }

  /** Each step is taken once, which also tells the cutter how long it takes. */
  async #start(box, share, { writers, notes, booksOnShelf }) {
    const cutter = this.#cutter;
    this.person = new Person(share, this.owner, cutter);
    for (let saves = 0; saves < 2; saves++) await this.person.save();
    this.writers = await startWriters(writers, box.hire, (step, work) => cutter.during(step, work));
    this.chores = [];
    for (const kind of [tallies(notes), shelves(booksOnShelf)]) {
      const chore = await Chore.start(box, cutter, kind);
      while (!chore.merged) await chore.step();
      this.chores.push(chore);
    }
    await this.eventually(async () =>
      expect(await this.owner.stat('/own', 'main')).toMatchObject({ type: 'directory' }),
    );
  }

  /** A search sets the indexer going, and is answered when it has caught up with main. */
  async #index() {
    await this.#cutter.until(async () => (await this.owner.call('operator/search/status')).merges_waiting > 0);
    await this.#cutter.during('indexing', () => this.owner.found('nowhere', { branch: 'main' }));
  }

  async #expectHits(hits) {
    for (const [query, paths] of Object.entries(hits))
      await this.eventually(async () => {
        const request = { query, branch: 'main', paths_only: true, budget_tokens: 100_000 };
        expect((await this.owner.call('files/search', request)).paths.sort(), query).toEqual(paths.toSorted());
      });
  }
}
