import type { Branch, Branches } from '../branches/branches.ts';
import type { Bases } from '../catalog/bases.ts';
import type { Progress, Workspace } from '../branches/workspace.ts';
import type { Contents } from '../catalog/contents.ts';
import { Draft } from '../catalog/draft.ts';
import type { Entry } from '../catalog/entry.ts';
import type { TreeState } from '../catalog/tree.ts';
import { boxIsFull } from '../base/errors.ts';
import { keyOf } from '../base/paths.ts';
import { isOwner, type Lease } from '../trust/leases.ts';
import { exhausted, type Meter } from '../trust/meter.ts';
import type { Catalog } from '../catalog/catalog.ts';
import type { Clock } from '../ledger/clock.ts';
import type { Trust } from '../trust/trust.ts';
import type { Labels } from '../trust/labels.ts';
import type { Reads } from '../trust/reads.ts';
import type { Quota } from '../branches/quota.ts';
import type { Freeze } from '../branches/freeze.ts';
import type { Write } from '../catalog/rows.ts';
import type { Past } from '../catalog/past.ts';
import type { Idempotency } from '../ledger/idempotency.ts';
import type { Unmerged } from '../branches/unmerged.ts';
import type { Comparer } from '../formats/loss/comparer.ts';
import { Pace, each, filter } from '../../storage/slices.ts';
import { baseForSave } from './save-base.ts';
import { Editor, type Patching, type Step, type Stored } from './editor.ts';
import { requireDistinctNames } from './spelling.ts';

export interface WriterParts {
  catalog: Catalog;
  past: Past;
  bases: Bases;
  idempotency: Idempotency;
  unmerged: Unmerged;
  clock: Clock;
  trust: Trust;
  meter: Meter;
  labels: Labels;
  reads: Reads;
  branches: Branches;
  workspace: Workspace;
  quota: Quota;
  freeze: Freeze;
  comparer: Comparer;
}

/** A mount, Git or S3 keeps track of what its client has seen, so its saves are not refused as stale. */
export interface Gateway {
  /** Who writes, so that it is not told of its own change. */
  mount?: string;
}

interface Putting {
  /** May refuse at the last moment. */
  guard?: (state: TreeState) => void;
  /** Joins the transaction that records it. */
  also?: () => void;
  /** It is taken back if it is cut short before `also`. */
  needsAlso?: boolean;
  progress?: Progress;
}

const MEASURE_BYTES = 4 * 2 ** 20;

/** The writing half of a view. Each call changes the branch wholly or not at all. */
export class Writer {
  readonly #parts: WriterParts;
  readonly #branch: Branch;
  readonly #gateway: Gateway | undefined;
  #lease: Lease;

  constructor(parts: WriterParts, lease: Lease, branch: Branch | undefined, gateway?: Gateway) {
    this.#gateway = gateway;
    this.#parts = parts;
    this.#branch = parts.trust.authorizeBranchWrite(lease, branch);
    this.#lease = parts.workspace.leaseOn(lease, this.#branch);
  }

