import { isDeletion, keysOf, subjectOf, type Change } from '../catalog/changes.ts';
import { DEFAULTS } from '../limits.ts';
import { foldOf, repositoryOf, type PathKey } from '../paths.ts';
import type { Reason } from './gates.ts';

/** Matched blind to case, as macOS and Windows would open them. A `.git` file can point at any other folder. */
const RUNS_CODE = /\/(\.git\/(.+\/)?(hooks\/.+|config(\.worktree)?|commondir)|\.git|\.mcp\.json|\.claude(\/.+)?)$/s;

function reason(code: string, changes: Change[], message: (count: string) => string): Reason[] {
  if (changes.length === 0) return [];
  const files = changes.filter((change) => subjectOf(change).type !== 'directory').length;
  const count = [[files, 'file'] as const, [changes.length - files, 'folder'] as const].flatMap(([number, noun]) =>
    number ? `${number} ${noun}${number === 1 ? '' : 's'}` : [],
  );
  return [{ code, message: message(count.join(' and ')), paths: changes.slice(0, 10).map((c) => subjectOf(c).path) }];
}

/** The default rule: why a merge with this net effect on main needs a person. Both ends of a move are judged. */
export function reasonsToGate(
  effects: Change[],
  run: { taints: string[]; importing: boolean; labelsOf: (key: PathKey) => string[] },
): Reason[] {
  if (run.importing) {
    return reason(
      'deletes',
      effects.filter((c) => c.kind === 'deleted' && isDeletion(c)),
      (n) => `It deletes ${n}.`,
    );
  }
  const isFile = (change: Change): boolean => subjectOf(change).type !== 'directory';
  const rewritten = effects.filter((c) => c.before && c.after && isFile(c) && !repositoryOf(c.before.key));
  const shared = effects.filter((change) => keysOf(change).some((key) => run.labelsOf(key).includes('shared')));
  const executable = effects.filter(
    (change) => isFile(change) && keysOf(change).some((key) => RUNS_CODE.test(foldOf(key))),
  );
  const tainted = {
    code: 'tainted',
    message: 'The run is tainted: it read external content.',
    paths: run.taints.slice(0, 10),
  };
  return [
    ...reason('deletes', effects.filter(isDeletion), (count) => `It deletes or empties ${count}.`),
    ...reason('shares', shared, (count) => `It changes ${count} under a shared path.`),
    ...reason(
      'many_files',
      rewritten.length > DEFAULTS.filesChangedWithoutGate ? rewritten : [],
      (n) => `It modifies or renames ${n}.`,
    ),
    ...reason('runs_code', executable, (count) => `It changes ${count} that can make a person's tools run code.`),
    ...(run.taints.length ? [tainted] : []),
  ];
}
