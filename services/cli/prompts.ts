import { createInterface } from 'node:readline';

export const SECRETS: Record<string, string> = {
  password: "The owner's password",
  new_password: 'A new password',
  one_time_code: 'The code from the authenticator app',
  recovery_code: 'The recovery code',
  passphrase: "The pool's passphrase, or its recovery key",
  new_passphrase: 'A new passphrase for the pool',
  backup_passphrase: "The backup's passphrase",
  secret_access_key: 'The secret access key',
  mail_password: "The mail account's password",
  secret_url: "The monitor's ping address",
  share_password: "The share's password",
};

let piped: AsyncIterator<string, undefined> | undefined;

/** Without a terminal, each answer is the next line of standard input. */
async function nextLine(message: string): Promise<string> {
  piped ??= createInterface({ input: process.stdin })[Symbol.asyncIterator]();
  console.error(`${message}:`);
  const { value } = await piped.next();
  if (value === undefined)
    throw new Error('That needs an answer: run this in a terminal, or give it on standard input.');
  return value;
}

export async function ask(message: string, fallback?: string): Promise<string> {
  if (!process.stdin.isTTY) return (await nextLine(message)).trim() || (fallback ?? '');
  const { default: input } = await import('@inquirer/input');
  return (await input({ message, default: fallback }, { output: process.stderr })).trim();
}

export async function askSecret(field: string): Promise<string> {
  const message = SECRETS[field] ?? field;
  if (!process.stdin.isTTY) return nextLine(message);
  const { default: password } = await import('@inquirer/password');
  const secret = await password({ message }, { output: process.stderr });
  if (
    !/^(new|backup)_/.test(field) ||
    secret === (await password({ message: 'Once more' }, { output: process.stderr }))
  )
    return secret;
  console.error('The two differ.');
  return askSecret(field);
}
