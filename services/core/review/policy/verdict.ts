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
import type { CheckResult } from '../checks.ts';
import { foldersAbove, foldOf, keyOf, parentOf, ROOT, type PathKey, type TreePath } from '../../base/paths.ts';
import type { Reason } from '../gates.ts';
import type { Exposure } from '../harm/exposures.ts';
import type { Harm } from '../harm/harm.ts';
import type { Alteration } from '../harm/losses.ts';
import type { WAIVABLE } from './document.ts';
import { sameContent, type Entry } from '../../catalog/entry.ts';
import type { TreeState } from '../../catalog/tree.ts';
import { Carried } from './carried.ts';
import { each, filter, sorted } from '../../../storage/slices.ts';
import type { Rules } from './rules.ts';

/** Matched blind to case, as macOS and Windows would open them. A `.git` file can point at any other folder. */
const RUNS_CODE = /\/(\.git\/(.+\/)?(hooks\/.+|config(\.worktree)?|commondir)|\.git|\.mcp\.json|\.claude(\/.+)?)$/s;

/** A folder that moves to or from such a path can make code of what it holds. Elsewhere, its files stay what they were. */
const NEAR_CODE = /\/\.(git|claude)(\/|$)/i;

/** Counts the changes that give one reason for a gate. */
class Tally {
  files = 0;
  folders = 0;
  readonly #paths: TreePath[] = [];

