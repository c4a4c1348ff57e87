import { NasError, toNasError, type ErrorCode } from '../core/base/errors.ts';
import { sha256 } from '../core/base/ids.ts';
import { OWNER, requireOperator } from '../core/trust/trust.ts';
import type { Call } from './call.ts';
import { parseInput, type Operation } from './operation.ts';
import { OPERATIONS, type OperationName } from './table.ts';

const REFUSALS: ErrorCode[] = ['forbidden', 'protected_tree', 'quota_exceeded'];
const NOT_AUDITED = /content|_text$|^edits$|^steps$|^resolve$|password|code$|api_key|endpoint|passphrase|secret/;

const SECRET = /password|passphrase|secret|_code$/;

/** A request is recorded as a quick hash, from which a password could be guessed. The token is in no record. */
function veiled(input: Record<string, unknown>, token: string): Record<string, unknown> {
  const hidden = Object.entries(input).filter(([field, value]) => SECRET.test(field) && value !== undefined);
  const hashes = hidden.map(([field, value]) => [field, sha256(JSON.stringify([token, value]))] as const);
  return { ...input, ...Object.fromEntries(hashes) };
}

export function isForOperator(name: string): boolean {
  return name.startsWith('operator/');
}

/** Gives an error its public form, and writes a refusal to the audit log. */
export function failure(call: Call, what: string, cause: unknown, requestId: string): NasError {
  const error = call.explained(toNasError(cause));
  if (error.cause !== undefined) console.error(`${requestId} ${what}:`, error.cause);
  try {
    if (call.known && REFUSALS.includes(error.code)) {
      call.host.box()?.audit.record(call.known.id, 'refusal', { operation: what, code: error.code, ...error.details });
    }
  } catch (unrecorded) {
    console.error(`${requestId} could not be audited:`, unrecorded);
  }
  return error;
}

/** Every gateway calls operations through here, so none can skip a check. */
export async function invoke(call: Call, name: OperationName, body: unknown): Promise<Record<string, unknown>> {
  const isQueued = !OPERATIONS[name].public && !call.mounted?.polling && call.caller;
  return isQueued ? call.inTurn(() => perform(call, name, body)) : perform(call, name, body);
}

async function perform(call: Call, name: OperationName, body: unknown): Promise<Record<string, unknown>> {
  const operation = OPERATIONS[name] as unknown as Operation;
  if (isForOperator(name)) requireOperator(call.caller);
  if (isForOperator(name) && !operation.members && call.caller.id !== OWNER)
    throw new NasError('forbidden', "Only the box's owner may do this.", { problem: 'owner_only' });
  if (!operation.public) call.admit();
  const input = parseInput(operation.input, body);
  call.tree = input.tree as string | undefined;

  const withNotices = (reply: Record<string, unknown>): Record<string, unknown> =>
    call.notices.length ? { ...reply, notice: [...new Set(call.notices)].join(' ') } : reply;
  // Not async, so that a handler that never waits commits together with its key.
  const run = (): Record<string, unknown> | Promise<Record<string, unknown>> => {
    if (operation.writes && call.known?.kind === 'operator') {
      const shown = Object.entries(input).filter(([field]) => !NOT_AUDITED.test(field));
      call.host.box()?.audit.record(call.known.id, 'operator', { operation: name, input: Object.fromEntries(shown) });
    }
    const reply = operation.run(call, input);
    return reply instanceof Promise ? reply.then(withNotices) : withNotices(reply);
  };
  const key = input.idempotency_key;
  try {
    if (typeof key !== 'string' || !operation.writes || operation.public || !call.host.box()) return await run();
    const request = [name, { ...veiled(input, call.caller.token), password: undefined, passphrase: undefined }];
    return (await call.box.idempotency.once(call.caller.token, key, request, run)) as Record<string, unknown>;
  } finally {
    // A write may change what a mount shows or may do, even if it then ends in a gate's error.
    if (operation.writes) call.host.box()?.mounts.wake();
  }
}
