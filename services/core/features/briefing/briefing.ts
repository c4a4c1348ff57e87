/** What a run is told as it starts, of all that has happened since the earlier runs of its standing lease. */
import { filter, some } from '../../../storage/slices.ts';
import { leftBranches, leftGates, type LeftBranch, type SuccessionParts } from '../../access/succession.ts';
import type { Freeze } from '../../branches/freeze.ts';
import { touchesIn } from '../../branches/reach.ts';
import type { Revisions } from '../../branches/revisions.ts';
import type { Catalog, Commit } from '../../catalog/catalog.ts';
import { subjectOf } from '../../catalog/changes.ts';
import type { Mainline } from '../../history/mainline.ts';
import type { Gate } from '../../review/gates.ts';
import type { Proposals } from '../../review/proposals.ts';
import { isRun, type Lease } from '../../trust/leases.ts';
import { countedChanges, type ProposableParts } from '../../view/proposable.ts';

interface Parts extends SuccessionParts, ProposableParts {
  catalog: Catalog;
  mainline: Mainline;
  revisions: Revisions;
  freeze: Freeze;
  proposals: Proposals;
}

/** Kept for each standing lease: its latest run, main's commit number as that began, and the answers it knew of. */
interface Told {
  run: string;
  seq: number;
  gates: string[];
}

export interface LeftWork extends LeftBranch {
  unmerged: number;
  checkpoints: number;
  /** Those of its changes that are at no gate. */
  unproposed: number;
}

const MOST = { named: 3, reasonCharacters: 300, counted: 1000, slots: 20_000, remembered: 200 };

const counted = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? '' : 's'}`;

/** The branches of earlier runs that hold something. */
export async function leftWork(parts: Parts, run: Lease): Promise<LeftWork[]> {
  const work: LeftWork[] = [];
  for (const left of leftBranches(parts, run)) {
    const changes = await countedChanges(parts, left.branch);
    const free = await filter(changes, (change) => !parts.freeze.gateAt(left.branch, subjectOf(change).key));
    const checkpoints = parts.revisions.checkpoints(left.branch).length;
    if (changes.length || checkpoints)
      work.push({ ...left, unmerged: changes.length, unproposed: free.length, checkpoints });
  }
  return work;
}

function answerOf({ proposals }: Parts, { id, status, reason, proposal_id }: Gate): string {
  const proposal = proposals.find(proposal_id ?? '');
  const outcome = {
    approved: proposal?.summary.declined ? 'was approved only in part' : 'was approved',
    denied: 'was denied',
    withdrawn: 'was sent back',
    expired: 'got no answer in time',
    pending: 'still waits',
  }[status];
  const words = [...(reason ?? '')];
  const quoted = JSON.stringify(
    words.slice(0, MOST.reasonCharacters).join('') + (words[MOST.reasonCharacters] ? '…' : ''),
  );
  const why = reason && status !== 'expired' ? `, with the reason ${quoted}` : '';
  return `${proposal ? `Proposal ${proposal.id}` : `Request ${id}`} ${outcome}${why}.`;
}

function firstOf(sentences: string[]): string[] {
  const rest = sentences.length - MOST.named;
  return [...sentences.slice(0, MOST.named), ...(rest > 0 ? [`And ${rest} more.`] : [])];
}

/** The latest run knows of its own merges. */
async function changedSince({ catalog }: Parts, run: Lease, told: Told, head: Commit): Promise<string[]> {
  const nodes = new Set<string>();
  let slots = 0;
  const commits = catalog
    .commitsBetween(head.layer, told.seq + 1, head.seq)
    .filter(({ lease_id }) => lease_id !== told.run);
  const isCut = await some(touchesIn(catalog, run.scope, commits), (touch) => {
    const { before, after } = touch ?? {};
    // A new folder is implied by what it holds. One that went may have moved with all of it.
    const entry = before ?? (after?.type === 'directory' ? undefined : after);
    if (entry) nodes.add(entry.node);
    return nodes.size >= MOST.counted || ++slots >= MOST.slots;
  });
  const since = catalog.commitAt(head.layer, told.seq);
  if (!since || (nodes.size === 0 && !isCut)) return [];
  const count = nodes.size
    ? `${isCut ? 'at least ' : ''}${counted(nodes.size, 'item')} changed`
    : 'much may have changed';
  return [`In main, ${count} since your last run: call files/history with since: "${since.id}".`];
}

/** Undefined if there is nothing to tell. An answer is told to one run only; what is still open, to each. */
export async function brief(parts: Parts, run: Lease): Promise<string | undefined> {
  const { ledger, leases, mainline } = parts;
  if (!isRun(run)) return undefined;
  const key = `told ${run.family}`;
  const told = ledger.setting<Told>(key);
  const head = mainline.head(run.tree);
  const gates = leftGates(parts, run);
  const answered = gates.filter(({ status }) => status !== 'pending');
  const known = [...new Set([...answered.map(({ id }) => id), ...(told?.gates ?? [])])].slice(0, MOST.remembered);
  ledger.lazily(() => {
    ledger.setSetting(key, { run: run.id, seq: head.seq, gates: known } satisfies Told);
    // Its history must reach back that far, though never past what its standing lease may know.
    if (told) leases.update(run.id, { granted_seq: Math.max(told.seq, leases.get(run.family).granted_seq) });
  });

  const news = answered.filter(({ id }) => !told?.gates.includes(id));
  const waiting = gates.length - answered.length;
  const work = (await leftWork(parts, run)).filter(({ unproposed }) => unproposed);
  const earlier = [
    ...firstOf(news.map((gate) => answerOf(parts, gate))),
    ...(waiting ? [`Still waiting for a person: ${counted(waiting, 'gate')}. Do not ask for the same again.`] : []),
    ...firstOf(
      work.map(({ name, unproposed }) => `The branch ${name} has ${counted(unproposed, 'unproposed change')}.`),
    ),
    ...(work.length ? ['To take one up, call branches/switch with its name.'] : []),
  ];
  const sentences = [
    ...(earlier.length ? ['From your earlier runs:', ...earlier, 'Details are in leases/show.'] : []),
    ...(told ? await changedSince(parts, run, told, head) : []),
  ];
  return sentences.join(' ') || undefined;
}
