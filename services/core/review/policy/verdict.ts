import {
  isDeletion,
  keysOf,
  subjectOf,
  withoutImpliedFolders,
  staysBehind,
  type Change,
} from '../../catalog/changes.ts';
import type { Branch } from '../../branches/branches.ts';
import { LIMITS } from '../../base/limits.ts';
import type { CheckName, CheckResult } from '../checks.ts';
import { foldOf, isWithin, keyOf, repositoryOf, foldersAbove, type PathKey, type TreePath } from '../../base/paths.ts';
import type { Reason } from '../gates.ts';
import type { Policy, Rule, WAIVABLE } from './document.ts';
import { sameContent } from '../../catalog/entry.ts';
import type { TreeState } from '../../catalog/tree.ts';
import { Carried } from './carried.ts';
import { each } from '../../../storage/slices.ts';

/** Matched blind to case, as macOS and Windows would open them. A `.git` file can point at any other folder. */
const RUNS_CODE = /\/(\.git\/(.+\/)?(hooks\/.+|config(\.worktree)?|commondir)|\.git|\.mcp\.json|\.claude(\/.+)?)$/s;

/** Counts the changes that give one reason for a gate. */
class Tally {
  files = 0;
  folders = 0;
  readonly #paths: TreePath[] = [];

  add(change: Change): void {
    const { type, path } = subjectOf(change);
    if (type === 'directory') this.folders++;
    else this.files++;
    if (this.#paths.length < 10) this.#paths.push(path);
  }

  /** With `beyond`, it says only that there are more files than that. */
  reason(code: string, message: (count: string) => string, beyond?: number): Reason[] {
    if (this.#paths.length === 0) return [];
    const paths = this.#paths;
    const counted = (number: number, noun: string): string => `${number} ${noun}${number === 1 ? '' : 's'}`;
    if (beyond !== undefined)
      return [{ code, message: message(`more than ${counted(beyond, 'file')}`), count: beyond, more: true, paths }];
    const count = [[this.files, 'file'] as const, [this.folders, 'folder'] as const].flatMap(([number, noun]) =>
      number ? counted(number, noun) : [],
    );
    return [{ code, message: message(count.join(' and ')), count: this.files || this.folders, paths }];
  }
}

/** The files of a moved folder are counted this far past the limit, so that a small one gets its exact number. */
const COUNTED = 1000;

/** What a policy says at each path. A lease that was handed on has several roles, and the strictest holds. */
export class Rules {
  readonly #policy: Policy;
  /** For each role, from the least specific to the most: by depth of path, then by naming the role, then by order. */
  readonly #rules: (Rule & { key: PathKey })[][];

  constructor(policy: Policy, lineage: { role: string }[]) {
    this.#policy = policy;
    this.#rules = [...new Set(lineage.map(({ role }) => role))].map((role) =>
      policy.rules
        .filter(({ roles }) => roles?.includes(role) ?? true)
        .map((rule) => ({ ...rule, key: keyOf(rule.path) }))
        .sort((a, b) => a.key.length - b.key.length || Number(!!a.roles) - Number(!!b.roles)),
    );
  }

  get maxFiles(): number {
    return this.#policy.max_files;
  }

  /** The paths that have a rule, at or beneath a folder. */
  within(folder: PathKey): PathKey[] {
    return this.#rules.flat().flatMap(({ key }) => (isWithin(key, folder) ? key : []));
  }

  hasChecks(): boolean {
    return this.#policy.checks.length > 0 || this.#rules.flat().some(({ checks, schema }) => checks?.length || schema);
  }

  /** Checks add up over every rule that covers the path. */
  demands(key: PathKey): { checks: CheckName[]; schemas: TreePath[] } {
    const rules = this.#at(key).flat();
    const schemas = rules.flatMap(({ schema }) => schema ?? []);
    const checks = [...this.#policy.checks, ...rules.flatMap((rule) => rule.checks ?? [])];
    return { checks: schemas.length ? [...checks, 'schema'] : checks, schemas };
  }

  alwaysReviews(key: PathKey): boolean {
    return this.#at(key).some((rules) => rules.findLast(({ review }) => review)?.review === 'always');
  }

  waives(code: (typeof WAIVABLE)[number], key: PathKey): boolean {
    return this.#at(key).every((rules) => rules.findLast(({ allow }) => allow)?.allow?.includes(code));
  }

  #at(key: PathKey): Rule[][] {
    return this.#rules.map((rules) => rules.filter((rule) => isWithin(key, rule.key)));
  }
}

export interface Circumstances {
  rules: Rules;
  taints: string[];
  checks: CheckResult[];
  kind: Branch['kind'];
  labelsOf: (key: PathKey) => string[];
  labelledWithin: (folder: PathKey) => PathKey[];
  /** The tree after the changes. */
  state: TreeState;
}

/** Why a merge with this net effect on main needs a person. Both ends of a move are judged. */
export async function reasonsToGate(effects: Change[], run: Circumstances): Promise<Reason[]> {
  const { rules } = run;
  const failed = run.checks
    .filter(({ passed }) => !passed)
    .map(({ name, findings }) => ({
      code: 'check_failed',
      message: `The ${name} check failed.`,
      paths: [...new Set(findings.map(({ path }) => path))],
    }));
  const [deletes, shares, rewritten, executable, reviewed] = Array.from({ length: 5 }, () => new Tally()) as [
    Tally,
    Tally,
    Tally,
    Tally,
    Tally,
  ];
  if (run.kind !== 'run') {
    await each(effects, (change) => change.kind === 'deleted' && isDeletion(change) && deletes.add(change));
    const needsGate = run.kind === 'import' || deletes.files + deletes.folders > LIMITS.personalDeletions;
    return [...(needsGate ? deletes.reason('deletes', (count) => `It deletes ${count}.`) : []), ...failed];
  }
  const counts = (code: (typeof WAIVABLE)[number], change: Change): boolean =>
    !keysOf(change).every((key) => rules.waives(code, key));
  const judgeFile = (change: Change): void => {
    const { before, after } = change;
    if (before && after && !repositoryOf(before.key) && counts('many_files', change)) rewritten.add(change);
    if (keysOf(change).some((key) => RUNS_CODE.test(foldOf(key))) && counts('runs_code', change))
      executable.add(change);
  };
  const judgeShares = (change: Change): void => {
    if (keysOf(change).some((key) => run.labelsOf(key).includes('shared')) && counts('shares', change))
      shares.add(change);
  };
  let isTainted = false;
  const judgeShown = (change: Change): void => {
    if (keysOf(change).some((key) => rules.alwaysReviews(key))) reviewed.add(change);
    isTainted ||= run.taints.length > 0 && counts('tainted', change);
  };

  // What stays behind keeps its path, as do the folders that are made to hold it.
  const unchanged = new Set<PathKey>();
  await each(effects, (change) => staysBehind(change) && foldersAbove(keysOf(change), unchanged));
  const isNoChange = (change: Change): boolean =>
    change.kind === 'added'
      ? unchanged.has(change.after.key)
      : staysBehind(change) && sameContent(change.before, change.after);
  await each(effects, (change) => {
    if (isNoChange(change)) return;
    if (isDeletion(change) && counts('deletes', change)) deletes.add(change);
    if (subjectOf(change).type !== 'directory') judgeFile(change);
    judgeShares(change);
  });
  // A folder that is made on the way to a file is judged with that file.
  await each(await withoutImpliedFolders(effects), (change) => isNoChange(change) || judgeShown(change));

  // Within a folder that moves, rules and labels change only where one is set. Its files matter until there are too many.
  const carried = await Carried.by(effects, run.state);
  for (const change of await carried.at((folder) => [...rules.within(folder), ...run.labelledWithin(folder)])) {
    judgeShares(change);
    judgeShown(change);
  }
  const hasMore = await carried.some((change) => {
    if (rewritten.files >= rules.maxFiles + COUNTED) return true;
    judgeFile(change);
    return false;
  });
  const tainted = {
    code: 'tainted',
    message: 'The run is tainted: it read external content.',
    paths: run.taints.slice(0, 10),
  };
  const beyond = hasMore ? Math.floor(rewritten.files / COUNTED) * COUNTED : undefined;
  return [
    ...deletes.reason('deletes', (count) => `It deletes or empties ${count}.`),
    ...shares.reason('shares', (count) => `It changes ${count} under a shared path.`),
    ...(rewritten.files > rules.maxFiles
      ? rewritten.reason('many_files', (count) => `It modifies or renames ${count}.`, beyond)
      : []),
    ...executable.reason('runs_code', (count) => `It changes ${count} that can make a person's tools run code.`),
    ...reviewed.reason('policy', (count) => `It changes ${count} that the owner always reviews.`),
    ...(isTainted ? [tainted] : []),
    ...failed,
  ];
}
