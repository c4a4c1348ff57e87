import { z } from 'zod';
import type { Commit } from '../../core/catalog/catalog.ts';
import { netChanges, summarize, type ChangeSummary } from '../../core/catalog/changes.ts';
import { notFound } from '../../core/errors.ts';
import { rfc3339 } from '../../core/ledger/clock.ts';
import { isWithin, keyOf, type PathKey } from '../../core/paths.ts';
import { taintsOf } from '../../core/policy/dry-run.ts';
import { Reader } from '../../core/view/reader.ts';
import type { Call } from '../call.ts';
import * as field from '../fields.ts';
import { operation } from '../operation.ts';
import { commit, describeCommit } from './history.ts';
import { checkResults, readSummary } from './proposals.ts';

const strings = z.array(z.string());
const text = z.string().optional();

const event = commit.extend({
  change: z.object({ kind: z.string(), path: z.string(), from: text }).optional().describe('Absent for a folder'),
  role: text,
  grants: z.array(z.object({ path: z.string(), actions: strings })).optional(),
  reads: readSummary.optional(),
  tainted_by: z.array(z.object({ path: z.string(), labels: strings })),
  checks: checkResults,
  gate: z.object({ gate_id: z.string(), reasons: strings, answer: text, decided_at: field.time.optional() }).optional(),
});

function describe(
  { box, lease: person }: Call,
  found: Commit,
  change: ChangeSummary | undefined,
): z.input<typeof event> {
  const lease = box.leases.find(found.lease_id ?? '');
  // A member sees who changed their file, but not what somebody else's agent may reach or has read.
  const isOverseen = lease !== undefined && box.trust.oversees(person, lease.id);
  const proposal = isOverseen ? box.proposals.find(found.proposal_id ?? '') : undefined;
  const gate = box.gates.find(proposal?.gate_id ?? '');
  const taints = proposal ? taintsOf(box, proposal) : [];
  return {
    ...describeCommit(found),
    change: change && { kind: change.kind, path: change.path, from: change.from },
    ...{
      role: lease?.role,
      grants: isOverseen ? lease.terms.grants : undefined,
      reads: proposal?.summary.reads,
      checks: proposal?.summary.checks ?? [],
    },
    tainted_by: taints.map((path) => ({ path, labels: box.labels.of(found.tree, [keyOf(path as PathKey)]) })),
    gate: gate && {
      ...{ gate_id: gate.id, reasons: gate.reasons.map(({ message }) => message), answer: gate.reason ?? undefined },
      decided_at: gate.decided_at === null ? undefined : rfc3339(gate.decided_at),
    },
  };
}

export const explainOperations = {
  'operator/explain': operation({
    summary: "Tell a path's story: who changed it, under which lease, having read what, approved by whom",
    members: true,
    input: { path: field.path, cursor: field.paging.cursor, limit: field.paging.limit.unwrap().default(50) },
    output: {
      path: z.string(),
      exists: z.boolean(),
      labels: strings,
      in_trash_until: field.time.optional(),
      unmerged: z
        .array(z.object({ branch: z.string(), lease_id: z.string(), gate_id: text, tainted_by: strings }))
        .describe('Branches that have changed it'),
      history: z.array(event).describe('Newest first'),
      ...field.nextCursor,
    },
    run(call, input) {
      const { catalog, mainline, labels, trash, runs, workspace, freeze, leases } = call.box;
      const { tree } = call.lease;
      const key = keyOf(input.path);
      call.box.trust.authorize(call.lease, 'read', input.path);
      const head = mainline.head(tree);
      const { items, next_cursor } = field.page(
        input,
        field.count,
        (before, most) => catalog.history(head.layer, key, before ?? head.seq + 1, most),
        (item) => item.seq,
      );
      const unmerged = runs
        .list(call.lease)
        .filter((branch) => workspace.differsAt(branch, key))
        .map((branch) => ({
          ...{ branch: branch.name, lease_id: branch.lease_id, gate_id: freeze.of(branch).get(key) },
          tainted_by: labels.taints(leases.get(branch.lease_id)),
        }));
      if (items.length === 0 && unmerged.length === 0) throw notFound(input.path);
      const nodes = new Set(
        catalog.versions(tree, key).flatMap(({ type, node }) => (type === 'directory' ? [] : node)),
      );
      const changeIn = (found: Commit): ChangeSummary | undefined =>
        new Reader(call.box, call.lease, undefined)
          .visible(netChanges(nodes.size ? catalog.differencesOf(found) : []))
          .filter(({ before, after }) => nodes.has(before?.node ?? '') || nodes.has(after?.node ?? ''))
          .map(summarize)
          .at(-1);
      const current = catalog.stateAt(head).get(key);
      const binned = current ? undefined : trash.list(tree).find((entry) => isWithin(key, entry.key));
      return {
        ...{ path: current?.path ?? input.path, exists: current !== undefined, labels: labels.of(tree, [key]) },
        ...{ in_trash_until: binned && rfc3339(binned.expires_at), unmerged, next_cursor },
        history: items.map((found) => describe(call, found, changeIn(found))),
      };
    },
  }),
};