  add({ type, path }: { type?: string; path: TreePath }): void {
    if (type === 'directory') this.folders++;
    else this.files++;
    if (this.#paths.length < 10) this.#paths.push(path);
  }

  reason(code: string, message: (count: string) => string): Reason[] {
    if (this.#paths.length === 0) return [];
    const count = [[this.files, 'file'] as const, [this.folders, 'folder'] as const].flatMap(([number, noun]) =>
      number ? `${number} ${noun}${number === 1 ? '' : 's'}` : [],
    );
    return [{ code, message: message(count.join(' and ')), count: this.files || this.folders, paths: this.#paths }];
  }
}

/** So many files that each lose a little are one loss. */
const MANY_WORN = 10;

export interface Circumstances {
  rules: Rules;
  taints: string[];
  checks: CheckResult[];
  kind: Branch['kind'];
  labelsOf: (key: PathKey) => string[];
  labelledWithin: (folder: PathKey) => PathKey[];
  /** The tree after the changes. */
  state: TreeState;
  harm: Harm;
}

/** The alterations that the policy takes for a loss, the largest first. */
export async function lossesIn({ altered, earlier }: Harm, rules: Rules): Promise<Alteration[]> {
  const all = await filter(altered, ({ loss, keys }) => loss && rules.counts('loses_content', keys));
  const worn = await filter(all, ({ loss }) => loss?.severity === 'worn');
  const losses =
    worn.length + earlier.worn >= MANY_WORN ? all : await filter(all, ({ loss }) => loss?.severity === 'lost');
  const bytes = ({ loss }: Alteration): number =>
    loss ? loss.size_before * (loss.cause === 'cut' || loss.cause === 'replaced' ? 1 - loss.kept : 1) : 0;
  return sorted(losses, (a, b) => bytes(b) - bytes(a));
}

export function exposuresIn({ exposures }: Harm, rules: Rules): Promise<Exposure[]> {
  return filter(exposures, ({ path, from }) => rules.counts('reveals', [path, from].map(keyOf)));
}

async function reasonsInContent({ harm, rules }: Circumstances): Promise<Reason[]> {
  const [lost, revealed, altered] = [new Tally(), new Tally(), new Tally()];
  await each(await lossesIn(harm, rules), (alteration) => lost.add(alteration));
  await each(await exposuresIn(harm, rules), (exposure) => revealed.add(exposure));
  await each(harm.altered, (alteration) => rules.counts('many_files', alteration.keys) && altered.add(alteration));
  const earlier = altered.files > rules.maxFiles ? 0 : harm.earlier.altered;
  const many = altered.reason(
    'many_files',
    (count) => `It alters ${count}${earlier ? `, after ${earlier} others within a day` : ''}.`,
  );
  return [
    ...lost.reason('loses_content', (count) => `It loses content from ${count}.`),
    ...revealed.reason(
      'reveals',
      (count) => `It moves or copies ${count} to where somebody can read what is hidden from them.`,
    ),
    ...(altered.files + earlier > rules.maxFiles
      ? many.map((reason) => ({ ...reason, count: altered.files + earlier }))
      : []),
  ];
}

/** Why a merge with this net effect on main needs a person, the gravest first. Both ends of a move are judged. */
export async function reasonsToGate(effects: Change[], run: Circumstances): Promise<Reason[]> {
  const { rules, harm } = run;
  const failed = run.checks
    .filter(({ passed }) => !passed)
    .map(({ name, findings }) => ({
      code: 'check_failed',
      message: `The ${name} check failed.`,
      paths: [...new Set(findings.map(({ path }) => path))],
    }));
  const [deletes, moves, shares, executable, reviewed] = [
    new Tally(),
    new Tally(),
    new Tally(),
    new Tally(),
    new Tally(),
  ];
  if (run.kind !== 'run') {
    await each(effects, (change) => change.kind === 'deleted' && isDeletion(change) && deletes.add(change.before));
    const needsGate = run.kind === 'import' || deletes.files + deletes.folders > LIMITS.personalDeletions;
    return [...(needsGate ? deletes.reason('deletes', (count) => `It deletes ${count}.`) : []), ...failed];
  }

  const counts = (code: (typeof WAIVABLE)[number], change: Change): boolean => rules.counts(code, keysOf(change));
  const runsCode = (key: PathKey): boolean => RUNS_CODE.test(foldOf(key));
  const judgeFile = (change: Change): boolean => {
    if (keysOf(change).some(runsCode) && counts('runs_code', change)) executable.add(subjectOf(change));
    return false;
  };
  const judgeShares = (change: Change): void => {
    if (keysOf(change).some((key) => run.labelsOf(key).includes('shared')) && counts('shares', change))
      shares.add(subjectOf(change));
  };
  let isTainted = false;
  const judgeShown = (change: Change): void => {
    if (keysOf(change).some((key) => rules.alwaysReviews(key))) reviewed.add(subjectOf(change));
    isTainted ||= run.taints.length > 0 && counts('tainted', change);
  };
  const named = new Set([...harm.named, ...rules.named]);
  const aboveNamed = foldersAbove(named);
  const isReliedOn = ({ key, type }: Entry): boolean =>
    named.has(key) || aboveNamed.has(key) || (type === 'directory' && parentOf(key) === ROOT);

  // What stays behind keeps its path, as do the folders that are made to hold it. Git and S3 move a folder by moving
  // each file, and deleting what is left.
  const [unchanged, vacated, losing] = [new Set<PathKey>(), new Set<PathKey>(), new Set<PathKey>()];
  await each(effects, (change) => {
    if (staysBehind(change)) foldersAbove(keysOf(change), unchanged);
    else if (change.kind === 'renamed') foldersAbove([change.before.key], vacated);
    else if (change.kind === 'deleted' && change.before.type !== 'directory') foldersAbove([change.before.key], losing);
  });
  const isNoChange = (change: Change): boolean =>
    change.kind === 'added'
      ? unchanged.has(change.after.key)
      : staysBehind(change) && sameContent(change.before, change.after);
  await each(effects, (change) => {
    if (isNoChange(change)) return;
    const { kind, before } = change;
    const isVacated = kind === 'deleted' && vacated.has(before.key) && !losing.has(before.key);
    if (isDeletion(change) && !isVacated && counts('deletes', change)) deletes.add(subjectOf(change));
    const leaves = isVacated || (kind === 'renamed' && !staysBehind(change));
    if (leaves && before && isReliedOn(before) && rules.counts('moves', [before.key])) moves.add(before);
    if (subjectOf(change).type !== 'directory') judgeFile(change);
    judgeShares(change);
  });
  for (const path of harm.gutted ?? []) if (rules.counts('deletes', [path])) deletes.add({ type: 'directory', path });
  // A folder that is made on the way to a file is judged with that file.
  await each(await withoutImpliedFolders(effects), (change) => isNoChange(change) || judgeShown(change));

  // Within a folder that moves, rules and labels change only where one is set, and code runs only under a few names.
  const carried = await Carried.by(effects, run.state);
  for (const change of await carried.at((folder) => [...rules.within(folder), ...run.labelledWithin(folder)])) {
    judgeShares(change);
    judgeShown(change);
  }
  await carried.some(judgeFile, ({ before, after }) => [before, after].some(({ key }) => NEAR_CODE.test(key)));

  const inContent = await reasonsInContent(run);
  const copies = harm.duplicates ? ` An identical copy of ${harm.duplicates} stays in main.` : '';
  const tainted = {
    code: 'tainted',
    message: 'The run is tainted: it read external content.',
    paths: run.taints.slice(0, 10),
  };
  return [
    ...inContent.filter(({ code }) => code !== 'many_files'),
    ...deletes.reason('deletes', (count) => `It deletes or empties ${count}.${copies}`),
    ...shares.reason('shares', (count) => `It changes ${count} under a shared path.`),
    ...inContent.filter(({ code }) => code === 'many_files'),
    ...moves.reason('moves', (count) => `It moves ${count} at the top of the tree, or that a rule or a grant names.`),
    ...executable.reason('runs_code', (count) => `It changes ${count} that can make a person's tools run code.`),
    ...reviewed.reason('policy', (count) => `It changes ${count} that the owner always reviews.`),
    ...(isTainted ? [tainted] : []),
    ...failed,
  ];
}
