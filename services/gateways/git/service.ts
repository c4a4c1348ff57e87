/** Runs git's own server programs on a lease's repository, for HTTP and SSH alike. */
import type { ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import type { Duplex, Readable, Writable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { fileURLToPath } from 'node:url';
import type { Call } from '../../api/call.ts';
import { failure } from '../../api/invoke.ts';
import { ByteReader } from '../../core/base/byte-reader.ts';
import { NasError } from '../../core/base/errors.ts';
import { acceptPush, type Push } from '../../core/features/git/push.ts';
import { PUSH_NAMESPACE } from '../../core/features/git/repository.ts';
import { newId } from '../../core/base/ids.ts';
import { LIMITS } from '../../core/base/limits.ts';

export const SERVICES = ['git-upload-pack', 'git-receive-pack'] as const;

export interface Session {
  service: (typeof SERVICES)[number];
  /** For HTTP: `--stateless-rpc`, and with it `--advertise-refs`. */
  flags: string[];
  protocol: string | undefined;
  input: AsyncIterable<Buffer> | Buffer[];
  /** The client has gone. */
  signal: AbortSignal;
}

const HOOKS = fileURLToPath(new URL('../../../bin/git-hooks', import.meta.url));

export function packetLine(text: string): string {
  return (Buffer.byteLength(text) + 4).toString(16).padStart(4, '0') + text;
}

/** Git prints a server's words on the user's terminal. */
function printable(message: string): string {
  return message.replace(/[^\P{Cc}\n]/gu, '\ufffd').slice(0, 8000);
}

async function readPush(hook: Duplex, bytes: () => number): Promise<Push | undefined> {
  const lines = new ByteReader(hook.iterator({ destroyOnReturn: false }), () => new Error('The hook ended early.'));
  if (!(await lines.hasMore())) return undefined;
  const next = async (): Promise<string> => String((await lines.line(70_000)) ?? '');
  const quarantine = await next();
  const updates: Push['updates'] = [];
  for (let line = await next(); line; line = await next()) {
    const [before = '', after = '', ref = ''] = line.split(' ');
    if (updates.length < LIMITS.pageEntries) updates.push({ before, after, ref });
  }
  return { updates, quarantine, bytes: bytes() };
}

/** The repository stays locked from the hook's question until the pushed objects are in it. */
async function answerHook(call: Call, child: ChildProcess, bytes: () => number): Promise<void> {
  const hook = (child.stdio[3] as Duplex).on('error', () => undefined);
  const exited = once(child, 'exit');
  const push = await readPush(hook, bytes);
  if (!push) return void hook.end();
  const { box, lease } = call;
  try {
    await box.git.use(lease, async (mirror) => {
      hook.end(`0\n${printable(await acceptPush(mirror, push))}\n`);
      await exited;
      await box.git.update(mirror, true);
    });
  } catch (cause) {
    const { message } = failure(call, 'git push', cause, newId('req'));
    if (!hook.writableEnded) hook.end(`1\n${printable(message)}\n`);
  }
}

/** Gives the program's output. What is wrong at the start is thrown here, and what goes wrong later by the stream. */
export async function runService(call: Call, session: Session): Promise<AsyncGenerator<Buffer>> {
  const { service, flags, protocol = '', input, signal } = session;
  const { box } = call;
  if (call.caller.kind !== 'lease')
    throw new NasError('forbidden', "Git takes a lease's token, not the operator's. Create a lease.");
  call.admit();
  call.keepsBase = true;
  await call.reader(undefined);
  const { lease } = call;
  const isPush = service === 'git-receive-pack';
  const repository = await box.git.use(lease, (mirror) => mirror.repository);
  const env = {
    GIT_PROTOCOL: /^version=[012]$/.test(protocol) ? protocol : '',
    ...(isPush && { GIT_NAMESPACE: PUSH_NAMESPACE }),
  };
  // The hook judges a push exactly. This only stops one that is far too large from being received.
  const most = isPush ? Math.min(lease.terms.quota_bytes + LIMITS.gitFileBytes, await box.quota.roomOnBox(false)) : 0;
  const settings = { 'core.hooksPath': HOOKS, 'receive.maxInputSize': String(Math.max(1, most)) };
  const stdio = ['pipe', 'pipe', 'ignore', isPush ? 'pipe' : 'ignore'] as const;
  const child = repository.spawn([service.slice('git-'.length), ...flags, '.'], [...stdio], env, settings);
  await once(child, 'spawn');
  const stop = (): void => void child.kill();
  if (signal.aborted) stop();
  signal.addEventListener('abort', stop);

  let received = 0;
  /** Bytes that a fetch has been charged for, and has not been sent yet. */
  let credit: number | undefined;
  let refusal: Error | undefined;
  async function* request(): AsyncGenerator<Buffer> {
    let tail = '';
    for await (const chunk of input) {
      const current = box.trust.reconfirm(lease);
      received += chunk.length;
      const words = isPush ? '' : tail + chunk.toString('latin1');
      tail = words.slice(-4);
      if (words.includes('want ')) credit = (credit ?? 0) + box.git.countFetch(current, !words.includes('have '));
      yield chunk;
    }
  }
  pipeline(request, child.stdin as Writable).catch((error: Error) => {
    if (!(error instanceof NasError)) return;
    refusal = error;
    stop();
  });
  const judged = isPush ? answerHook(call, child, () => received).catch(box.report) : undefined;

  return (async function* () {
    try {
      for await (const chunk of child.stdout as Readable as AsyncIterable<Buffer>) {
        box.trust.reconfirm(lease);
        if (credit !== undefined) {
          box.meter.spend(lease, 'read_bytes', Math.max(0, chunk.length - credit));
          credit = Math.max(0, credit - chunk.length);
        }
        yield chunk;
      }
      await judged;
      if (refusal) throw refusal;
    } finally {
      stop();
    }
  })();
}

/** A refusal in mid-conversation reaches the client as Git's own error line. */
export async function* withErrorLine(call: Call, output: AsyncIterable<Buffer>): AsyncGenerator<Buffer | string> {
  try {
    yield* output;
  } catch (cause) {
    yield packetLine(`ERR ${printable(failure(call, 'git', cause, newId('req')).message)}`);
  }
}
