/** Tasks as files. The box keeps them for a role's runtime, and takes no part in A2A itself. */
import type { Branch, Branches } from '../../branches/branches.ts';
import { invalid, NasError } from '../../base/errors.ts';
import { newId, sha256 } from '../../base/ids.ts';
import type { Clock } from '../../ledger/clock.ts';
import { LIMITS } from '../../base/limits.ts';
import { AGENTS } from '../../trust/notes-folder.ts';
import { childOf, keyOf, parsePath, type TreePath } from '../../base/paths.ts';
import type { Issued, LeaseRequest, Authority } from '../../access/authority.ts';
import { isOwner, type Lease, type Leases } from '../../trust/leases.ts';
import { parsePointer } from '../../view/pointers.ts';
import { taskSchema, type Task } from './schema.ts';
import type { Trust } from '../../trust/trust.ts';
import type { Runs } from '../../branches/runs.ts';
import type { Review } from '../../review/review.ts';
import type { Views } from '../../view/views.ts';
import { rfc3339 } from '../../base/time.ts';
import type { Idempotency } from '../../ledger/idempotency.ts';

interface Parts {
  idempotency: Idempotency;
  leases: Leases;
  branches: Branches;
  clock: Clock;
  trust: Trust;
  runs: Runs;
  review: Review;
  authority: Authority;
  views: Views;
}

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

export class Tasks {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** Like a note, an incoming task merges at once and alone if it may. `held` says why it did not. */
  async submit(
    lease: Lease,
    current: Branch | undefined,
    role: string,
    task: Task,
  ): Promise<{ path: TreePath; held?: string }> {
    const path = fileOf(role, 'inbox', task);
    const key = keyOf(path);
    this.#parts.trust.authorize(lease, 'write', path);
    const reader = this.#parts.views.reader(lease, current);
    const existing = reader.latest(key);
    if (existing && existing.hash !== sha256(bytesOf(task)))
      throw new NasError(
        'already_exists',
        `${path} holds another task with that id. Deliver its progress to the outbox.`,
        { path },
      );
    if (existing && !reader.holder(key).branch) return { path };
    const own = isOwner(lease)
      ? (await this.#parts.runs.create(lease, { name: newId('task'), kind: 'import' }))[0]
      : undefined;
    try {
      const branch = this.#parts.trust.authorizeBranchWrite(lease, own ?? current);
      await this.#write(lease, branch, path, task);
      return { path, held: await this.#parts.review.proposeNote(lease, branch, key, 'Store an incoming task') };
    } finally {
      if (own) this.#parts.runs.end(own, 'discarded');
    }
  }

  /** A deliverable is the run's work, and is proposed with the rest of it. */
  async deliver(lease: Lease, branch: Branch | undefined, task: Task): Promise<TreePath> {
    const path = fileOf(lease.role, 'outbox', task);
    await this.#write(lease, branch, path, task);
    return path;
  }

  /**
   * Makes a child lease for the next role, and the task that tells it what to do. The task is kept in the outbox, without
   * the token.
   */
  async handOff(
    lease: Lease,
    branch: Branch | undefined,
    request: LeaseRequest & { role: string; notes: string; pointers: string[]; context_id?: string },
  ): Promise<{ issued: Issued; task: Task; path: TreePath }> {
    const { role, notes, pointers } = request;
    const prefix = `${lease.principal}.`;
    const { idempotency, leases, branches } = this.#parts;
    const made = idempotency.step('handoff', () => {
      const child = this.#parts.authority.attenuate(
        lease,
        request,
        lease.role.startsWith(prefix) && !role.startsWith(prefix) ? prefix + role : role,
      );
      for (const pointer of pointers) {
        try {
          this.#parts.views.reader(child.lease, undefined).follow(parsePointer(pointer, 'pointers'));
        } catch (error) {
          if (!(error instanceof NasError) || error.code === 'invalid_request') throw error;
          throw invalid(
            'pointers',
            `the next role could not follow ${pointer}. Grant it read on that path, and propose the file first.`,
          );
        }
      }
      return {
        lease: child.lease.id,
        token: child.token,
        branch: child.branch.id,
        id: newId('handoff'),
        time: this.#parts.clock.now(),
      };
    });
    const issued = { lease: leases.get(made.lease), token: made.token, branch: branches.get(made.branch) };
    const { id: lease_id, terms, expires_at } = issued.lease;
    const data = {
      from_role: lease.role,
      from_run: lease.run_id,
      role: issued.lease.role,
      pointers,
      lease: { lease_id, grants: terms.grants, expires_at: rfc3339(expires_at) },
    };
    const { id } = made;
    const task: Task = {
      id,
      contextId: request.context_id ?? lease.run_id,
      status: { state: 'TASK_STATE_SUBMITTED', timestamp: rfc3339(made.time) },
      history: [
        { messageId: `${id}_1`, role: 'ROLE_USER', parts: [{ text: notes }, { data, mediaType: 'application/json' }] },
      ],
    };
    try {
      return { issued, task, path: await this.deliver(lease, branch, task) };
    } catch (error) {
      this.#parts.authority.endRun(issued.lease);
      idempotency.revoke('handoff');
      throw error;
    }
  }

  async #write(lease: Lease, branch: Branch | undefined, path: TreePath, task: Task, intent?: string): Promise<void> {
    const bytes = bytesOf(task);
    await this.#parts.views
      .writer(lease, branch)
      .put([{ type: 'file', path, bytes: [bytes], size: bytes.length }], intent);
  }
}
