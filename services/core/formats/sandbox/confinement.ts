/** Starts a Node that can read the product's code and nothing else. */
import { spawn, type ChildProcess } from 'node:child_process';
import { existsSync, realpathSync } from 'node:fs';
import { constants } from 'node:os';
import { dirname, extname, join, resolve } from 'node:path';
import { findProgram, whyNoBubblewrap, wrapped, type Command } from './bubblewrap.ts';

const OFFLINE = new URL(`./offline${extname(import.meta.url)}`, import.meta.url);
/** services/ or dist/. Its parent may hold a box's data. */
const CODE = resolve(import.meta.dirname, '../../..');

export interface Confined {
  child: ChildProcess;
  /** The signal that ended it, which bubblewrap reports as a shell does. */
  signal: () => string | undefined;
}

/** npm may have put a package in any node_modules above the code. */
function codePaths(): string[] {
  const paths = [CODE, join(dirname(CODE), 'package.json')];
  for (let folder = CODE; folder !== dirname(folder);) paths.push(join((folder = dirname(folder)), 'node_modules'));
  return [...new Set(paths.filter((path) => existsSync(path)).flatMap((path) => [path, realpathSync(path)]))];
}

export function niced(command: Command, nice: number): Command {
  const program = nice > 0 && findProgram('nice');
  return program ? [program, '-n', String(nice), ...command] : command;
}

/** When memory runs out, the kernel ends such a process before the box, however small it is. */
function expendable(command: Command): Command {
  const program = findProgram('choom');
  return program ? [program, '-n', '1000', '--', ...command] : command;
}

/** Node's permission model holds everywhere, but only against JavaScript. Bubblewrap holds against native code too. */
export function startConfined(words: string[], { bubblewrap, nice }: { bubblewrap: boolean; nice: number }): Confined {
  const readable = codePaths();
  const node: Command = [
    process.execPath,
    ...['--permission', '--allow-addons', '--allow-worker', ...readable.map((path) => `--allow-fs-read=${path}`)],
    // Node's SQLite opens files without asking the permission model.
    ...['--no-experimental-sqlite', '--import', OFFLINE.href, ...words],
  ];
  const [program, ...rest] = expendable(niced(bubblewrap ? wrapped(node, readable, ['--new-session']) : node, nice));
  const child = spawn(program, rest, {
    // No compile cache: a parser that could write to it could plant code for nasd.
    env: { TZ: 'UTC', HOME: CODE, SystemRoot: process.env.SystemRoot },
    cwd: CODE,
    serialization: 'advanced',
    stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
  });
  const named = (code: number): string | undefined =>
    Object.entries(constants.signals).find(([, number]) => number === code - 128)?.[0];
  return { child, signal: () => child.signalCode ?? named(child.exitCode ?? 0) };
}

/** For the box's log. */
export async function describeConfinement(): Promise<string> {
  const why = await whyNoBubblewrap();
  return why
    ? `Parsers are confined only by Node's permission model (${why}).`
    : "Parsers are confined by bubblewrap and Node's permission model.";
}
