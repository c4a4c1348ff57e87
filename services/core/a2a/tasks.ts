/** Tasks as files. The box keeps them for a role's runtime, and takes no part in A2A itself. */
import type { Box } from '../box.ts';
import type { Branch } from '../branches/branches.ts';
import { invalid, NasError } from '../errors.ts';
import { newId, sha256 } from '../ids.ts';
import { rfc3339 } from '../ledger/clock.ts';
import { LIMITS } from '../limits.ts';
import { AGENTS } from '../memory/folders.ts';
import { childOf, keyOf, parsePath, type TreePath } from '../paths.ts';
import type { Issued, LeaseRequest } from '../proposals/authority.ts';
import { isOwner, type Lease } from '../trust/leases.ts';
import { parsePointer } from '../view/pointers.ts';
import { Reader } from '../view/reader.ts';
import { Writer } from '../view/writer.ts';
import { taskSchema, type Task } from './schema.ts';

export type Tray = 'inbox' | 'outbox';

export function trayOf(role: string, tray: Tray): TreePath {
  return parsePath(`${AGENTS}/${role}/${tray}`);
}

/** An id is another agent's text, so one that is not a plain name gets a digest. */
function fileOf(role: string, tray: Tray, { id }: Task): TreePath {
  const name = /^[a-z\d][a-z\d_-]{0,99}$/.test(id)
    ? id
    : `${id.replace(/[^\w-]+/g, '_').slice(0, 60)}.${sha256(id).slice(0, 16)}`;
  return childOf(trayOf(role, tray), `${name}.json`);
}

export function parseTask(given: unknown): Task {
  const { error } = taskSchema.safeParse(given);
  const [issue] = error?.issues ?? [];
  if (issue)
    throw invalid(
      ['task', ...issue.path].join('.'),
      `${issue.message.replace(/^Invalid \w+: /, '')}. A task is A2A 1.0 JSON.`,
    );
  return given as Task;
}

function bytesOf(task: Task): Buffer {
  const bytes = Buffer.from(`${JSON.stringify(task, null, 2)}\n`);
  if (bytes.length <= LIMITS.taskBytes) return bytes;
  throw new NasError(
    'too_large',
    `A task holds at most ${LIMITS.taskBytes} bytes. Store large parts as files, and give their pointers.`,
  );
}

async function write(
  box: Box,
  lease: Lease,
  branch: Branch | undefined,
  path: TreePath,
  task: Task,
  intent?: string,
): Promise<void> {
  const bytes = bytesOf(task);
  await new Writer(box, lease, branch).put([{ type: 'file', path, bytes: [bytes], size: bytes.length }], intent);
}

/** Like a note, an incoming task merges at once and alone if it may. `held` says why it did not. */
export async function submit(
  box: Box,
  lease: Lease,
  current: Branch | undefined,
  role: string,
  task: Task,
): Promise<{ path: TreePath; held?: string }> {
  const path = fileOf(role, 'inbox', task);
  const key = keyOf(path);
  box.trust.authorize(lease, 'write', path);
  const reader = new Reader(box, lease, current);
  const existing = reader.latest(key);
  if (existing && existing.hash !== sha256(bytesOf(task)))
    throw new NasError(
      'already_exists',
      `${path} holds another task with that id. Deliver its progress to the outbox.`,
      { path },
    );
  if (existing && !reader.holder(key).branch) return { path };
  const own = isOwner(lease) ? (await box.runs.create(lease, { name: newId('task'), kind: 'import' }))[0] : undefined;
  try {
    const branch = box.trust.authorizeBranchWrite(lease, own ?? current);
    await write(box, lease, branch, path, task);
    return { path, held: await box.review.proposeNote(lease, branch, key, 'Store an incoming task') };
  } finally {
    if (own) box.runs.end(own, 'discarded');
  }
}

/** A deliverable is the run's work, and is proposed with the rest of it. */
export async function deliver(box: Box, lease: Lease, branch: Branch | undefined, task: Task): Promise<TreePath> {
  const path = fileOf(lease.role, 'outbox', task);
  await write(box, lease, branch, path, task);
  return path;
}

/**
 * Makes a child lease for the next role, and the task that tells it what to do. The task is kept in the outbox, without
 * the token.
 */
export async function handOff(
  box: Box,
  lease: Lease,
  branch: Branch | undefined,
  request: LeaseRequest & { role: string; notes: string; pointers: string[]; context_id?: string },
): Promise<{ issued: Issued; task: Task; path: TreePath }> {
  const { role, notes, pointers } = request;
  const prefix = `${lease.principal}.`;
  const issued = box.ledger.transaction(() => {
    const child = box.authority.attenuate(
      lease,
      request,
      lease.role.startsWith(prefix) && !role.startsWith(prefix) ? prefix + role : role,
    );
    for (const pointer of pointers) {
      try {
        new Reader(box, child.lease, undefined).follow(parsePointer(pointer, 'pointers'));
      } catch (error) {
        if (!(error instanceof NasError) || error.code === 'invalid_request') throw error;
        throw invalid(
          'pointers',
          `the next role could not follow ${pointer}. Grant it read on that path, and propose the file first.`,
        );
      }
    }
    return child;
  });
  const { id: lease_id, terms, expires_at } = issued.lease;
  const data = {
    from_role: lease.role,
    from_run: lease.run_id,
    role: issued.lease.role,
    pointers,
    lease: { lease_id, grants: terms.grants, expires_at: rfc3339(expires_at) },
  };
  const id = newId('handoff');
  const task: Task = {
    ...{ id, contextId: request.context_id ?? lease.run_id },
    status: { state: 'TASK_STATE_SUBMITTED', timestamp: rfc3339(box.clock.now()) },
    history: [
      { messageId: `${id}_1`, role: 'ROLE_USER', parts: [{ text: notes }, { data, mediaType: 'application/json' }] },
    ],
  };
  try {
    return { issued, task, path: await deliver(box, lease, branch, task) };
  } catch (error) {
    box.authority.endRun(issued.lease);
    throw error;
  }
}
