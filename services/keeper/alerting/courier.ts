/** Has a short-lived process carry a message: the keeper stays small, and root reads no other computer's replies. */
import { extname, join } from 'node:path';
import { execa } from 'execa';
import type { Word } from '../../protocol/outbox.ts';
import { KeeperError, type Failure, type Mail } from '../../protocol/verbs.ts';
import type { Channel, Posting } from '../../protocol/webhook.ts';

export interface Letter {
  mail: Mail;
  box: string;
  zone: string;
  /** A test has none. */
  words: Word[];
}

export type Errand =
  | ({ by: 'mail' } & Letter)
  | { by: 'endpoint'; channel: Channel; box: string; posting: Posting }
  | { by: 'ping'; url: string };

export type Carry = (errand: Errand) => Promise<void>;

const CHILD = join(import.meta.dirname, `courier-child${extname(import.meta.url)}`);
const LIMIT_MS = 180_000;

/** Secrets go by its standard input. It throws a `KeeperError` that names the cause. */
export async function carry(errand: Errand): Promise<void> {
  const { failed, stdout, stderr, shortMessage } = await execa(process.execPath, [CHILD], {
    input: JSON.stringify(errand),
    timeout: LIMIT_MS,
    killSignal: 'SIGKILL',
    maxBuffer: 100_000,
    reject: false,
  });
  if (failed) {
    const output = stderr.slice(-1000) || shortMessage;
    throw new KeeperError('unavailable', `The message could not be sent: ${output}`, {
      problem: 'work_failed',
      output,
    });
  }
  if (!stdout) return;
  const { message, problem } = JSON.parse(stdout) as Failure;
  throw new KeeperError('invalid', message, problem);
}
