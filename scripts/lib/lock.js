// A lock between processes, without flock(1), which macOS lacks.
import fs from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { say } from '../../bin/find-node.js';

/**
 * The lock is a folder that holds one file, named for its holder's process id. A rename onto a folder succeeds only
 * when that is empty, and a dead holder is removed by name, so two waiters cannot both take its place.
 * @param {string} lock
 * @param {() => void} work
 */
export async function withLock(lock, work) {
  const me = String(process.pid);
  for (let attempt = 0; !tryLock(lock, me); attempt++) {
    if (attempt === 1) say(`waiting for another install or build, which holds ${lock}.`);
    for (const holder of fs.readdirSync(lock)) {
      if (holder === me || !isRunning(Number(holder))) fs.rmSync(path.join(lock, holder), { force: true });
    }
    await sleep(200);
  }
  try {
    work();
  } finally {
    fs.rmSync(path.join(lock, me), { force: true });
  }
}

/**
 * @param {string} lock
 * @param {string} me
 */
function tryLock(lock, me) {
  const claim = `${lock}.${me}`;
  fs.mkdirSync(claim, { recursive: true });
  fs.writeFileSync(path.join(claim, me), '');
  try {
    fs.renameSync(claim, lock);
    return true;
  } catch (error) {
    fs.rmSync(claim, { recursive: true });
    if (codeOf(error) === 'ENOTEMPTY' || codeOf(error) === 'EEXIST') return false;
    throw error;
  }
}

/** @param {number} pid */
function isRunning(pid) {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return codeOf(error) === 'EPERM';
  }
}

/** @param {unknown} error */
function codeOf(error) {
  return /** @type {NodeJS.ErrnoException} */ (error).code;
}
