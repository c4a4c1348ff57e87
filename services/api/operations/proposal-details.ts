/** A proposal as its agent is told of it, and as a person sees it. */
import pMap from 'p-map';
import { z } from 'zod';
import { netChanges } from '../../core/catalog/changes.ts';
import { CONFLICTS, type Conflict } from '../../core/merge/conflicts.ts';
import { keyOf, type TreePath } from '../../core/base/paths.ts';
import { phrasesOf } from '../../core/features/provenance/phrases.ts';
import { leftOutOf } from '../../core/review/feedback.ts';
import { describeLoss } from '../../core/review/harm/harm.ts';
import { CAUSES } from '../../core/review/harm/losses.ts';
import { exposuresIn, lossesIn } from '../../core/review/policy/verdict.ts';
import type { Preview } from '../../core/review/previews.ts';
import { PROPOSAL_STATUSES, type Choice, type Proposal } from '../../core/review/proposals.ts';
import { isOwner } from '../../core/trust/leases.ts';
import type { Call } from '../call.ts';
import { diffOf, diffReply, diffRequest } from './branches.ts';
import * as field from '../fields.ts';

const { count } = field;
const strings = z.array(z.string());
const conflict = z.object({
  path: z.string(),
  kind: z.string(),
  cause: z.string(),
  patch: z.string().optional().describe("From main's side to the branch's"),
  hunks: z
    .array(z.object({ line: count, main: z.string(), branch: z.string(), joins: z.boolean() }))
    .optional()
    .describe("Where the sides clash. Both sides' other changes are kept. Without it, a side is taken whole"),
  against: z.string().optional().describe("Names main's side, for resolve"),
  main_path: z.string().optional(),
});

const values = z.record(z.string(), z.string());
export const intentPhrases = z
  .array(z.object({ code: z.string(), values }))
  .optional()
  .describe("The intent as codes and values, where it is the box's own");

export const outcome = {
  proposal_id: z.string(),
  status: z.enum(PROPOSAL_STATUSES),
  commit: z.string().describe("main's commit once merged; until then, the branch's commit that it is pinned to"),
  gate_id: z.string().optional(),
  reason: z.string().optional(),
  conflicts: z.array(conflict).optional(),
};

export function outcomeOf({
  id,
  status,
  merged_commit,
  commit_id,
  gate_id,
  reason,
  conflicts,
}: Proposal): z.input<z.ZodObject<typeof outcome>> {
  return {
    proposal_id: id,
    status,
    commit: merged_commit ?? commit_id,
    gate_id: gate_id ?? undefined,
    reason: reason ?? undefined,
    conflicts:
      status === 'conflicted' ? conflicts.map(({ path, kind }) => ({ path, kind, cause: CONFLICTS[kind] })) : undefined,
  };
}

export const readSummary = z.object({ files: count, bytes: count, paths: strings.describe('The first hundred') });
export const checkResults = z.array(
  z.object({
    name: z.string(),
    passed: z.boolean(),
    required: z.boolean(),
    findings: z.array(
      z.object({
        path: z.string(),
        line: count.optional(),
        message: z.string(),
        code: z.string().optional().describe('Missing in what an earlier release found'),
        values: values.optional(),
      }),
    ),
  }),
);

export const notLanded = z
  .array(z.object({ path: z.string().optional(), why: z.string(), reason: z.string().optional() }))
  .describe('What a person kept out of main. Without a path, it is the whole proposal');

export const choice = {
  only: z
    .array(field.pathNamed('only'))
    .optional()
    .describe('Merge just the changes under these paths, and deny the rest'),
  except: z
    .array(field.pathNamed('except'))
    .optional()
    .describe('Deny the changes under these paths, and merge the rest'),
};

const MOST_SHOWN = 100;
const MOST_WITH_HUNKS = 20;

const loss = z.object({
  path: z.string(),
  summary: z.string(),
  cause: z.enum(CAUSES),
  kept: z.number().describe('The share of the content that is left, from 0 to 1'),
  size_before: count,
  size_after: count,
  before: z.object({ commit: z.string(), path: z.string() }).describe('The version that it is measured against'),
  in_steps: z.boolean().optional().describe('Earlier merges are part of it'),
  sampled: z.boolean().optional(),
  removed: strings.optional().describe('The first lines that go'),
});

export const proposalDetails = {
  ...outcome,
  losses: z.array(loss).describe('The hundred largest'),
  reveals: z
    .array(z.object({ path: z.string(), from: z.string(), how: z.string(), to: strings }))
    .describe('For a person: the first hundred things that it would show, and to whom'),
  not_landed: notLanded,
  before_commit: z.string().optional().describe('For a person: the commit of main that the changes are to'),
  preview: z.string().optional().describe('For a person: names what approving would do now'),
  choice: z
    .object({ only: strings.optional(), except: strings.optional() })
    .optional()
    .describe('What a person last chose'),
  ...diffReply,
  branch: z.string(),
  intent: z.string().optional(),
  intent_phrases: intentPhrases,
  provenance: z.object({
    run_id: z.string(),
    lease_id: z.string(),
    role: z.string(),
    principal: z.string(),
    reads: readSummary,
    tainted: z.boolean(),
    tainted_by: strings.describe('As far as the caller may see'),
  }),
  checks: checkResults,
  labels: strings,
  left_out: strings.describe('What a stored Git repository ignores'),
  declined: z.object({ count, paths: strings }).optional().describe('What a person denied while approving the rest'),
};

type Request = z.output<z.ZodObject<typeof diffRequest>> & Choice;
type Details = z.input<z.ZodObject<typeof proposalDetails>>;

