/** Agents that change many files in one call and merge that, each call under a key. Any of them would show if it were made twice. */
import { hash } from 'node:crypto';
import { unzipSync } from 'fflate';
import { expect } from 'vitest';

export const sumsOf = (files) =>
  Object.fromEntries(Object.entries(files).map(([path, content]) => [path, hash('sha256', content)]));

/** As the catalog has them. */
export async function listedSums(user, path, branch) {
  const { entries } = await user.call('files/list', { path, branch, recursive: true, limit: 10_000 });
  return Object.fromEntries(entries.flatMap(({ type, path, sha256 }) => (type === 'file' ? [[path, sha256]] : [])));
}

/** As the storage has them. `folder` is at the top of the tree. */
async function storedSums(user, folder, branch) {
  const response = await user.client.send(`/zip/home${folder}?${new URLSearchParams({ branch })}`);
  const files = Object.entries(unzipSync(new Uint8Array(await response.arrayBuffer())));
  return sumsOf(
    Object.fromEntries(files.flatMap(([name, bytes]) => (name.endsWith('/') ? [] : [[`/${name}`, bytes]]))),
  );
}

const named = (count, name) => Array.from({ length: count }, (_, at) => name(at));

/** Each round adds a line to every note. */
export function tallies(count) {
  const paths = named(count, (at) => `/notes/${at}.md`);
  return {
    role: 'bulk',
    folder: '/notes',
    call: (round) => ['files/append', { path: '/notes', glob: '*.md', content: `tally${round}\n` }],
    filesAfter(round) {
      const lines = named(round, (at) => `tally${at + 1}\n`).join('');
      return Object.fromEntries(paths.map((path) => [path, `Note ${path}\n${lines}`]));
    },
    hitsAfter: (round) => ({ [`tally${round}`]: paths, [`tally${round + 1}`]: [] }),
  };
}

/** Each round swaps the books of two shelves, in turn by moving the folders and by moving every file. */
export function shelves(count) {
  const [left, right, cart, aside] = ['left', 'right', 'cart', 'aside'].map((name) => `/library/${name}`);
  const books = (kind, shelf) => named(count, (at) => `${shelf}/${kind}-${at}.md`);
  const placesAfter = (round) => (round % 2 ? [right, left] : [left, right]);
  const swap = (by, move) => [move(left, by), move(right, left), move(by, right)];
  const byFolder = swap(aside, (from, to) => ({ action: 'move', from, to }));
  const byFile = swap(cart, (from, to) => ({ action: 'move', from, to, glob: '*.md' }));
  return {
    role: 'move',
    folder: '/library',
    call: (round) => ['files/batch', { steps: round % 2 ? byFile : byFolder }],
    filesAfter(round) {
      const [poems, novels] = placesAfter(round);
      const paths = [...books('poem', poems), ...books('novel', novels)];
      return Object.fromEntries(paths.map((path) => [path, `The text of ${path.split('/').at(-1)}\n`]));
    },
    hitsAfter: (round) => ({ poem: books('poem', placesAfter(round)[0]) }),
  };
}

export class Chore {
  /** The last round that the box acknowledged, on the branch and in main. */
  changed = 0;
  merged = 0;
  /** The last call that was answered, with its reply. */
  #answered;
  #isUnanswered = false;

  static async start(box, cutter, kind) {
    const agent = await box.hire({ role: kind.role });
    const steps = Object.entries(kind.filesAfter(0)).map(([path, content]) => ({ path, content }));
    await agent.call('files/batch', { steps });
    await agent.propose();
    return new Chore(agent, box.owner, cutter, kind);
  }

  constructor(agent, owner, cutter, kind) {
    Object.assign(this, { agent, owner, cutter, kind });
  }

  get acknowledged() {
    return this.changed + this.merged;
  }

  /** Makes the next call, or repeats the one that was cut. */
  async step() {
    const isMerge = this.changed > this.merged;
    const round = this.merged + 1;
    const [name, request] = isMerge ? ['proposals/create', {}] : this.kind.call(round);
    const call = () => this.agent.call(name, { ...request, idempotency_key: `${name} ${round}` });
    const reply = await this.cutter.during(isMerge ? `${this.kind.role} merge` : this.kind.role, () => {
      this.#isUnanswered = true;
      return call();
    });
    [this.#isUnanswered, this.#answered] = [false, { call, reply }];
    if (isMerge) expect([reply.status, reply.unchanged]).toEqual(['merged', undefined]);
    this[isMerge ? 'merged' : 'changed'] = round;
  }

  /** The call that was cut is wholly there or not at all, and after a repeat it is there once. So is the one before it. */
  async expectNothingLost() {
    const target = this.changed > this.merged ? 'main' : this.agent.lease.branch;
    await this.#expectRounds({ mayBeAhead: this.#isUnanswered && target });
    expect(await this.#answered.call()).toEqual(this.#answered.reply);
    if (this.#isUnanswered) await this.step();
    // The bytes on that side were made from those on the other, so reading them checks both.
    await this.#expectRounds({ readWhole: target });
  }

  /** Main's log has each merge once, and nobody else's: a share must not take what it was handed for the person's doing. */
  async expectHistory() {
    const roles = [];
    for await (const { commits } of this.owner.client.pages('operator/commits/list', { path: this.kind.folder }))
      roles.push(...commits.map(({ role }) => role));
    expect(roles).toEqual(Array(1 + this.merged).fill(this.kind.role));
  }

  async #expectRounds({ mayBeAhead, readWhole }) {
    const { folder, filesAfter } = this.kind;
    for (const [branch, round] of Object.entries({ [this.agent.lease.branch]: this.changed, main: this.merged })) {
      const found = await (branch === readWhole ? storedSums : listedSums)(this.owner, folder, branch);
      const next = sumsOf(filesAfter(round + 1));
      const isAhead = branch === mayBeAhead && Object.entries(next).some(([path, sum]) => found[path] === sum);
      expect(found, `${folder} in ${branch}`).toEqual(isAhead ? next : sumsOf(filesAfter(round)));
    }
  }
}
