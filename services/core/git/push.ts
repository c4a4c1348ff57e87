/** What the pre-receive hook decides. A push that is accepted is already in the branch when Git moves its ref. */
import type { Box } from '../box.ts';
import type { Branch } from '../branches/branches.ts';
import { NasError, present } from '../errors.ts';
import { LIMITS } from '../limits.ts';
import type { Resolution } from '../merge/conflicts.ts';
import { keyOf, type TreePath } from '../paths.ts';
import { exhausted } from '../trust/meter.ts';
import { Writer } from '../view/writer.ts';
import { exportBranch, versionOf } from './branch.ts';
import type { Mirror } from './mirror.ts';
import { changesBetween, stepsFor, type GitChange } from './push-steps.ts';
import type { Repository } from './repository.ts';

export interface Push {
  updates: { before: string; after: string; ref: string }[];
  quarantine: string;
  /** The size of the pack, which the repository keeps. */
  bytes: number;
}

function moved({ name }: Branch): NasError {
  return new NasError('stale_read', `${name} has changed on the box. Run: git pull --no-rebase origin ${name}`);
}

function targetOf(
  { parts, lease }: Mirror,
  updates: Push['updates'],
): { branch: Branch; before: string; after: string } {
  const own = parts.runs.list(lease);
  const current = own.find(({ id }) => id === lease.branch) ?? own[0];
  const advice = `Push with: git push origin HEAD:${current?.name ?? 'YOUR_BRANCH'}`;
  const names = updates.map(({ ref }) =>
    /^(?:refs\/namespaces\/\w+\/)?refs\/heads\/(.+)$/s.exec(ref)?.[1]?.normalize(),
  );
  if (names.includes('main'))
    throw new NasError('protected_tree', `main changes only by a merge. ${advice}\nThen run: nas propose`);
  const [update, ...others] = updates;
  if (!update || others.length)
    throw new NasError('invalid_request', `Push one branch at a time, and no tags. ${advice}`);
  const branch = own.find(({ name }) => name === names[0]);
  if (!branch) {
    const message = `${names[0] ?? update.ref} is not a branch of this lease. ${advice}\nFor a new one, first run: nas branch create NAME`;
    throw new NasError('forbidden', message);
  }
  if (/^0+$/.test(update.after))
    throw new NasError('invalid_request', `A push cannot delete a branch. Run: nas branch discard ${branch.name}`);
  return { branch, ...update };
}

async function requireTrueTrailers(
  { lease }: Mirror,
  objects: Repository,
  branch: Branch,
  commit: string,
): Promise<void> {
  const truth: Record<string, string> = { run: branch.run_id, lease: lease.id, principal: lease.principal };
  const log = await objects.text('log', '-z', '--format=%h%n%(trailers:only,unfold)', commit, '--not', '--all');
  for (const [id, ...trailers] of log.split('\0').map((entry) => entry.split('\n'))) {
    for (const [, name = '', value] of trailers.map(
      (line) => /^(run|lease|principal)\s*:\s*(.*)$/is.exec(line) ?? [],
    )) {
      if (!name || value?.trim() === truth[name.toLowerCase()]) continue;
      throw new NasError(
        'forbidden',
        `Commit ${id} has a "${name}:" trailer, which only the box may write. Reword it without that line.`,
      );
    }
  }
}

function authorize({ parts, lease }: Mirror, changes: GitChange[]): void {
  const refused = changes
    .flatMap(({ from, to }) => [from, to])
    .filter((path) => path && !lease.scope.allows('write', keyOf(path)));
  if (refused.length === 0) return;
  const paths = [...new Set(refused)].slice(0, 5).join(', ');
  const granted = parts.trust.reconfirm(lease).scope.roots('write').join(', ') || 'nothing';
  const message = `This lease may not write ${paths}. It may write ${granted}.\nUndo that in a new commit, or run: nas lease request`;
  throw new NasError('forbidden', message, { path: refused[0], action: 'write' });
}

/**
 * If the client merged a newer main, the branch moves to that commit too, so that main's changes do not become its own.
 * Where they conflict, the pushed file is the resolution.
 */
