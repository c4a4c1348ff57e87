import type { Engine } from '../storage/engine.ts';
import { LIMITS } from './base/limits.ts';
import { Veiling } from './features/memory/veiling.ts';
import { Unasked } from './features/provenance/unasked.ts';
import { Leftovers } from './features/usage/leftovers.ts';
import { Comparer } from './formats/loss/comparer.ts';
import { Audit } from './ledger/audit.ts';
import { Clock, type TimeSource } from './ledger/clock.ts';
import { Idempotency } from './ledger/idempotency.ts';
import type { Ledger } from './ledger/ledger.ts';
import { Catalog } from './catalog/catalog.ts';
import { Exposures } from './review/harm/exposures.ts';
import { Losses } from './review/harm/losses.ts';
import { Wear } from './review/harm/wear.ts';
import { Previews } from './review/previews.ts';
import { Scales } from './review/scales.ts';
import { Labels } from './trust/labels.ts';
import { Leases } from './trust/leases.ts';
import { Lines } from './trust/lines.ts';
import { Meter } from './trust/meter.ts';
import { NoteSources } from './trust/note-sources.ts';
import { Reads } from './trust/reads.ts';
import { Trust } from './trust/trust.ts';
import { Documents } from './formats/documents.ts';
import { Recogniser } from './formats/media/recogniser.ts';
import { Transcripts } from './formats/media/transcripts.ts';
import { Mergers } from './formats/mergers.ts';
import { Sandbox, type SandboxLimits } from './formats/sandbox/sandbox.ts';
import { Mainline } from './history/mainline.ts';
import { Snapshots } from './history/snapshots.ts';
import { Stakes } from './history/stakes.ts';
import { Trash } from './history/trash.ts';
import { TrashListing } from './history/trash-listing.ts';
import { Undo } from './history/undo.ts';
import { Branches } from './branches/branches.ts';
import { EndedBranches } from './branches/ended.ts';
import { Freeze } from './branches/freeze.ts';
import { Quota } from './branches/quota.ts';
import { Reaper } from './branches/reaper.ts';
import { RestoredStorage } from './branches/restored.ts';
import { Revisions } from './branches/revisions.ts';
import { Runs } from './branches/runs.ts';
import { Workspace } from './branches/workspace.ts';
import { Fatigue } from './review/fatigue.ts';
import { Gates } from './review/gates.ts';
import { Notifier } from './review/notifier.ts';
import { DryRun } from './review/policy/dry-run.ts';
import { Policies } from './review/policy/policies.ts';
import { Proposals } from './review/proposals.ts';
import { Review } from './review/review.ts';
import { Answers } from './access/answers.ts';
import { Authentication } from './access/authentication.ts';
import { Authority } from './access/authority.ts';
import { MetricsToken } from './access/metrics-token.ts';
import { Pairing } from './access/pairing.ts';
import { People } from './access/people.ts';
import { Transport } from './access/transport.ts';
import { Diffs } from './view/diffs.ts';
import { Orders } from './view/orders.ts';
import { Downloads } from './view/packing.ts';
import { Previewer } from './view/previewer.ts';
import { Patches } from './view/patches.ts';
import { Versions } from './view/versions.ts';
import { Views } from './view/views.ts';
import { Roles } from './features/a2a/roles.ts';
import { Tasks } from './features/a2a/tasks.ts';
import { Activity } from './features/activity/activity.ts';
import { Checkouts } from './features/checkouts/checkouts.ts';
import { TimeMachines } from './features/checkouts/time-machines.ts';
import { FirstSteps } from './features/first-steps/first-steps.ts';
import { Fsck } from './features/fsck/fsck.ts';
import { GitKeys } from './features/git/keys.ts';
import { Repositories } from './features/git/repositories.ts';
import { Forgetting } from './features/memory/forgetting.ts';
import { Memory } from './features/memory/memory.ts';
import { Mounts } from './features/mounts/mounts.ts';
import { MountReports } from './features/mounts/reports.ts';
import { Shares } from './features/mounts/shares.ts';
import { MountStates } from './features/mounts/states.ts';
import { Patcher } from './features/mounts/patcher.ts';
import { MountSteps } from './features/mounts/steps.ts';
import { Oversight } from './features/oversight/oversight.ts';
import { Photos } from './features/photos/photos.ts';
import { CommitLog } from './features/provenance/commit-log.ts';
import { Stories } from './features/provenance/stories.ts';
import { S3Credentials } from './features/s3/credentials.ts';
import { S3Listing } from './features/s3/listing.ts';
import { S3Objects } from './features/s3/objects.ts';
import { Uploads } from './features/s3/uploads.ts';
import { S3Writes } from './features/s3/writes.ts';
import { Indexer } from './features/search/indexer.ts';
import { Search } from './features/search/search.ts';
import { Vectors } from './features/search/vectors.ts';
import { Landings } from './features/uploads/landings.ts';
import { Pieces } from './features/uploads/pieces.ts';
import { PersonalUploads } from './features/uploads/uploads.ts';
import { fold } from './features/search/words.ts';
import { Usage } from './features/usage/usage.ts';
import { Survey } from './catalog/survey.ts';
import { Bases } from './catalog/bases.ts';
import { Holders } from './catalog/holders.ts';
import { Holdings } from './catalog/holdings.ts';
import { Anchors } from './catalog/anchors.ts';
import { Rows } from './catalog/rows.ts';
import { Past } from './catalog/past.ts';
import { Unmerged } from './branches/unmerged.ts';
import { Warnings } from './view/warnings.ts';