/** For a person, what an open proposal would do to main as it is now. */
export async function previewFor(call: Call, proposal: Proposal, request: Request): Promise<Preview | undefined> {
  if (!isOwner(call.lease) || !['pending', 'conflicted'].includes(proposal.status)) return undefined;
  const { only, except } = request;
  const given = (only ?? except) ? { only, except } : undefined;
  return request.at ? call.box.previews.glance(proposal, given) : call.box.previews.of(proposal, given);
}

async function conflictsOf(
  call: Call,
  { conflicts, contents }: Preview,
  request: Request,
): Promise<Details['conflicts']> {
  const { patches, views, previews } = call.box;
  const reader = views.reader(call.lease, undefined);
  const at = request.at && keyOf(request.at);
  const isReadable = ({ main, branch }: Conflict): boolean =>
    [main, branch].every((side) => !side || reader.lease.scope.allows('read', side.key));
  const wanted = conflicts
    .filter((each) => request.patch && each.key === (at ?? each.key) && isReadable(each))
    .slice(0, MOST_WITH_HUNKS);
  const texts = await patches.from(
    reader,
    contents,
    wanted.map(({ main, branch }) => ({ before: main, after: branch })),
  );
  const hunks = await pMap(wanted, (each) => previews.hunksOf(each, contents), { concurrency: 1 });
  return conflicts.map((each) => {
    const { path, kind, against, main } = each;
    const index = wanted.indexOf(each);
    return {
      path,
      kind,
      cause: CONFLICTS[kind],
      against,
      main_path: isReadable(each) ? main?.path : undefined,
      patch: texts[index],
      hunks: hunks[index],
    };
  });
}

/** An agent is shown its own changes. A person is shown what they would do to main, or what they did. */
async function changesOf(
  call: Call,
  proposal: Proposal,
  preview: Preview | undefined,
  request: Request,
): Promise<Pick<Details, keyof typeof diffReply | 'before_commit'>> {
  const { branches, proposals, catalog, diffs } = call.box;
  if (preview && preview.conflicts.length === 0) {
    const diff = await diffOf(call, preview.contents, preview.effects, request, preview.weight?.duplicates);
    return { ...diff, before_commit: preview.head.id };
  }
  const merged = isOwner(call.lease) ? catalog.findCommit(proposal.merged_commit ?? '') : undefined;
  if (merged?.proposal_id === proposal.id) {
    const diff = await diffOf(call, undefined, await netChanges(await catalog.differencesOf(merged)), request);
    return { ...diff, before_commit: catalog.commitAt(merged.layer, merged.seq - 1)?.id };
  }
  const branch = branches.get(proposal.branch);
  const diff = await diffOf(call, branch, await proposals.changes(proposal), request);
  return {
    ...diff,
    before_commit: isOwner(call.lease)
      ? diffs.baseOf({ layer: catalog.commit(proposal.commit_id).layer }).id
      : undefined,
  };
}

async function harmOf(
  call: Call,
  proposal: Proposal,
  preview: Preview | undefined,
): Promise<Pick<Details, 'losses' | 'reveals'>> {
  const { scales, leases } = call.box;
  const { scope } = call.lease;
  const harm = preview?.weight?.harm ?? (proposal.gate_id ? proposal.summary.harm : undefined);
  if (!harm) return { losses: [], reveals: [] };
  // An answered gate is shown as it was asked, whatever rule its answer wrote.
  const rules =
    preview?.weight?.rules ?? scales.rulesFor(leases.get(proposal.lease_id), proposal.summary.policy_version).rules;
  const isSeen = (...paths: TreePath[]): boolean => paths.every((path) => scope.allows('read', keyOf(path)));
  const losses = (await lossesIn(harm, rules)).slice(0, MOST_SHOWN);
  const exposures = isOwner(call.lease) ? await exposuresIn(harm, rules) : [];
  return {
    losses: losses.flatMap(({ path, loss }) =>
      loss && isSeen(path, loss.before.path) ? { ...loss, severity: undefined, path, summary: describeLoss(loss) } : [],
    ),
    reveals: exposures.slice(0, MOST_SHOWN).filter(({ path, from }) => isSeen(path, from)),
  };
}

export async function detailsOf(call: Call, proposal: Proposal, request: Request, given?: Preview): Promise<Details> {
  const { branches, leases } = call.box;
  const { lease_id, summary, intent } = proposal;
  const { run_id, principal, reads, labels, left_out, checks = [] } = summary;
  const { role } = leases.get(lease_id);
  const taints = call.box.review.taintsOf(proposal);
  const tainted_by = taints.filter((path) => call.lease.scope.allows('list', keyOf(path as TreePath)));
  const branch = branches.get(proposal.branch);
  const preview = given ?? (await previewFor(call, proposal, request));
  const result = outcomeOf(proposal);
  if (preview && (preview.conflicts.length || result.conflicts))
    result.conflicts = await conflictsOf(call, preview, request);
  const not_landed = leftOutOf(proposal);
  if (not_landed.length && !isOwner(call.lease)) call.notices.push('Not all of this reached main. See not_landed.');
  return {
    ...result,
    ...(await harmOf(call, proposal, preview)),
    ...(await changesOf(call, proposal, preview, request)),
    not_landed,
    preview: preview?.digest,
    choice: isOwner(call.lease) ? summary.choice : undefined,
    branch: branch.name,
    intent: intent ?? undefined,
    intent_phrases: isOwner(call.lease) ? phrasesOf(intent, role) : undefined,
    checks,
    labels,
    left_out,
    declined: summary.declined,
    provenance: {
      run_id,
      lease_id,
      role,
      principal,
      reads,
      tainted: taints.length > 0,
      tainted_by,
    },
  };
}
