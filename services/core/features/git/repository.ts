import { spawn, type ChildProcess, type StdioOptions } from 'node:child_process';
import { basename } from 'node:path';
import { execa } from 'execa';
import { NasError } from '../../base/errors.ts';

/** Pushes see refs of their own, so that one push can follow another with no pull in between. See branch.ts. */
export const PUSH_NAMESPACE = 'push';

const OUTPUT_BYTES = 64 * 2 ** 20;
const COMMAND_MS = 120_000;

const SETTINGS = {
  'core.fsync': 'all',
  'core.fsyncMethod': 'fsync',
  'core.bigFileThreshold': '16m',
  'core.compression': '1',
  'pack.windowMemory': '64m',
  // The ledger remembers objects by id, so none may be dropped while the repository lasts.
  'gc.pruneExpire': 'never',
  'gc.autoDetach': 'false',
  'receive.autogc': 'false',
  'receive.fsckObjects': 'true',
  'uploadpack.hideRefs': 'refs/namespaces',
  'uploadpack.allowFilter': 'true',
};

/** One bare repository, and git run on it with none of the host's settings. */
export class Repository {
  readonly dir: string;
  readonly #env: Record<string, string>;

  constructor(dir: string, env: Record<string, string> = {}) {
    this.dir = dir;
    this.#env = env;
  }

  /** The same, with the objects of a push that is still being judged. */
  withQuarantine(path: string): Repository {
    return path ? new Repository(this.dir, { GIT_ALTERNATE_OBJECT_DIRECTORIES: `objects/${basename(path)}` }) : this;
  }

  spawn(words: string[], stdio: StdioOptions, env: Record<string, string> = {}, settings = {}): ChildProcess {
    return spawn('git', words, { cwd: this.dir, env: this.#environment(env, settings), stdio });
  }

  async bytes(words: string[], input?: string): Promise<Buffer> {
    const limits = { maxBuffer: OUTPUT_BYTES, timeout: COMMAND_MS, stripFinalNewline: false };
    const options = { cwd: this.dir, env: this.#environment(), extendEnv: false, input: input ?? '' };
    const result = await execa('git', words, { ...options, ...limits, encoding: 'buffer', reject: false });
    if (result.isMaxBuffer || result.timedOut)
      throw new NasError('too_large', 'That is more than Git can be given at once. Push it in several steps.');
    if (result.failed) throw Object.assign(new Error(result.message), { exitCode: result.exitCode });
    return Buffer.from(result.stdout);
  }

  async text(...words: string[]): Promise<string> {
    return (await this.bytes(words)).toString().trim();
  }

  /** For commands that exit with 1 to say no. */
  ask(...words: string[]): Promise<string | undefined> {
    return this.text(...words).catch((error: Error & { exitCode?: number }) =>
      error.exitCode === 1 ? undefined : Promise.reject(error),
    );
  }

  async isAncestor(earlier: string, later: string): Promise<boolean> {
    return earlier === later || (await this.ask('merge-base', '--is-ancestor', earlier, later)) !== undefined;
  }

  #environment(extra: Record<string, string> = {}, settings: Record<string, string> = {}): Record<string, string> {
    const pairs = Object.entries({ ...SETTINGS, ...settings });
    const numbered = pairs.flatMap(([key, value], at) => [
      [`GIT_CONFIG_KEY_${at}`, key] as const,
      [`GIT_CONFIG_VALUE_${at}`, value] as const,
    ]);
    return {
      PATH: process.env.PATH ?? '',
      LC_ALL: 'C',
      GIT_DIR: '.',
      GIT_NO_REPLACE_OBJECTS: '1',
      GIT_CONFIG_NOSYSTEM: '1',
      GIT_CONFIG_GLOBAL: '/dev/null',
      GIT_CONFIG_COUNT: String(pairs.length),
      ...Object.fromEntries(numbered),
      ...this.#env,
      ...extra,
    };
  }
}
