import { mkdirSync } from 'node:fs';
import { command, start } from './command.ts';

/** Mounts something at `dir` until `undo` is disposed. What a keeper that was killed left there goes first. */
export async function mountAt(
  undo: AsyncDisposableStack,
  dir: string,
  mount: (dir: string) => Promise<unknown>,
): Promise<string> {
  const unmount = async (): Promise<void> => void (await command('umount', ['--lazy', dir], ['missing']));
  await start('umount', ['--lazy', dir]);
  mkdirSync(dir, { recursive: true, mode: 0o700 });
  await mount(dir);
  undo.defer(unmount);
  return dir;
}

/** Only root can enter it. */
export const WORK = '/run/agent-nas-work';
