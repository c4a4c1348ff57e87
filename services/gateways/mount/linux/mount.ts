/** A mount that speaks the kernel's FUSE protocol itself. */
import { spawn } from 'node:child_process';
import { constants as modes, writevSync } from 'node:fs';
import { access, stat, statfs } from 'node:fs/promises';
import { constants } from 'node:os';
import { dirname } from 'node:path';
import { execa } from 'execa';
import { errnoOf } from '../errno.ts';
import type { MountFuse } from '../adapter.ts';
import { openDevice, readDevice } from './device.ts';
import * as reply from './replies.ts';
import { headerOf, requestOf } from './requests.ts';
import { Session } from './session.ts';

/** The kernel gives nothing to a read that has no room for its largest write. */
const MESSAGE_BYTES = reply.MOST_BYTES + 4096;
const MOST_SPARES = 4;
const AWAKE_MS = 0.1;
const ERRNOS = constants.errno as Record<string, number | undefined>;

function unmount(dir: string): Promise<unknown> {
  return execa('fusermount3', ['-uz', '--', dir]);
}

/** Takes away what a mount that died has left, and refuses to cover one that lives. */
async function clear(dir: string): Promise<void> {
  await statfs(dir).catch((error: NodeJS.ErrnoException) => error.code === 'ENOTCONN' && unmount(dir));
  const found = await stat(dir);
  if (!found.isDirectory()) throw new Error('It is not a folder.');
  if (found.dev !== (await stat(dirname(dir))).dev) throw new Error('Something is mounted there already.');
}

/**
 * However this process ends, the mount goes if it no longer opens. fusermount3's `auto_unmount` leaves it in place if it
 * looks while the process is still dying, and in some releases whenever the user is not root.
 */
function unmountAfterExit(dir: string): void {
  const script = 'read -r _; true <"$1" || fusermount3 -uz "$1"';
  spawn('/bin/sh', ['-c', script, 'sh', dir], {
    cwd: '/',
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  }).unref();
}

function send(fd: number, unique: bigint, answer: Buffer[] | string): void {
  const [errno, body] = typeof answer === 'string' ? [ERRNOS[answer] ?? constants.errno.EIO, []] : [0, answer];
  let length = 0;
  for (const part of body) length += part.length;
  try {
    writevSync(fd, [reply.header(unique, errno, length), ...body]);
  } catch (error) {
    // The mount went while the request was under way.
    if (!['ENOENT', 'ENODEV'].includes(errnoOf(error))) console.error(error);
  }
}

let awakeUntil: number | undefined;

/** A program's next call comes within microseconds, and waking a core that has gone to sleep costs more than the call. */
function stayAwake(): void {
  const turn = (): void => {
    if (performance.now() < (awakeUntil ?? 0)) setImmediate(turn);
    else awakeUntil = undefined;
  };
  if (awakeUntil === undefined) setImmediate(turn);
  awakeUntil = performance.now() + AWAKE_MS;
}

const mount: MountFuse = async (fs, options, onGone) => {
  const { dir, servedAs } = options;
  await clear(dir);
  if (!servedAs) unmountAfterExit(dir);
  const flags = ['default_permissions', 'fsname=agent-nas', 'subtype=nas', ...(servedAs ? ['allow_other'] : [])];
  const fd = await openDevice(dir, flags);
  const session = new Session(fs, options);
  const started = Promise.withResolvers<void>();
  const spares: Buffer[] = [];
  let next: Buffer | undefined;

  async function serve(buffer: Buffer, length: number): Promise<void> {
    const message = buffer.subarray(0, length);
    const { unique, id } = headerOf(message);
    let isLent = false;
    try {
      const request = requestOf(message);
      // These keep the buffer until they are answered, so their bytes need no copy.
      isLent = request.op === 'write' || request.op === 'read';
      if (isLent) next = undefined;
      const answer = await session.answer(id, request, buffer);
      if (answer) send(fd, unique, answer);
      if (!isLent) stayAwake();
      if (request.op === 'init') started.resolve();
    } catch (error) {
      if (error instanceof TypeError || error instanceof RangeError) console.error(error);
      send(fd, unique, errnoOf(error));
    }
    if (isLent && spares.length < MOST_SPARES) spares.push(buffer);
  }

  const device = readDevice(fd, {
    buffer: () => (next ??= spares.pop() ?? Buffer.allocUnsafeSlow(MESSAGE_BYTES)),
    callback: (length, buffer) => (void serve(buffer as Buffer, length), true),
  });
  // Reading gives ENODEV once it is unmounted.
  device.on('error', (error) => (started.reject(error), onGone()));
  await started.promise;
  return {
    async unmount() {
      // A program that still has a file open must not keep this process alive.
      device.unref();
      if (!device.destroyed) await unmount(dir);
    },
  };
};

export async function load(): Promise<MountFuse> {
  await execa('fusermount3', ['-V']).catch((cause: unknown) => {
    throw new Error('fusermount3 is missing. It is in the package fuse3.', { cause });
  });
  await access('/dev/fuse', modes.R_OK | modes.W_OK).catch((cause: unknown) => {
    throw new Error(
      '/dev/fuse is missing, or closed to you. Load the module fuse, or give the container that device.',
      { cause },
    );
  });
  return mount;
}
