/** The owner, who saves letters as an editor does and copies scans in, through Samba. */
import { hash } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';
import { expect } from 'vitest';
import { listedSums, sumsOf } from './chores.ts';

const LETTERS = 5;
/** Long enough for a letter to settle between two of its saves. */
const PAUSE_MS = 100;
const isTemporary = (path) => path.endsWith('.tmp');
const within = (folder, files) =>
  Object.fromEntries(Object.entries(files).filter(([path]) => path.startsWith(`${folder}/`) && !isTemporary(path)));

export class Person {
  acknowledged = 0;
  /** By path, what Samba last acknowledged. */
  #files = {};
  /** By path, the sums of all that she began to save there, from the one that main was last seen to have. */
  #versions = {};
  #onMain = new Set();
  /** A copy that lost its power stays as far as it got, as on any NAS, until she makes it again. */
  #torn = new Set();
  #unanswered;
  #batch = 0;

  /** `share` is one of clients.ts. */
  constructor(share, owner, cutter) {
    Object.assign(this, { share, owner, cutter });
  }

  get #scans() {
    return `/own/scans/${this.#batch}`;
  }

  /** The next save, or the one that was cut. */
  async save() {
    const work = () => this.share.save((this.#unanswered ??= this.#next()));
    await this.cutter.during('save', work, { outlives: true });
    this.#files[this.#unanswered.path] = this.#unanswered.content;
    this.#unanswered = undefined;
    this.acknowledged++;
  }

  async saveAndPause() {
    await this.save();
    await setTimeout(PAUSE_MS);
  }

  /** Follows the box as it takes one parcel of her saves to main, on a branch that lasts just so long. */
  async watchParcel() {
    const parcel = async () => {
      const { branches } = await this.owner.call('branches/list');
      return branches.find(({ branch }) => branch.startsWith('personal/owner/share/'))?.branch;
    };
    let seen;
    await this.cutter.until(async () => (seen = await parcel()));
    await this.cutter.during('share merge', () => this.cutter.until(async () => (await parcel()) !== seen));
  }

  /** The share has each of her latest saves. Main may be behind, but has only whole ones, and never goes back. */
  async expectNothingLost() {
    const cut = this.#unanswered;
    if (cut && !cut.temporary) this.#torn.add(cut.path);
    for (const folder of ['/own/letters', this.#scans]) {
      const [found, wanted] = [await this.share.sums(folder), sumsOf(within(folder, this.#files))];
      const isThere = cut && found[cut.path] && (!cut.temporary || found[cut.path] === hash('sha256', cut.content));
      if (isThere) wanted[cut.path] = found[cut.path];
      expect(within(folder, found), `${folder} in the share`).toEqual(wanted);
    }
    if (cut) await this.save();
    this.#batch++;

    const main = within('/own', await listedSums(this.owner, '/own', 'main'));
    expect([...this.#onMain.difference(new Set(Object.keys(main)))], 'gone from main').toEqual([]);
    this.#onMain = new Set(Object.keys(main));
    for (const path of this.#onMain.difference(this.#torn)) {
      expect(this.#versions[path], `${path} in main`).toContain(main[path]);
      this.#versions[path].splice(0, this.#versions[path].indexOf(main[path]));
    }
  }

  /** At rest main has every save and nothing else of hers, and the share equals main. */
  async expectInStep(eventually) {
    await eventually(async () => {
      expect((await this.owner.call('operator/shares/list')).shares).toContainEqual(
        expect.objectContaining({ person: 'owner', state: 'in_step' }),
      );
      expect(await listedSums(this.owner, '/own', 'main')).toEqual(sumsOf(this.#files));
    });
    this.#torn.clear();
    expect(await this.share.sums('')).toEqual(await listedSums(this.owner, '/', 'main'));
  }

  /** By a word that is in it. */
  get hits() {
    const [word] = /\w+(?=\n$)/.exec(this.#files['/own/letters/0.txt']);
    return { [word]: ['/own/letters/0.txt'] };
  }

  #next() {
    const number = this.acknowledged;
    const letter = `/own/letters/${(number / 2) % LETTERS}.txt`;
    const save =
      number % 2
        ? // Past the size from which both engines keep a file by itself, or clone it.
          { path: `${this.#scans}/${number}.txt`, content: `${`scan ${number}`.padEnd(99)}\n`.repeat(400) }
        : {
            path: letter,
            content: `${this.#files[letter] ?? ''}paragraph${number}\n`,
            temporary: `/own/letters/~WRD${number}.tmp`,
          };
    (this.#versions[save.path] ??= []).push(hash('sha256', save.content));
    return save;
  }
}