async function takeInMain(mirror: Mirror, objects: Repository, branch: Branch, commit: string): Promise<void> {
  const { ledger, catalog, workspace, branches, revisions } = mirror.parts;
  const { lease } = mirror;
  const merged = await objects.ask('merge-base', commit, present(mirror.mainAt(), 'Git commit').oid);
  const base = workspace.base(branch);
  // Of the merges that look the same to this lease, the last whose snapshot is kept.
  const { first, seq } =
    ledger.get<{ first: number; seq: number | null }>(
      `SELECT own.seq AS first, (SELECT max(seq) FROM commits WHERE layer = @layer AND kept AND seq >= own.seq AND seq <= @last
         AND seq < coalesce((SELECT min(seq) FROM git_commits WHERE lease_id = @id AND seq > own.seq), 1e18)) AS seq
       FROM git_commits AS own WHERE lease_id = @id AND oid = @merged`,
      { id: lease.id, merged, layer: base.layer, last: mirror.progress?.seq },
    ) ?? {};
  if (!merged || first === undefined || first <= base.seq || merged === mirror.tip(branch.id)?.base_oid) return;
  const onto = catalog.commitAt(base.layer, seq ?? -1);
  if (!onto)
    throw new NasError(
      'stale_read',
      'This builds on a version of main that is no longer kept. Run: git pull --no-rebase origin main',
    );
  authorize(mirror, await changesBetween(objects, merged, commit));

  const resolutionAt = async ({ path }: { path: TreePath }): Promise<Resolution> => {
    const key = keyOf(path);
    const [, type, oid = '', size] = (
      await objects.text('--literal-pathspecs', 'ls-tree', '--long', commit, '--', path.slice(1))
    ).split(/\s+/);
    if (type !== 'blob' || Number(size) > LIMITS.textBytes)
      return { key, take: !type && !catalog.stateAt(onto).get(key) ? 'main' : 'branch' };
    return { key, take: 'content', content: (await objects.bytes(['cat-file', 'blob', oid])).toString('base64') };
  };
  await branches.queue(branch.id, async (now) => {
    if (versionOf(mirror, branch.id) !== mirror.tip(branch.id)?.version) throw moved(branch);
    await revisions.update(lease, now, [], onto).catch(async (error: unknown) => {
      if (!(error instanceof NasError) || error.code !== 'merge_conflict') throw error;
      const resolutions: Resolution[] = [];
      for (const conflict of error.details.conflicts as { path: TreePath }[])
        resolutions.push(await resolutionAt(conflict));
      await revisions.update(lease, now, resolutions, onto);
    });
  });
  const layer = branches.get(branch.id).layer;
  const expected = versionOf(mirror, branch.id);
  await exportBranch(mirror, branch);
  if (branches.get(branch.id).layer !== layer || mirror.tip(branch.id)?.version !== expected) throw moved(branch);
}

/** The mirror is up to date and locked. Gives what to tell the client. */
export async function acceptPush(box: Box, mirror: Mirror, { updates, quarantine, bytes }: Push): Promise<string> {
  const { lease } = mirror;
  const { branch, before, after } = targetOf(mirror, updates);
  const objects = mirror.repository.withQuarantine(quarantine);
  const tipNow = (): NonNullable<ReturnType<Mirror['tip']>> => present(mirror.tip(branch.id), 'Git branch');
  if (before !== tipNow().push_oid) throw moved(branch);
  if (!(await objects.isAncestor(before, after)))
    throw new NasError(
      'forbidden',
      `A branch's history is never rewritten. Run: git pull --no-rebase origin ${branch.name}`,
    );
  if (await objects.isAncestor(after, tipNow().oid)) {
    mirror.setTip(branch.id, { ...tipNow(), push_oid: after });
    return 'The branch has this already.';
  }
  await requireTrueTrailers(mirror, objects, branch, after);
  const budget = box.meter.remaining(lease).write_bytes;
  if (bytes > budget) throw exhausted('write_bytes', budget);
  await takeInMain(mirror, objects, branch, after);

  const tip = tipNow();
  const changes = await changesBetween(objects, tip.oid, after);
  authorize(mirror, changes);
  const current = box.branches.get(branch.id);
  const subject = (await objects.text('log', '-1', '--format=%s', after)).slice(0, 200);
  await new Writer(box, lease, current, {}).put(stepsFor(objects, box.workspace.state(current), changes), subject, {
    guard() {
      if (versionOf(mirror, branch.id) !== tip.version) throw moved(branch);
    },
    also: () => mirror.setTip(branch.id, { ...tip, pushed: after }),
  });
  // Earlier commits of the push may hold more than its last one does.
  const left = box.meter.remaining(lease).write_bytes;
  box.meter.spend(lease, 'write_bytes', Math.min(left, Math.max(0, bytes - (budget - left))));
  return `This is on ${branch.name} only. To merge it into main, run: nas propose`;
}