export interface Foundation {
  ledger: Ledger;
  engine: Engine;
  time: TimeSource;
  /** A file off the pool, for the running time. */
  runningTime: string;
  /** Another after a restore from a backup. */
  storageId?: string;
  name: () => string;
  /** Takes the errors that no caller is waiting for. */
  report: (error: unknown) => void;
  files: {
    ledger: string;
    index: string;
    recognised: string;
    photos: string;
    git: string;
    uploads: string;
    pieces: string;
  };
  sandboxLimits?: SandboxLimits;
}

export type Box = ReturnType<typeof assembleBox>;

/** Builds the parts of the core, layer by layer. A lower part reaches a higher one only through an observer. */
// eslint-disable-next-line @typescript-eslint/explicit-function-return-type -- `Box` is this type.
export function assembleBox(foundation: Foundation) {
  const { ledger, engine, name, report, files } = foundation;
  const { sandboxLimits = { time: LIMITS.sandboxTime, memory: LIMITS.sandboxMemory } } = foundation;

  const clock = new Clock(ledger, foundation.time, foundation.runningTime, foundation.storageId);
  const audit = new Audit(ledger, clock);
  const idempotency = new Idempotency(ledger, clock);
  const catalog = new Catalog(ledger);
  const rows = new Rows(ledger, catalog);
  const bases = new Bases(ledger, catalog);
  const past = new Past(ledger, catalog);
  const survey = new Survey(ledger, catalog);
  const holdings = new Holdings(ledger);
  const holders = new Holders(ledger);
  const anchors = new Anchors(ledger);

  const noteSources = new NoteSources(ledger, catalog);
  const leases = new Leases(ledger, clock, anchors, noteSources);
  const trust = new Trust(ledger, clock, audit, leases);
  const meter = new Meter(ledger, clock, leases);
  const labels = new Labels(ledger, anchors);
  const reads = new Reads(ledger, audit);

  // Indexing, merging and comparing have sandboxes of their own, so that neither a read nor a merge waits behind a folder of PDFs.
  const sandbox = new Sandbox(sandboxLimits, { processes: 2 });
  const indexSandbox = new Sandbox(sandboxLimits);
  const mergeSandbox = new Sandbox(sandboxLimits);
  const compareSandbox = new Sandbox(sandboxLimits);
  const comparer = new Comparer(compareSandbox);
  const transcripts = new Transcripts(files.recognised);
  const recogniser = new Recogniser(transcripts, sandboxLimits, { processes: 2, nice: 5 });
  const indexRecogniser = new Recogniser(transcripts, sandboxLimits, { processes: 1, nice: 10 });
  const documents = new Documents(sandbox, recogniser);
  const mergers = new Mergers(mergeSandbox);

  const mainline = new Mainline({ ledger, engine, catalog, clock, audit, rows, anchors, idempotency });
  const trash = new Trash({ ledger, engine, catalog, clock, mainline, leases });
  const trashListing = new TrashListing({ catalog, mainline, trash, fold });
  const snapshots = new Snapshots({ ledger, engine, clock, mainline, trash, catalog, holdings, idempotency });
  const stakes = new Stakes({ catalog, holdings, clock, mainline, trash, snapshots });
  const undo = new Undo({ ledger, engine, catalog, clock, mainline, trash, mergers, trust, leases });

  const branches = new Branches(ledger, catalog, clock);
  const freeze = new Freeze(ledger);
  const quota = new Quota({ ledger, engine, catalog, holdings, branches });
  const unmerged = new Unmerged(catalog, bases);
  const workspace = new Workspace({
    ledger,
    engine,
    catalog,
    clock,
    mainline,
    branches,
    report,
    rows,
    bases,
    leases,
    idempotency,
  });
  const revisions = new Revisions({
    ledger,
    catalog,
    clock,
    mainline,
    workspace,
    freeze,
    mergers,
    reads,
    unmerged,
    leases,
    idempotency,
  });
  const runs = new Runs({
    ledger,
    catalog,
    clock,
    audit,
    trust,
    leases,
    mainline,
    trash,
    branches,
    workspace,
    revisions,
    freeze,
    unmerged,
    idempotency,
  });
  const reaper = new Reaper({ ledger, engine, branches, workspace, report, catalog, rows, freeze });
  const endedBranches = new EndedBranches({ branches, runs, reaper });
  const restoredStorage = new RestoredStorage({ ledger, engine, catalog, mainline, trash, snapshots, branches, runs });

  const gates = new Gates(ledger, clock, audit);
  const proposals = new Proposals(ledger);
  const policies = new Policies(ledger, clock, anchors);
  const wear = new Wear(ledger, clock);
  const losses = new Losses({ catalog, past, clock, trash, comparer, wear });
  const exposures = new Exposures({ catalog, past, anchors, leases, reads, comparer });
  const scales = new Scales({
    ledger,
    catalog,
    past,
    clock,
    leases,
    labels,
    mergers,
    policies,
    losses,
    exposures,
    wear,
  });
  const previews = new Previews({
    catalog,
    clock,
    mainline,
    mergers,
    branches,
    workspace,
    gates,
    proposals,
    leases,
    labels,
    scales,
  });
  const review = new Review({
    ledger,
    catalog,
    clock,
    trust,
    leases,
    labels,
    reads,
    mainline,
    branches,
    workspace,
    revisions,
    runs,
    freeze,
    gates,
    proposals,
    scales,
    losses,
    previews,
    sandbox,
    report,
    unmerged,
    bases,
  });
  const notifier = new Notifier({ ledger, clock, leases, gates, name });
  const dryRun = new DryRun({ leases, labels, branches, proposals, review, catalog });
  const fatigue = new Fatigue({ ledger, clock, mainline, catalog });

  const authority = new Authority({ ledger, clock, trust, leases, mainline, runs, gates });
  const people = new People({ ledger, catalog, clock, leases, authority, anchors });
  const pairing = new Pairing({ ledger, clock, people, leases, gates, authority });
  const metricsToken = new MetricsToken(ledger);
  const transport = new Transport(ledger);

  const views = new Views(
    { ledger, catalog, trust, meter, labels, reads, mainline, branches, workspace, name, past, leases, unmerged },
    {
      catalog,
      past,
      bases,
      comparer,
      clock,
      idempotency,
      trust,
      meter,
      labels,
      reads,
      branches,
      workspace,
      unmerged,
      quota,
      freeze,
    },
  );
  const patches = new Patches({ branches, workspace, documents });
  const previewer = new Previewer(sandbox);
  const warnings = new Warnings({ branches, workspace, losses, scales });
  const orders = new Orders();
  const downloads = new Downloads(meter);
  const diffs = new Diffs({ workspace });
  const versions = new Versions({ catalog, past });

  const indexer = new Indexer(
    { engine, catalog, clock, mainline, branches, workspace, report },
    new Documents(indexSandbox, indexRecogniser),
    files,
  );
  const vectors = new Vectors({ ledger, clock }, indexer);
  const search = new Search(mainline, indexer, vectors);
  const photos = new Photos(
    { engine, catalog, holdings, clock, trust, leases, mainline, workspace, views, report, sandboxLimits },
    { known: (hash) => indexer.index.factsOf(hash), find: (reader, entries) => search.facts(reader, entries) },
    files.photos,
  );
  const mounts = new Mounts(ledger, clock);
  const checkouts = new Checkouts({
    ledger,
    engine,
    clock,
    catalog,
    leases,
    comparer,
    mainline,
    trash,
    branches,
    workspace,
    revisions,
    runs,
    quota,
    proposals,
    review,
    report,
  });
  const timeMachines = new TimeMachines({ ledger, engine });
  const mountStates = new MountStates({
    clock,
    trust,
    leases,
    meter,
    branches,
    freeze,
    quota,
    runs,
    gates,
    proposals,
    mounts,
    workspace,
  });
  const mountReports = new MountReports({ audit, workspace, mounts, mountStates });
  const patcher = new Patcher({ ledger, clock, past, holdings, trust, branches, workspace, quota, views });
  const mountSteps = new MountSteps({ clock, idempotency, branches, views, mounts, mountStates, patcher });
  const shares = new Shares({
    ledger,
    leases,
    trust,
    foldersOf: (lease) => ({ checkout: checkouts.volumeOf(lease), timeMachine: timeMachines.specOf(lease) }),
  });
  const authentication = new Authentication({ trust, leases, meter, shares, mounts });
  const git = new Repositories(
    {
      ledger,
      catalog,
      clock,
      trust,
      meter,
      labels,
      reads,
      quota,
      mainline,
      branches,
      workspace,
      revisions,
      runs,
      proposals,
      views,
      mounts,
      report,
      leases,
      unmerged,
    },
    files.git,
  );
  const gitKeys = new GitKeys({ ledger, leases });
  const s3Credentials = new S3Credentials({ ledger, clock, leases });
  const s3Objects = new S3Objects(ledger);
  const s3Listing = new S3Listing({ catalog, branches, workspace, versions });
  const s3Writes = new S3Writes({ workspace, freeze, views, s3Objects, unmerged });
  const s3Uploads = new Uploads({ clock, leases, branches, quota, meter }, files.uploads);
  const pieces = new Pieces(clock, files.pieces);
  const landings = new Landings({ catalog, holders, mainline, branches, workspace, revisions, runs, review, views });
  const uploads = new PersonalUploads({ engine, pieces, landings });
  const memory = new Memory({ catalog, clock, trust, review, views, search });
  const veiling = new Veiling({ ledger, catalog, leases, reads, noteSources, mainline });
  const forgetting = new Forgetting({
    ledger,
    audit,
    catalog,
    clock,
    trust,
    leases,
    mainline,
    trash,
    snapshots,
    branches,
    workspace,
    gates,
    proposals,
    review,
    git,
    indexer,
    photos,
    checkouts,
    past,
    rows,
  });
  const answers = new Answers({
    trust,
    leases,
    gates,
    review,
    proposals,
    policies,
    scales,
    authority,
    pairing,
    forgetting,
    mainline,
  });
  const tasks = new Tasks({ clock, trust, runs, review, authority, views, idempotency, leases, branches });
  const roles = new Roles({ ledger, trust, leases });
  const activity = new Activity({
    catalog,
    clock,
    trust,
    leases,
    mainline,
    branches,
    runs,
    gates,
    proposals,
    views,
    unmerged,
  });
  const commitLog = new CommitLog({ catalog, mainline, leases, views, past });
  const unasked = new Unasked({ catalog, trust, leases, mainline });
  const stories = new Stories({
    catalog,
    trust,
    leases,
    labels,
    mainline,
    trash,
    freeze,
    runs,
    gates,
    proposals,
    review,
    views,
    past,
    unmerged,
    workspace,
    commitLog,
  });
  const oversight = new Oversight({ trust, leases, runs, views });
  const firstSteps = new FirstSteps({ ledger, leases, gates, views });
  const fsck = new Fsck({ ledger, engine, catalog, audit, mainline, branches, indexer, survey, past, checkouts });
  mainline.observe(({ previous }) => snapshots.keepIfDisturbed(previous));
  const usage = new Usage({
    engine,
    catalog,
    mainline,
    trash,
    snapshots,
    branches,
    quota,
    holdings,
    places: {
      records: [files.ledger],
      index: [files.index, files.recognised, files.git],
      thumbnails: [files.photos],
      uploads: [files.uploads, files.pieces],
    },
  });
  const leftovers = new Leftovers({
    catalog,
    past,
    leases,
    mainline,
    trash,
    snapshots,
    branches,
    quota,
    runs,
    endedBranches,
  });

  mainline.observe((landing) => trash.collect(landing));
  mainline.observe((landing) => review.landing(landing));
  mainline.observe((landing) => veiling.landing(landing));
  mainline.observe(() => () => {
    mounts.changed(null);
    indexer.changed();
  });
  runs.observeEnd((branch) => {
    review.branchEnded(branch);
    quota.branchEnded(branch);
    indexer.changed();
  });
  workspace.observe((branch, by) => mounts.changed(branch, by));
  snapshots.observePurge(() => checkouts.dropVersions());
  for (const purger of [snapshots, endedBranches]) {
    purger.observePurge(() => photos.purged());
    purger.observePurge(() => transcripts.purged());
  }

  return {
    ...foundation,
    clock,
    audit,
    idempotency,
    catalog,
    rows,
    leases,
    trust,
    meter,
    labels,
    reads,
    documents,
    transcripts,
    holdings,
    mergers,
    mainline,
    trash,
    trashListing,
    snapshots,
    stakes,
    undo,
    branches,
    freeze,
    quota,
    workspace,
    revisions,
    runs,
    reaper,
    endedBranches,
    restoredStorage,
    gates,
    proposals,
    policies,
    review,
    notifier,
    dryRun,
    fatigue,
    authority,
    people,
    pairing,
    metricsToken,
    transport,
    views,
    patches,
    previewer,
    orders,
    downloads,
    diffs,
    versions,
    indexer,
    vectors,
    search,
    photos,
    mounts,
    checkouts,
    timeMachines,
    unmerged,
    mountStates,
    mountReports,
    mountSteps,
    shares,
    authentication,
    lines: new Lines(),
    git,
    gitKeys,
    s3Credentials,
    s3Objects,
    s3Listing,
    s3Writes,
    s3Uploads,
    pieces,
    landings,
    uploads,
    memory,
    forgetting,
    answers,
    tasks,
    roles,
    activity,
    commitLog,
    stories,
    oversight,
    firstSteps,
    fsck,
    usage,
    leftovers,
    unasked,
    wear,
    losses,
    exposures,
    scales,
    previews,
    warnings,
    veiling,
    sandbox,
    /** Ends the work that no caller is waiting for. */
    async stop(): Promise<void> {
      await uploads.stop();
      workspace.stop();
      await Promise.all([vectors.stop(), notifier.stop(), git.idle()]);
      const closed = Promise.all([photos.close(), indexer.close()]);
      for (const each of [sandbox, indexSandbox, mergeSandbox, compareSandbox, recogniser, indexRecogniser])
        each.stop();
      await closed;
      transcripts.close();
    },
  };
}
