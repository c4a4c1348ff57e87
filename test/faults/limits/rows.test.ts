/** Holds docs/limits.md to the code, and to its trials. */
import { globSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { DAY, DEFAULTS, HOUR, LIMITS, MINUTE } from '../../../services/core/base/limits.ts';

const ROOT = join(import.meta.dirname, '../../..');
const read = (file) => readFileSync(join(ROOT, file), 'utf8');

/** The rest of each row, by its first cell without links. */
function rowsOf(markdown) {
  const lines = markdown.replace(/\[([^\]]*)\]\([^)]*\)/g, '$1').match(/^\|(?! -).*\|$(?!\n\| -)/gm);
  return lines
    .map((line) => line.split('|').map((cell) => cell.trim()))
    .map(([, what, ...rest]) => [what, rest.join('|')]);
}

const ROWS = new Map([
  ...rowsOf(read('docs/limits.md')),
  ...rowsOf(read('docs/documents.md').split('## Limits')[1].split('\n## ')[0]),
]);

/** The starts of rows in pages that docs/limits.md links to. */
const LINKED = ['Scrambles files', 'Loses content from files', 'Deletes', 'A browser'];

/** Rows whose trial stands beside the code: its file, and words of its title. */
const ELSEWHERE = {
  "A person's upload": ['services/core/features/uploads/uploads', 'bounded by the free space'],
  'Merging one JSON file': ['services/core/formats/mergers', 'hits its limit gives a conflict'],
  "A gate's wait": ['services/core/review/review', 'lapses after 30 days'],
  'Mails and archives within each other': ['services/core/formats/readers/enclosures', 'opened only so deep'],
  'Wrong codes of requests to pair, for each member': ['services/core/access/members', 'cannot be guessed at'],
  'Unanswered requests to pair': ['services/core/access/pairing', 'are capped and expire'],
  'Wrong passwords and codes': ['services/protocol/account', 'are throttled'],
  'An import or export that a login began': ['services/transfer/pass', 'for a week at most'],
  "A branch's quota": ['services/core/promises', 'has a TTL and a quota'],
  'Daily budgets': ['services/core/trust/trust', 'budgets refill daily'],
  Rate: ['services/core/trust/trust', 'the rate limit says when to retry'],
  'Calls of one family of leases, at once; waiting': ['test/faults/fairness', 'past the longest line'],
  'Large JSON bodies at once, of a family; of all agents': ['test/faults/fairness', 'wait unread for room'],
  "Changed ranges in one delivery of a mount's file": ['test/mounts/patches', 'a bad patch is refused'],
};

test('each row has a trial', () => {
  const files = globSync('test/faults/limits/*.test.ts', { cwd: ROOT }).filter(
    (file) => !file.endsWith('rows.test.ts'),
  );
  const here = files.map(read).join('');
  const isTried = (row) => {
    const [file, title] = ELSEWHERE[row] ?? [];
    return file ? read(`${file}.test.ts`).includes(title) : new RegExp(`['"\`]${RegExp.escape(row)}['":]`).test(here);
  };
  expect(ROWS.size).toBeGreaterThan(60);
  expect([...ROWS.keys(), ...LINKED].filter((row) => !isTried(row))).toEqual([]);
  expect(Object.keys(ELSEWHERE).filter((row) => !ROWS.has(row))).toEqual([]);
});

