import { LRUCache } from 'lru-cache';
import { each, filter } from '../../storage/slices.ts';
import { sha256 } from '../base/ids.ts';
import { MINUTE } from '../base/limits.ts';
import { isAside, keyOf, type PathKey, type TreePath } from '../base/paths.ts';
import { decodeText } from '../base/text.ts';
import type { Branches } from '../branches/branches.ts';
import type { Workspace } from '../branches/workspace.ts';
import type { Catalog, Commit } from '../catalog/catalog.ts';
import { subjectOf, type Change } from '../catalog/changes.ts';
import type { Contents } from '../catalog/contents.ts';
import type { Hunk } from '../formats/hunks.ts';
import type { Mergers } from '../formats/mergers.ts';
import type { Mainline } from '../history/mainline.ts';
import type { Clock } from '../ledger/clock.ts';
import type { Conflict, Resolution } from '../merge/conflicts.ts';
import { joinVersions } from '../merge/versions.ts';
import type { Labels } from '../trust/labels.ts';
import type { Leases } from '../trust/leases.ts';
import type { Gates } from './gates.ts';
import { digestOf, forRecord } from './harm/harm.ts';
import { splitChanges, type Split } from './partial.ts';
import type { Choice, Proposal, Proposals } from './proposals.ts';
import type { Case, Planned, Scales, Weight } from './scales.ts';

interface Parts {
  catalog: Catalog;
  clock: Clock;
  mainline: Mainline;
  mergers: Mergers;
  branches: Branches;
  workspace: Workspace;
  gates: Gates;
  proposals: Proposals;
  leases: Leases;
  labels: Labels;
  scales: Scales;
}

/** A proposal's changes, as a person's choice divides them. */
export interface Division extends Split {
  whole: Change[];
  taken: Change[];
}

/** What an answer would do to main as it is now. */
export interface Preview extends Pick<Planned, 'conflicts' | 'effects'> {
  head: Commit;
  /** Has the bytes of both sides of each effect. */
  contents: Contents;
  /** Absent while there are conflicts. */
  weight?: Weight;
  digest?: string;
}

/** Shows a person what an answer would do, by the code that would do it. */
export class Previews {
  readonly #parts: Parts;
  /** A large proposal is looked at a page and a file at a time. */
  readonly #recent = new LRUCache<string, Promise<Planned & Case>>({ max: 2, ttl: MINUTE, ttlAutopurge: true });

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** By default, with the choice that a person last made. */
  async of(proposal: Proposal, choice = proposal.summary.choice): Promise<Preview> {
    const { gates, labels, leases, scales } = this.#parts;
    const planned = await this.#plan(proposal, choice);
    const { conflicts, effects, head, contents } = planned;
    if (conflicts.length) return { conflicts, effects, head, contents };
    const taints =
      (gates.find(proposal.gate_id ?? '')?.request.taints as string[] | undefined) ??
      labels.taints(leases.get(proposal.lease_id));
    const weight = await scales.weigh(planned, planned, { taints, checks: proposal.summary.checks ?? [] });
    return {
      conflicts,
      effects,
      head,
      contents,
      weight,
      digest: await digestOf(effects, forRecord(weight.harm, effects)),
    };
  }

  /** The same without its reasons, for a look at one file. */
  glance(proposal: Proposal, choice = proposal.summary.choice): Promise<Preview> {
    return this.#plan(proposal, choice);
  }

  /** The proposal without its choice, if that leaves out a conflict which the person now wants to settle. */
  async including(proposal: Proposal, key: PathKey): Promise<Proposal> {
    const { choice, ...summary } = proposal.summary;
    if (!choice || !['conflicted', 'pending'].includes(proposal.status)) return proposal;
    const whole = { ...proposal, summary };
    const clashes = async (one: Proposal): Promise<boolean> =>
      (await this.glance(one)).conflicts.some((conflict) => conflict.key === key);
    return !(await clashes(proposal)) && (await clashes(whole)) ? whole : proposal;
  }

  /** Where the two sides of a conflict clash. Undefined for one that is settled as a whole. */
  async hunksOf({ base, main, branch }: Conflict, contents: Contents): Promise<Hunk[] | undefined> {
    if (!base || !main || !branch) return undefined;
    const means = { contents, mergers: this.#parts.mergers, now: this.#parts.clock.now() };
    return (await joinVersions([base, main, branch], { rest: 'main' }, means))?.hunks;
  }

  /** What a file in conflict would hold after a choice of sides. */
  async joinedText(proposal: Proposal, { key, take, hunks }: Resolution): Promise<string | undefined> {
    const { conflicts, contents } = await this.glance(proposal);
    const { base, main, branch } = conflicts.find((conflict) => conflict.key === key) ?? {};
    if (!base || !main || !branch || (take !== 'main' && take !== 'branch')) return undefined;
    const means = { contents, mergers: this.#parts.mergers, now: this.#parts.clock.now() };
    const joined = await joinVersions([base, main, branch], { hunks, rest: take }, means);
    return joined && decodeText(await contents.load(joined.entry))?.text;
  }

  async divide(proposal: Proposal, choice: Choice | undefined): Promise<Division> {
    const { catalog, proposals } = this.#parts;
    const whole = await proposals.changes(proposal);
    if (!choice?.only && !choice?.except?.length) return { whole, taken: whole, declined: new Set(), kept: [] };
    const source = catalog.stateAt(catalog.commit(proposal.commit_id));
    const inBranch = await this.#namesInBranch(proposal, whole);
    const [only, except] = [choice.only, choice.except].map((paths) =>
      paths?.flatMap((path) => inBranch.get(keyOf(path)) ?? path),
    );
    const split = await splitChanges(whole, { only, except }, source);
    return { ...split, whole, taken: await filter(whole, (change) => !split.declined.has(change)) };
  }

  /** A gate shows each change where it would land. That is another path than the branch's if main has moved its folder. */
  async #namesInBranch(proposal: Proposal, changes: Change[]): Promise<Map<PathKey, TreePath>> {
    const [byNode, paths, names] = [
      new Map<string, TreePath>(),
      new Map<string | null, TreePath>(),
      new Map<PathKey, TreePath>(),
    ];
    await each(changes, (change) => {
      const { path, hash } = subjectOf(change);
      for (const entry of [change.before, change.after]) if (entry) byNode.set(entry.node, path);
      if (hash && proposal.resolutions.some(({ key }) => key === keyOf(path))) paths.set(hash, path);
    });
    await each((await this.#plan(proposal, undefined)).effects, (effect) => {
      const { key, node, hash } = subjectOf(effect);
      const path = byNode.get(node) ?? (isAside(key) ? paths.get(hash) : undefined);
      if (path) names.set(key, path);
    });
    return names;
  }

  #plan(proposal: Proposal, choice: Choice | undefined): Promise<Planned & Case> {
    const { mainline, branches, workspace, scales } = this.#parts;
    const branch = branches.get(proposal.branch);
    const head = mainline.head(branch.tree);
    const chosen = choice?.only || choice?.except?.length ? choice : undefined;
    const id = sha256(JSON.stringify([proposal.id, head.id, branch.layer, proposal.resolutions, chosen]));
    const plan = async (): Promise<Planned & Case> => {
      const { taken: changes, kept } = await this.divide(proposal, chosen);
      const trial = { proposal, branch, changes, kept, head, contents: workspace.contents(branch.tree, branch) };
      return { ...trial, ...(await scales.plan(trial)) };
    };
    const planned = this.#recent.get(id) ?? plan();
    this.#recent.set(id, planned);
    planned.catch(() => this.#recent.delete(id));
    return planned;
  }
}
