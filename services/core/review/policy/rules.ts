import { foldOf, isWithin, keyOf, type PathKey, type TreePath } from '../../base/paths.ts';
import type { CheckName } from '../checks.ts';
import { WAIVABLE, type Policy, type Rule } from './document.ts';

/** What a policy says at each path. A lease that was handed on has several roles, and the strictest holds. */
export class Rules {
  readonly #policy: Policy;
  /** For each role, from the least specific to the most: by depth of path, then by naming the role, then by order. */
  readonly #rules: (Rule & { key: PathKey })[][];

  constructor(policy: Policy, lineage: { role: string }[]) {
    this.#policy = policy;
    this.#rules = [...new Set(lineage.map(({ role }) => role))].map((role) =>
      policy.rules
        .filter(({ roles }) => roles?.some((named) => foldOf(named) === foldOf(role)) ?? true)
        .map((rule) => ({ ...rule, key: keyOf(rule.path) }))
        .sort((a, b) => a.key.length - b.key.length || Number(!!a.roles) - Number(!!b.roles)),
    );
  }

  get maxFiles(): number {
    return this.#policy.max_files;
  }

  /** The paths that any rule names, for whichever role. */
  get named(): PathKey[] {
    return this.#policy.rules.flatMap(({ path, schema }) => [path, schema ?? path].map(keyOf));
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

  /** Whether a reason counts, for something that has these paths. */
  counts(code: (typeof WAIVABLE)[number], keys: PathKey[]): boolean {
    return !keys.every((key) => this.waives(code, key));
  }

  #at(key: PathKey): Rule[][] {
    return this.#rules.map((rules) => rules.filter((rule) => isWithin(key, rule.key)));
  }
}