/** By the start of their row, or of the line in a page that docs/limits.md links to. */
const STATED = {
  'A name; a path': ['nameBytes', 'pathBytes'],
  'Entries in one upload': ['archiveEntries', 'uploadSilence', 'uploadIdle'],
  'A JSON body': ['bodyBytes'],
  'Values in a JSON body': ['bodyValues', 'bodyDepth'],
  'Entries in one tar': ['archiveEntries'],
  'Files and folders in one ZIP': ['zipEntries'],
  "A ZIP's address": ['zipWait'],
  'A file that is edited': ['textBytes'],
  'Text that one call rewrites': ['rewrittenBytes', 'batchSteps'],
  'A file that is compared whole': ['textBytes', 'comparedBytes'],
  'Files for which one approval': ['rememberedPaths'],
  'A page of text': ['pageBytes'],
  'Entries in a page': ['pageEntries'],
  'Grants, or exclusions': ['grants'],
  'Child leases': ['leaseDepth', 'childLeases'],
  'Calls of one family': ['callsAtOnce', 'waitingCalls'],
  'Large JSON bodies at once': ['bodyBytes', 'bodyBytesAtOnce'],
  'Branches of a lease': ['branchesPerLease'],
  'Checkpoints of a branch': ['checkpointsPerBranch'],
  'Pending gates': ['pendingGatesPerLease'],
  "A gate's wait": ['gateWait'],
  "A branch's snapshots": ['citedCommitsPerBranch'],
  'A document or image': ['documentBytes', 'sandboxTime', 'sandboxMemory'],
  'The cache of thumbnails': ['thumbnailCacheBytes'],
  'Text that is edited': ['previewTextBytes'],
  'The searched text': ['indexedTextBytes'],
  'A query': ['queryCharacters'],
  'A pattern that is replaced': ['patternCharacters'],
  'A note; a policy': ['noteBytes', 'policyBytes'],
  "A note's front matter": ['frontMatterCharacters'],
  'A .gitignore': ['ignoreFileBytes'],
  'Wrong codes': ['pairingGuesses', 'pairingWait'],
  'Unanswered requests': ['pendingPairings', 'pairingWait'],
  "A person's sign-ins": ['signIns'],
  'An import or export': ['transferPass'],
  'Members of the household': ['people'],
  'SMB shares': ['shares'],
  'Mounts of a lease': ['mountsPerLease'],
  'Changed ranges': ['patchRanges'],
  'A file in Git': ['gitFileBytes', 'gitPushChanges'],
  "A lease's SSH keys": ['keysPerLease', 'uploadsPerLease'],
  "A lease's S3 credentials": ['credentialsPerLease'],
  'An A2A task': ['taskBytes'],
  "A lease's TTL": ['leaseTtl'],
  "A branch's TTL": ['branchTtl'],
  'A browser': ['browserSession'],
  'The lease expires': ['mountGrace'],
  'Scrambles files': ['shareScrambles'],
  'Loses content from files': ['shareLosses'],
  Deletes: ['personalDeletions'],
};
/** The page on shares gives the first number that is too many. */
const FIRST_PAST = ['shareLosses', 'personalDeletions'];
const UNITS = {
  '': 1,
  KiB: 2 ** 10,
  MiB: 2 ** 20,
  GiB: 2 ** 30,
  MB: 1e6,
  s: 1000,
  minute: MINUTE,
  hour: HOUR,
  day: DAY,
};

function figuresIn(start) {
  const linked = ['accounts', 'mounts', 'shares'].flatMap((page) => rowsOf(read(`docs/${page}.md`)));
  const [, cells = ''] = [...ROWS, ...linked].find(([what]) => what.startsWith(start)) ?? [];
  const figures = cells.replaceAll(',', '').matchAll(/(\d+)(?: ([KMG]iB|MB|s\b|minute|hour|day))?/g);
  return Array.from(figures, ([, number, unit = '']) => number * UNITS[unit]);
}

test("each of the code's limits stands in its row", () => {
  const stated = Object.entries(STATED).flatMap(([row, names]) => names.map((name) => [row, name]));
  expect(stated.filter(([row, name]) => !figuresIn(row).includes(LIMITS[name] + FIRST_PAST.includes(name)))).toEqual(
    [],
  );
  // That one follows the computer's memory.
  expect(Object.keys(LIMITS).filter((name) => !Object.values(STATED).flat().includes(name))).toEqual(['changedPaths']);
});

test.each([
  ['Entries in a page', DEFAULTS.pageEntries],
  ['An idempotency key', DEFAULTS.idempotencyWindow],
  ["A lease's TTL", DEFAULTS.leaseTtl, DEFAULTS.pairedLeaseTtl],
  ["A branch's TTL", DEFAULTS.branchTtl],
  ["A branch's quota", DEFAULTS.quotaBytes],
  ['Daily budgets', ...Object.values(DEFAULTS.budgets)],
  ['Rate', DEFAULTS.requestsPerMinute],
  ['The trash window', DEFAULTS.trashWindow],
])("%s has the code's default", (row, ...values) => {
  expect(figuresIn(row)).toEqual(expect.arrayContaining(values));
});
