import { NasError, present } from '../../base/errors.ts';
import type { Clock } from '../../ledger/clock.ts';
import type { Ledger } from '../../ledger/ledger.ts';
import { policySchema, WAIVABLE, type Policy } from './document.ts';
import { pathsOf, type Anchor, type Anchors } from '../../catalog/anchors.ts';
import { keyOf, type TreePath } from '../../base/paths.ts';
import { Rules } from './rules.ts';

/** Version 0 is the default, which nobody wrote. */
export interface PolicyVersion {
  version: number;
  policy: Policy;
  author?: string;
  created_at?: number;
}

/** The policy with each path where it is now. A rule whose path was split by a move holds at both. */
function followed(policy: Policy, now: (path: TreePath) => TreePath[]): Policy {
  const rules = policy.rules.flatMap((rule) =>
    now(rule.path).map((path) => ({ ...rule, path, ...(rule.schema && { schema: now(rule.schema).at(-1) }) })),
  );
  return { ...policy, rules };
}

/** Every version of each tree's policy. */
export class Policies {
  readonly #ledger: Ledger;
  readonly #clock: Clock;
  readonly #anchors: Anchors;

  constructor(ledger: Ledger, clock: Clock, anchors: Anchors) {
    this.#anchors = anchors;
    this.#ledger = ledger;
    this.#clock = clock;
  }

  /** By default the one in force, whose paths have followed every move. A numbered one is as it was written. */
  get(tree: string, version?: number): PolicyVersion {
    const row = this.#ledger.get<{
      version: number;
      document: string;
      anchors: string;
      author: string;
      created_at: number;
    }>(
      `SELECT version, document, anchors, author, created_at FROM policies
       WHERE tree = @tree AND version = coalesce(@version, version) ORDER BY version DESC LIMIT 1`,
      { tree, version },
    );
    if (!row && version)
      throw new NasError('not_found', `The policy has no version ${version}. Show the current one.`, {
        problem: 'version_gone',
      });
    if (!row) return { version: 0, policy: policySchema.parse({}) };
    const { document, anchors, ...rest } = row;
    const policy = JSON.parse(document) as Policy;
    if (version) return { ...rest, policy };
    const byPath = JSON.parse(anchors) as Record<TreePath, Anchor>;
    const places = Map.groupBy(this.#anchors.places(Object.values(byPath)), ({ anchor }) => anchor);
    const now = (path: TreePath): TreePath[] => {
      const anchor = present(byPath[path], 'anchor');
      return pathsOf(places.get(anchor) ?? [], anchor);
    };
    return { ...rest, policy: followed(policy, now) };
  }

  /** Adds rules by which these roles may rewrite these files without a gate. What they were allowed there, they still are. */
  allowLosses(tree: string, roles: string[], paths: TreePath[], author: string): PolicyVersion {
    const { policy } = this.get(tree);
    const added = roles.flatMap((role) => {
      const current = new Rules(policy, [{ role }]);
      return paths.map((path) => ({
        path,
        roles: [role],
        allow: WAIVABLE.filter((code) => code === 'loses_content' || current.waives(code, keyOf(path))),
      }));
    });
    return this.save(tree, { ...policy, rules: [...policy.rules, ...added] }, author);
  }

  /** With `baseVersion`, only if nobody has changed it since. */
  save(tree: string, policy: Policy, author: string, baseVersion?: number): PolicyVersion {
    const current = this.get(tree);
    if (baseVersion !== undefined && baseVersion !== current.version) {
      throw new NasError('stale_read', `The policy is at version ${current.version} now. Show it, and edit that.`, {
        problem: 'policy_outdated',
      });
    }
    const document = JSON.stringify(policy);
    if (document === JSON.stringify(current.policy)) return current;
    this.#ledger.transaction(() => {
      const paths = policy.rules.flatMap(({ path, schema }) => (schema ? [path, schema] : path));
      const anchors = JSON.stringify(
        Object.fromEntries(paths.map((path) => [path, this.#anchors.at(tree, 'moves', path)])),
      );
      const version = current.version + 1;
      this.#ledger.insert('policies', { tree, version, document, anchors, author, created_at: this.#clock.now() });
    });
    return this.get(tree);
  }
}
