import { getHeapStatistics } from 'node:v8';

const KiB = 2 ** 10;
const MiB = 2 ** 20;
const GiB = 2 ** 30;
export const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

/** docs/limits.md lists these for readers. */
export const LIMITS = {
  nameBytes: 255,
  /** Leaves room for a mount point inside the kernel's 4,096. */
  pathBytes: 3840,
  bodyBytes: 16 * MiB,
  /** The large JSON bodies of all agents. One family's may come to `bodyBytes`. */
  bodyBytesAtOnce: 64 * MiB,
  /** Of one family of leases. */
  callsAtOnce: 32,
  waitingCalls: 1000,
  bodyValues: 250_000,
  bodyDepth: 100,
  pageBytes: 1 * MiB,
  /** Files that are edited, merged or diffed are held in memory. */
  textBytes: 16 * MiB,
  /** The new text of all the files that one call changes is too. */
  rewrittenBytes: 256 * MiB,
  /** What the control room shows of a text, and lets a person edit. */
  previewTextBytes: 1_000_000,
  batchSteps: 1000,
  ignoreFileBytes: 256 * KiB,
  archiveEntries: 10_000,
  /** A ZIP's directory is held in memory until its end. */
  zipEntries: 100_000,
  zipWait: 10 * MINUTE,
  pageEntries: 10_000,
  grants: 256,
  leaseDepth: 8,
  childLeases: 1000,
  branchesPerLease: 32,
  checkpointsPerBranch: 200,
  /** A change is planned and merged in memory, where a short path takes about 2,800 bytes. More would end the process. */
  changedPaths: Math.floor(getHeapStatistics().heap_size_limit / 5000),
  citedCommitsPerBranch: 16,
  pendingGatesPerLease: 20,
  /** The files for which one approval can write rules. */
  rememberedPaths: 10,
  leaseTtl: 3650 * DAY,
  branchTtl: 90 * DAY,
  gateWait: 30 * DAY,
  people: 50,
  shares: 32,
  mountsPerLease: 64,
  /** The changed ranges in one delivery of a file. A mount that has so many delivers them. */
  patchRanges: 100_000,
  /** How long a mount stays readable after its lease expires. */
  mountGrace: 30_000,
  /** A person's own deletion of more files than this waits at a gate. */
  personalDeletions: 1000,
  /** So does a burst of saves through a share that loses content from more files than this, */
  shareLosses: 50,
  /** or one that makes it this many scrambled files within an hour. */
  shareScrambles: 10,
  browserSession: 14 * DAY,
  /** For an import or export that a login began. */
  transferPass: 7 * DAY,
  /** For each person, of each kind. The one that was used longest ago makes way. */
  signIns: 50,
  pairingGuesses: 5,
  pendingPairings: 5,
  pairingWait: 10 * MINUTE,
  /** A PDF, a DOCX or an image is opened whole, in another process. */
  documentBytes: 256 * MiB,
  /** Two versions of one are compared whole. Larger files, and text past `textBytes`, are judged by samples. */
  comparedBytes: 64 * MiB,
  thumbnailCacheBytes: 2 * GiB,
  sandboxTime: MINUTE,
  sandboxMemory: 768 * MiB,
  indexedTextBytes: 64 * MiB,
  queryCharacters: 1000,
  /** Compiling one holds the server's thread. */
  patternCharacters: 4000,
  noteBytes: 64 * KiB,
  /** So does parsing YAML, at a megabyte or so in a second. */
  frontMatterCharacters: 64 * KiB,
  policyBytes: 256 * KiB,
  /** Git shows a larger file as a placeholder. */
  gitFileBytes: 100 * MiB,
  gitPushChanges: 100_000,
  keysPerLease: 16,
  credentialsPerLease: 100,
  uploadsPerLease: 100,
  uploadIdle: DAY,
  /** A person's upload that sends nothing for so long is taken for cut off. */
  uploadSilence: 2 * MINUTE,
  taskBytes: 8 * MiB,
} as const;

export const DEFAULTS = {
  tree: 'home',
  leaseTtl: 24 * HOUR,
  branchTtl: 48 * HOUR,
  quotaBytes: 10 * GiB,
  budgets: { read_bytes: 200 * GiB, write_bytes: 50 * GiB, requests: 1_000_000 },
  requestsPerMinute: 120_000,
  trashWindow: 7 * DAY,
  commitAfterQuiet: 5000,
  moveUpAfterIdle: 10 * MINUTE,
  idempotencyWindow: 7 * DAY,
  pageEntries: 1000,
  headLines: 50,
  filesChangedWithoutGate: 50,
  pairedLeaseTtl: 90 * DAY,
} as const;