  /** Missing parents are made. */
  async put(
    items: AsyncIterable<Step> | Iterable<Step>,
    intent?: string,
    { guard, also, needsAlso = false, progress }: Putting = {},
  ): Promise<Entry[]> {
    const { catalog, bases, workspace, branches, quota, meter, idempotency } = this.#parts;
    const made = idempotency.recall<Entry[]>('write');
    if (made) return made;
    await using contents = workspace.contents(this.#branch.tree, this.#branch);
    const room = { box: await quota.roomOnBox(isOwner(this.#lease)), budget: meter.remaining(this.#lease).write_bytes };
    const stored: Stored<Step>[] = [];
    // A trial run refuses a bad item before its bytes are received.
    const trial = this.#editorOf(workspace.state(branches.get(this.#branch.id)));
    let total = 0;
    let unpaid: Patching['unpaid'] | undefined;
    let inQuota = 0;
    let measuredAt = 0;
    const pace = new Pace();
    for await (const item of items) {
      if (pace.isDue) await pace.rest();
      const replaced = trial.draft.under.get(keyOf(item.path));
      await trial.step(item);
      if (item.type !== 'file') {
        stored.push(item);
        continue;
      }
      unpaid = item.patching?.unpaid;
      const admit = (bytes: number): void => {
        if (bytes - (item.patching?.kept ?? 0) > room.budget) throw exhausted('write_bytes', room.budget);
        if (bytes > inQuota) inQuota = quota.require(this.#branch, bytes, replaced);
        if (bytes > room.box) throw boxIsFull();
      };
      admit(total + (item.size ?? 0));
      const isPerson = isOwner(this.#lease);
      const counted = async function* (): AsyncGenerator<Uint8Array> {
        for await (const chunk of item.bytes) {
          // Other uploads use the same room meanwhile.
          if (total - measuredAt > MEASURE_BYTES) room.box = (measuredAt = total) + (await quota.roomOnBox(isPerson));
          admit((total += chunk.length));
          yield chunk;
          if (pace.isDue) await pace.rest();
        }
      };
      const staged = await (item.patching?.stage(counted()) ?? workspace.stage(this.#branch, counted()));
      contents.adopt(staged);
      item.verify?.(staged.hash);
      stored.push({ ...item, hash: staged.hash, size: staged.size });
    }
    const seen: Write[] = [];
    const edit = async (editor: Editor): Promise<Entry[]> => {
      const { draft } = editor;
      guard?.(draft.under);
      const entries: Entry[] = [];
      await each(stored, async (step) => {
        const { path, known } = step;
        const hash = step.type === 'move' ? draft.get(keyOf(step.from))?.hash : step.hash;
        if (known && this.#lease.scope.allows('write', keyOf(path)))
          seen.push(...baseForSave(this.#parts, branches.get(this.#branch.id), draft, { path, known, hash }, seen));
        const entry = await editor.step(step);
        if (entry) entries.push(entry);
      });
      return entries;
    };
    const record = (branch: Branch): void => {
      for (const write of seen) bases.set(catalog.layer(branch.layer), write);
      also?.();
    };
    // A save that stood without its merge base would replace a change of main's that it never saw.
    const needsRecord = (): boolean => needsAlso || seen.length > 0;
    return await this.#change(edit, { contents, intent, record, unpaid, needsRecord, progress });
  }

  get comparer(): Comparer {
    return this.#parts.comparer;
  }

  get branch(): Branch {
    return this.#branch;
  }

  /**
   * For changes that the box works out itself. With `dryRun` they are checked as ever, and not made. `contents` holds
   * bytes that were staged for them.
   */
  edit<Result>(
    work: (editor: Editor, contents: Contents) => Promise<Result>,
    options: { intent?: string; dryRun?: boolean; contents?: Contents },
  ): Promise<Result> {
    return this.#change(async (editor, contents) => {
      const result = await work(editor, contents);
      if (contents.madeBytes > (await this.#parts.quota.roomOnBox(isOwner(this.#lease)))) throw boxIsFull();
      return result;
    }, options);
  }

  #editorOf(state: TreeState): Editor {
    return new Editor(this.#parts, this.#lease, this.#branch, new Draft(state), !this.#gateway);
  }

  #change<Result>(
    edit: (editor: Editor, contents: Contents) => Promise<Result> | Result,
    options: {
      contents?: Contents;
      intent?: string;
      dryRun?: boolean;
      record?: (branch: Branch) => void;
      unpaid?: Patching['unpaid'];
      needsRecord?: () => boolean;
      progress?: Progress;
    },
  ): Promise<Result> {
    const { branches, workspace, trust, freeze, quota, meter, reads, idempotency } = this.#parts;
    return branches.queue(this.#branch.id, async (branch) => {
      const made = idempotency.recall<Result>('write');
      if (made !== undefined) return made;
      this.#lease = workspace.leaseOn(trust.reconfirm(this.#lease), branch);
      trust.authorizeBranchWrite(this.#lease, branches.requireActive(branch));
      await workspace.reconcile(branch);
      await using own = workspace.contents(branch.tree, branch);
      const contents = options.contents ?? own;
      const state = workspace.state(branch);
      const editor = this.#editorOf(state);
      const { draft } = editor;
      const result = await edit(editor, contents);
      const differences = await draft.differences();
      await quota.requirePaths(state, differences);
      // A mount refuses such a name itself, before it acknowledges the save. An import takes a folder as it is.
      if (!this.#gateway?.mount && branch.kind !== 'import')
        await requireDistinctNames(draft, differences, this.#lease.scope);
      const leaving = new Map<string, string | null>();
      const anyFrozen = freeze.any(branch);
      await each(differences, ({ before, after }) => {
        if (before) leaving.set(before.node, before.hash);
        for (const entry of anyFrozen ? [before, after] : []) if (entry) freeze.requireThawed(branch, entry.key);
      });
      const written = await filter(differences, ({ after }) => after?.hash && leaving.get(after.node) !== after.hash);
      const bytes = written.reduce((sum, { after }) => sum + (after?.size ?? 0), 0);
      quota.require(branch, bytes, written.length === 1 ? written[0]?.before : undefined);
      if (options.dryRun) {
        const left = meter.remaining(this.#lease).write_bytes;
        if (bytes > left) throw exhausted('write_bytes', left);
        return result;
      }
      meter.spend(this.#lease, 'write_bytes', bytes && bytes - (options.unpaid?.(written[0]?.before) ?? 0));
      const { record, intent } = options;
      const also = record && ((): void => record(branch));
      const receipt = idempotency.receipt('write', result);
      await workspace.apply(branch, differences, contents, {
        also,
        booking: { bytes, intent },
        by: this.#gateway?.mount,
        receipt,
        needsAlso: options.needsRecord?.(),
        progress: options.progress,
      });
      await reads.noteOwn(this.#lease, workspace.state(branch), differences);
      return result;
    });
  }
}
