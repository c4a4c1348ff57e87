/**
 * A branch as Git commits. The first parent of each is the box's own commit before it. A client's pushed commit, whose id
 * cannot change and whose trailers prove nothing, is a second parent, and so is a commit of main that the branch took in.
 *
 * Until the files differ from a pushed commit's, the next push need only build on that commit, and not on the box's.
 */
import type { Branch } from '../../branches/branches.ts';
import { sha256 } from '../../base/ids.ts';
import { Import } from './import.ts';
import { exportMain } from './main-history.ts';
import type { Mirror } from './mirror.ts';
import { gitMode } from './shown.ts';

/** Undefined while the branch has changes that no commit holds. */
export function versionOf({ parts, scope }: Mirror, id: number): string | undefined {
  const layer = parts.catalog.layer(parts.branches.get(id).layer);
  return layer.dirty || layer.intent ? undefined : `${layer.id} ${layer.seq} ${scope}`;
}

export async function exportBranch(mirror: Mirror, { id }: Branch): Promise<void> {
  const tip = mirror.tip(id);
  if (tip && !tip.pushed && tip.version === versionOf(mirror, id)) return;
  await mirror.parts.branches.queue(id, async (branch) => {
    if (branch.state !== 'active') return;
    if (!versionOf(mirror, id)) await mirror.parts.workspace.seal(branch);
    await exportMain(mirror);
    await exportSealed(mirror, branch);
  });
}

async function exportSealed(mirror: Mirror, branch: Branch): Promise<void> {
  const { lease, repository, scope, parts } = mirror;
  const { workspace, clock } = parts;
  const tip = mirror.tip(branch.id);
  const state = workspace.state(branch);
  const base = mirror.mainAt(workspace.base(branch).seq);
  const isOverBase = base?.scope === scope;
  const differences = await mirror.shown(isOverBase ? state.base : undefined, state, state.touched());
  const looks = differences.map(({ key, after }) =>
    after ? [after.path, gitMode(after), after.hash, after.target] : key,
  );
  const facts = {
    base_oid: base?.oid ?? null,
    pushed: null,
    version: versionOf(mirror, branch.id) ?? '',
    content: sha256(JSON.stringify([base?.oid, scope, looks])),
  };
  // A crash may have taken the objects of a push that was never acknowledged.
  const pushed = tip?.pushed && (await repository.ask('rev-parse', '--quiet', '--verify', `${tip.pushed}^{commit}`));
  if (tip?.content === facts.content && !pushed) return mirror.setTip(branch.id, { ...tip, ...facts });
  if (isOverBase && differences.length === 0 && !pushed && (!tip || (await repository.isAncestor(tip.oid, base.oid))))
    return mirror.setTip(branch.id, {
      ...facts,
      oid: base.oid,
      push_oid: await pushBase(mirror, tip?.push_oid, base.oid),
    });

  await using contents = workspace.contents(lease.tree, branch);
  using objects = new Import(mirror, contents);
  const parents = [tip?.oid, pushed, base?.oid === tip?.base_oid ? undefined : base?.oid];
  const mark = await objects.commit({
    parents: [...new Set(parents.filter((each) => typeof each === 'string'))],
    tree: isOverBase ? await repository.text('rev-parse', `${base.oid}^{tree}`) : Import.EMPTY,
    subject: pushed ? `Accept the push of ${pushed.slice(0, 12)}` : (branch.intent ?? `Update ${branch.name}`),
    differences,
    time: clock.now(),
    run_id: branch.run_id,
    lease_id: lease.id,
    principal: lease.principal,
  });
  let oid = '';
  // What a client pushed is not something that it read.
  await objects.finish((idOf) => (oid = idOf(mark)), pushed ? lease.run_id : null);
  mirror.setTip(branch.id, { ...facts, oid, push_oid: await pushBase(mirror, pushed ?? tip?.push_oid, oid) });
}

async function pushBase({ repository }: Mirror, earlier: string | undefined, oid: string): Promise<string> {
  if (!earlier) return oid;
  const [before, after] = (await repository.text('rev-parse', `${earlier}^{tree}`, `${oid}^{tree}`)).split('\n');
  return before === after ? earlier : oid;
}
