import { each, gather, Pace } from '../../../storage/slices.ts';
import { NasError, present } from '../../base/errors.ts';
import { newId } from '../../base/ids.ts';
import { Locks } from '../../base/locks.ts';
import type { TreePath } from '../../base/paths.ts';
import type { Branch, Branches } from '../../branches/branches.ts';
import type { Revisions } from '../../branches/revisions.ts';
import type { Runs } from '../../branches/runs.ts';
import type { Workspace } from '../../branches/workspace.ts';
import type { Catalog } from '../../catalog/catalog.ts';
import type { Contents } from '../../catalog/contents.ts';
import type { Holders } from '../../catalog/holders.ts';
import type { Mainline } from '../../history/mainline.ts';
import type { Review } from '../../review/review.ts';
import type { Lease } from '../../trust/leases.ts';
import type { Editor } from '../../view/editor.ts';
import type { Views } from '../../view/views.ts';
import { verdictOn, type Offer, type Sight, type Verdict } from './verdicts.ts';

interface Parts {
  catalog: Catalog;
  holders: Holders;
  mainline: Mainline;
  branches: Branches;
  workspace: Workspace;
  revisions: Revisions;
  runs: Runs;
  review: Review;
  views: Views;
}

export interface Arrival extends Offer {
  mtime?: number;
  /** A folder has none. */
  bytes: AsyncIterable<Uint8Array>;
}

export interface Terms {
  /** Whether bytes that the person has under any name count as present. */
  anywhere: boolean;
  intent?: string;
}

export interface Landed {
  /** For the first so many. The rest did not arrive. */
  verdicts: Verdict[];
  commit?: string;
  /** Why the rest did not. */
  failure?: { cause: unknown };
}

const BRANCH = 'personal/upload_';

/**
 * Takes a person's files into main. The branch lives only as long as the call, so a browser that vanishes leaves none
 * behind, and what had arrived whole by then is merged.
 */
export class Landings {
  readonly #parts: Parts;
  readonly #trees = new Locks();

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** What each would come to, alone and now. */
  foresee(person: Lease, offers: Offer[], terms: Terms): Promise<Verdict[]> {
    const sight = this.#sightOfMain(person, terms);
    return gather(offers, (offer) => verdictOn(offer, sight));
  }

  async land(person: Lease, arrivals: Arrival[], terms: Terms): Promise<Landed> {
    const { runs, workspace } = this.#parts;
    const [created] = await runs.create(person, { name: BRANCH + newId('run'), kind: 'personal' });
    const branch = present(created, 'branch');
    try {
      await using contents = workspace.contents(branch.tree, branch);
      const { whole, failure } = await this.#stage(branch, arrivals, contents);
      if (whole.length === 0) return { verdicts: [], failure };
      // In turns, or two uploads of one new name would conflict.
      const merged = await this.#trees.hold(branch.tree, () => this.#merge(person, branch, whole, contents, terms));
      return { ...merged, failure };
    } finally {
      await this.#end(branch);
    }
  }

  /** Ends the branches of uploads that a crash cut off. */
  async recover(): Promise<void> {
    for (const branch of this.#parts.branches.inState('active'))
      if (branch.kind === 'personal' && branch.name.startsWith(BRANCH)) await this.#end(branch);
  }

  async #stage(
    branch: Branch,
    arrivals: Arrival[],
    contents: Contents,
  ): Promise<{ whole: Arrival[] } & Pick<Landed, 'failure'>> {
    const whole: Arrival[] = [];
    const pace = new Pace();
    try {
      for (const arrival of arrivals) {
        if (pace.isDue) await pace.rest();
        if (arrival.type === 'directory') {
          whole.push(arrival);
          continue;
        }
        const staged = await this.#parts.workspace.stage(branch, arrival.bytes);
        contents.adopt(staged);
        if (staged.size !== arrival.size || staged.hash !== (arrival.sha256 ?? staged.hash)) {
          const message = `What arrived of ${arrival.path} does not have its size and hash. Send it again from the start.`;
          throw new NasError('invalid_request', message, { problem: 'upload_damaged', path: arrival.path });
        }
        whole.push({ ...arrival, sha256: staged.hash });
      }
      return { whole };
    } catch (cause) {
      return { whole, failure: { cause } };
    }
  }

  /** Judges against main as it is after the transfer, which may have been long. */
  async #merge(person: Lease, branch: Branch, whole: Arrival[], contents: Contents, terms: Terms): Promise<Landed> {
    const { branches, revisions, views, review } = this.#parts;
    const current = await branches.queue(branch.id, (now) => revisions.moveUp(person, now));
    const verdicts = await views
      .writer(person, current, {})
      .edit((editor) => this.#place(editor, whole, terms), { contents });
    if (!verdicts.some(({ status }) => status === 'accepted')) return { verdicts };
    try {
      return { verdicts, commit: (await review.propose(person, current, terms.intent)).merged_commit ?? undefined };
    } catch (error) {
      if (!(error instanceof NasError && error.code === 'merge_conflict')) throw error;
      const message = 'Main changed in the same place just then, so nothing was stored. Send it again.';
      throw new NasError('stale_read', message, { problem: 'upload_overtaken' });
    }
  }

  async #place(editor: Editor, whole: Arrival[], terms: Terms): Promise<Verdict[]> {
    const { holderOf, ...main } = this.#sightOfMain(editor.lease, terms);
    const placed = new Map<string | undefined, TreePath>();
    const sight: Sight = {
      ...main,
      state: editor.draft,
      holderOf: holderOf && ((hash) => placed.get(hash) ?? holderOf(hash)),
    };
    const verdicts: Verdict[] = [];
    await each(whole, (arrival) => {
      const verdict = verdictOn(arrival, sight);
      verdicts.push(verdict);
      if (verdict.status !== 'accepted') return;
      const { type, sha256: hash, size, mtime } = arrival;
      const { path } = verdict;
      editor.put(type === 'file' ? { type, path, mtime, hash, size, bytes: [] } : { type, path, mtime });
      placed.set(hash, path);
    });
    return verdicts;
  }

  #sightOfMain({ tree, scope }: Lease, { anywhere }: Terms): Sight {
    const { catalog, mainline, holders } = this.#parts;
    const state = catalog.stateAt(mainline.head(tree));
    const holderOf = (hash: string): TreePath | undefined =>
      holders.find(state, hash, ({ key }) => scope.allows('read', key))?.path;
    return { state, scope, holderOf: anywhere ? holderOf : undefined, numbers: new Map() };
  }

  /** Nothing is kept to be recovered, since the person still has the files. */
  #end({ id }: Branch): Promise<void> {
    const { branches, runs } = this.#parts;
    return branches.queue(id, (branch) => {
      runs.end(branch, 'discarded');
      branches.update(id, { state: 'gone' });
    });
  }
}
