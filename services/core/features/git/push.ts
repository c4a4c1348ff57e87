/** What the pre-receive hook decides. A push that is accepted is already in the branch when Git moves its ref. */
import type { Branch } from '../../branches/branches.ts';
import { NasError, present } from '../../base/errors.ts';
import { LIMITS } from '../../base/limits.ts';
import type { Resolution } from '../../merge/conflicts.ts';
import { keyOf, type TreePath } from '../../base/paths.ts';
import { exhausted } from '../../trust/meter.ts';
import { exportBranch, versionOf } from './branch.ts';
import type { Mirror } from './mirror.ts';
import { changesBetween, stepsFor, type GitChange } from './push-steps.ts';
import type { Repository } from './repository.ts';
import type { Lease } from '../../trust/leases.ts';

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

function authorize(lease: Lease, changes: GitChange[]): void {
  const refused = changes
    .flatMap(({ from, to }) => [from, to])
    .filter((path) => path && !lease.scope.allows('write', keyOf(path)));
  if (refused.length === 0) return;
  const paths = [...new Set(refused)].slice(0, 5).join(', ');
  const granted = lease.scope.roots('write').join(', ') || 'nothing';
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
  const { first, next } =
    ledger.get<{ first: number; next: number | null }>(
      `SELECT own.seq AS first, (SELECT min(seq) FROM git_commits WHERE lease_id = @id AND seq > own.seq) AS next
       FROM git_commits AS own WHERE lease_id = @id AND oid = @merged`,
      { id: lease.id, merged },
    ) ?? {};
  if (!merged || first === undefined || first <= base.seq || merged === mirror.tip(branch.id)?.base_oid) return;
  // Of the merges that look the same to this lease, the last whose snapshot is kept.
  const onto = catalog.lastKept(base.layer, first, next ?? (mirror.progress?.seq ?? 0) + 1);
  if (!onto)
    throw new NasError(
      'stale_read',
      'This builds on a version of main that is no longer kept. Run: git pull --no-rebase origin main',
    );
  authorize(mirror.parts.leases.asOf(lease, onto.seq), await changesBetween(objects, merged, commit));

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
export async function acceptPush(mirror: Mirror, { updates, quarantine, bytes }: Push): Promise<string> {
  const { lease } = mirror;
  const { meter, branches, workspace, views } = mirror.parts;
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
  const budget = meter.remaining(lease).write_bytes;
  if (bytes > budget) throw exhausted('write_bytes', budget);
  await takeInMain(mirror, objects, branch, after);

  const tip = tipNow();
  const changes = await changesBetween(objects, tip.oid, after);
  authorize(workspace.leaseOn(lease, branch), changes);
  const current = branches.get(branch.id);
  const subject = (await objects.text('log', '-1', '--format=%s', after)).slice(0, 200);
  await views.writer(lease, current, {}).put(stepsFor(objects, workspace.state(current), changes), subject, {
    guard() {
      if (versionOf(mirror, branch.id) !== tip.version) throw moved(branch);
    },
    also: () => mirror.setTip(branch.id, { ...tip, pushed: after }),
  });
  // Earlier commits of the push may hold more than its last one does.
  const left = meter.remaining(lease).write_bytes;
  meter.spend(lease, 'write_bytes', Math.min(left, Math.max(0, bytes - (budget - left))));
  return `This is on ${branch.name} only. To merge it into main, run: nas propose`;
}
