import type { Engine } from '../storage/engine.ts';
import { Branches } from './branches/branches.ts';
import { Freeze } from './branches/freeze.ts';
import { Quota } from './branches/quota.ts';
import { Reaper } from './branches/reaper.ts';
import { Revisions } from './branches/revisions.ts';
import { Runs } from './branches/runs.ts';
import { Workspace } from './branches/workspace.ts';
import { Catalog } from './catalog/catalog.ts';
import { Documents } from './documents/documents.ts';
import { GitKeys } from './git/keys.ts';
import { Repositories } from './git/repositories.ts';
import { Audit } from './ledger/audit.ts';
import { Clock, type TimeSource } from './ledger/clock.ts';
import { Idempotency } from './ledger/idempotency.ts';
import type { Ledger } from './ledger/ledger.ts';
import { LIMITS } from './limits.ts';
import { Mainline } from './mainline/mainline.ts';
import { Snapshots } from './mainline/snapshots.ts';
import { Trash } from './mainline/trash.ts';
import { Undo } from './mainline/undo.ts';
import { Mergers } from './merge/mergers.ts';
import { Mounts } from './mounts/mounts.ts';
import { PersonalBranches } from './mounts/personal.ts';
import { Shares } from './mounts/shares.ts';
import { Policies } from './policy/policies.ts';
import { Authority } from './proposals/authority.ts';
import { Gates } from './proposals/gates.ts';
import { Notifier } from './proposals/notifier.ts';
import { Pairing } from './proposals/pairing.ts';
import { Proposals } from './proposals/proposals.ts';
import { Review } from './proposals/review.ts';
import { S3Credentials } from './s3/credentials.ts';
import { S3Objects } from './s3/objects.ts';
import { Uploads } from './s3/uploads.ts';
import { Sandbox, type SandboxLimits } from './sandbox/sandbox.ts';
import { Indexer } from './search/indexer.ts';
import { Search } from './search/search.ts';
import { Vectors } from './search/vectors.ts';
import { Labels } from './trust/labels.ts';
import { Leases } from './trust/leases.ts';
import { Meter } from './trust/meter.ts';
import { People } from './trust/people.ts';
import { Reads } from './trust/reads.ts';
import { Trust } from './trust/trust.ts';

export interface Foundation {
  ledger: Ledger;
  engine: Engine;
  time: TimeSource;
  name: () => string;
  /** Takes the errors that no caller is waiting for. */
  report: (error: unknown) => void;
  files: { ledger: string; index: string; git: string; uploads: string };
  sandboxLimits?: SandboxLimits;
}

export type Box = ReturnType<typeof assembleBox>;

/** Builds the parts of the core, each from those before it. */
// eslint-disable-next-line @typescript-eslint/explicit-function-return-type -- `Box` is this type.
export function assembleBox(foundation: Foundation) {
  const { ledger, engine } = foundation;
  const clock = new Clock(ledger, foundation.time);
  const audit = new Audit(ledger, clock);
  const leases = new Leases(ledger, clock);
  const branches = new Branches(ledger, clock);
  const { sandboxLimits = { time: LIMITS.sandboxTime, memory: LIMITS.sandboxMemory } } = foundation;
  // Indexing has a sandbox of its own, so that a read never waits behind a folder of PDFs.
  const [sandbox, indexSandbox] = [new Sandbox(sandboxLimits), new Sandbox(sandboxLimits)];
  const records = {
    ...{ ...foundation, clock, audit, leases, branches },
    catalog: new Catalog(ledger),
    idempotency: new Idempotency(ledger, clock),
    trust: new Trust(ledger, clock, audit, leases),
    meter: new Meter(ledger, clock, leases),
    labels: new Labels(ledger, leases),
    reads: new Reads(ledger, audit),
    gates: new Gates(ledger, clock, audit),
    proposals: new Proposals(ledger),
    freeze: new Freeze(ledger),
    quota: new Quota(ledger, engine, branches),
    mergers: new Mergers(),
    mounts: new Mounts(ledger, clock),
    policies: new Policies(ledger, clock),
    sandbox,
    documents: new Documents(sandbox),
  };
  const withMain = { ...records, mainline: new Mainline(records) };
  const withStores = { ...withMain, trash: new Trash(withMain), workspace: new Workspace(withMain) };
  const withRevisions = { ...withStores, revisions: new Revisions(withStores) };
  const parts = { ...withRevisions, runs: new Runs(withRevisions) };
  const review = new Review(parts);
  const authority = new Authority(parts);
  const indexer = new Indexer(parts, new Documents(indexSandbox), foundation.files);
  const notifier = new Notifier(parts);
  const vectors = new Vectors(parts, indexer);
  const box = {
    ...{ ...parts, indexer, vectors, search: new Search(indexer, vectors) },
    review,
    personal: new PersonalBranches({ ...parts, review }),
    shares: new Shares(parts),
    git: new Repositories(parts, foundation.files.git),
    gitKeys: new GitKeys(parts),
    s3Credentials: new S3Credentials(parts),
    s3Objects: new S3Objects(ledger),
    s3Uploads: new Uploads(parts, foundation.files.uploads),
    authority,
    notifier,
    people: new People({ ...parts, authority }),
    pairing: new Pairing({ ...parts, authority }),
    undo: new Undo(parts),
    snapshots: new Snapshots(parts),
    reaper: new Reaper(parts),
    /** Ends the work that no caller is waiting for. */
    async stop(): Promise<void> {
      parts.workspace.stop();
      await Promise.all([vectors.stop(), notifier.stop(), box.git.idle()]);
      const closed = indexer.close();
      for (const each of [sandbox, indexSandbox]) each.stop();
      await closed;
    },
  };
  box.mainline.observe((landing) => {
    box.trash.collect(landing);
    box.labels.followMoves(landing.commit.tree, landing.changes);
    box.review.landed(landing);
    box.mounts.changed(null);
    indexer.changed();
  });
  box.runs.observeEnd((branch) => {
    box.review.branchEnded(branch);
    indexer.changed();
  });
  return box;
}
