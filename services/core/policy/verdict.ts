import { isDeletion, keysOf, subjectOf, withoutImpliedFolders, type Change } from '../catalog/changes.ts';
import type { Branch } from '../branches/branches.ts';
import { LIMITS } from '../limits.ts';
import type { CheckName, CheckResult } from '../checks/checks.ts';
import { foldOf, isWithin, keyOf, repositoryOf, type PathKey, type TreePath } from '../paths.ts';
import type { Reason } from '../proposals/gates.ts';
import type { Policy, Rule, WAIVABLE } from './document.ts';

/** Matched blind to case, as macOS and Windows would open them. A `.git` file can point at any other folder. */
const RUNS_CODE = /\/(\.git\/(.+\/)?(hooks\/.+|config(\.worktree)?|commondir)|\.git|\.mcp\.json|\.claude(\/.+)?)$/s;

function reason(code: string, changes: Change[], message: (count: string) => string): Reason[] {
  if (changes.length === 0) return [];
  const files = changes.filter((change) => subjectOf(change).type !== 'directory').length;
  const count = [[files, 'file'] as const, [changes.length - files, 'folder'] as const].flatMap(([number, noun]) =>
    number ? `${number} ${noun}${number === 1 ? '' : 's'}` : [],
  );
  const paths = changes.slice(0, 10).map((change) => subjectOf(change).path);
  return [{ code, message: message(count.join(' and ')), count: files || changes.length, paths }];
}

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
}

/** Why a merge with this net effect on main needs a person. Both ends of a move are judged. */
export function reasonsToGate(effects: Change[], run: Circumstances): Reason[] {
  const { rules } = run;
  const failed = run.checks
    .filter(({ passed }) => !passed)
    .map(({ name, findings }) => ({
      code: 'check_failed',
      message: `The ${name} check failed.`,
      paths: [...new Set(findings.map(({ path }) => path))],
    }));
  if (run.kind !== 'run') {
    const deleted = effects.filter((change) => change.kind === 'deleted' && isDeletion(change));
    const needsGate = run.kind === 'import' || deleted.length > LIMITS.personalDeletions;
    return [...reason('deletes', needsGate ? deleted : [], (count) => `It deletes ${count}.`), ...failed];
  }
  const unless = (code: (typeof WAIVABLE)[number], changes: Change[]): Change[] =>
    changes.filter((change) => !keysOf(change).every((key) => rules.waives(code, key)));
  const isFile = (change: Change): boolean => subjectOf(change).type !== 'directory';
  const touching = (test: (key: PathKey) => boolean): Change[] => effects.filter((change) => keysOf(change).some(test));
  const rewritten = unless(
    'many_files',
    effects.filter((c) => c.before && c.after && isFile(c) && !repositoryOf(c.before.key)),
  );
  const shared = touching((key) => run.labelsOf(key).includes('shared'));
  const executable = touching((key) => RUNS_CODE.test(foldOf(key))).filter(isFile);
  // A folder that is made on the way to a file is judged with that file.
  const shown = effects.length && run.taints.length ? unless('tainted', withoutImpliedFolders(effects)) : [];
  const tainted = {
    code: 'tainted',
    message: 'The run is tainted: it read external content.',
    paths: run.taints.slice(0, 10),
  };
  return [
    ...reason('deletes', unless('deletes', effects.filter(isDeletion)), (count) => `It deletes or empties ${count}.`),
    ...reason('shares', unless('shares', shared), (count) => `It changes ${count} under a shared path.`),
    ...reason('many_files', rewritten.length > rules.maxFiles ? rewritten : [], (n) => `It modifies or renames ${n}.`),
    ...reason(
      'runs_code',
      unless('runs_code', executable),
      (n) => `It changes ${n} that can make a person's tools run code.`,
    ),
    ...reason(
      'policy',
      withoutImpliedFolders(effects).filter((change) => keysOf(change).some((key) => rules.alwaysReviews(key))),
      (count) => `It changes ${count} that the owner always reviews.`,
    ),
    ...(shown.length ? [tainted] : []),
    ...failed,
  ];
}
