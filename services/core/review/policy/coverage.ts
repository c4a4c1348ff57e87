/** Keeps a rule from protecting nothing, through a slip of the keyboard. */
import { invalid } from '../../base/errors.ts';
import { childOf, foldOf, keyOf, nameOf, namesOf, ROOT, type TreePath } from '../../base/paths.ts';
import { ROOT_ENTRY, type Entry } from '../../catalog/entry.ts';
import type { TreeState } from '../../catalog/tree.ts';
import type { Policy } from './document.ts';

/** As main spells it, where main has each name in one spelling that differs at most in case. */
function respelled(main: TreeState, path: TreePath, field: string): TreePath {
  let folder: Entry | undefined = ROOT_ENTRY;
  let result: TreePath = ROOT;
  for (const name of namesOf(path)) {
    const exact: Entry | undefined = folder && main.child(folder, name.normalize());
    const near: Entry[] = folder && !exact ? main.namesakes(folder, name) : [];
    const paths = near.map((entry) => entry.path);
    if (near.length > 1)
      throw invalid(field, `${path} could be ${paths.join(' or ')}. Write one of them.`, {
        problem: 'policy_ambiguous',
        paths,
      });
    folder = exact ?? near[0];
    result = childOf(result, near[0] ? nameOf(near[0].path) : name);
  }
  return result;
}

export function withMainsSpelling(policy: Policy, main: TreeState): Policy {
  const rules = policy.rules.map((rule, at) => ({
    ...rule,
    path: respelled(main, rule.path, `policy.rules.${at}.path`),
    ...(rule.schema && { schema: respelled(main, rule.schema, `policy.rules.${at}.schema`) }),
  }));
  return { ...policy, rules };
}

export interface Gap {
  /** Counted from 0. */
  rule: number;
  /** Those that main does not have, and those that no lease has. */
  paths: TreePath[];
  roles: string[];
}

export function gapsIn({ rules }: Policy, main: TreeState, known: string[]): Gap[] {
  const folds = new Set(known.map(foldOf));
  return rules
    .map(({ path, schema, roles = [] }, rule) => ({
      rule,
      paths: [path, ...(schema ? [schema] : [])].filter((named) => !main.get(keyOf(named))),
      roles: roles.filter((role) => !folds.has(foldOf(role))),
    }))
    .filter(({ paths, roles }) => paths.length + roles.length > 0);
}
