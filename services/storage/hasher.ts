/** A thread that hashes one file, and ends. */
import { createHash } from 'node:crypto';
import { closeSync, openSync, readSync } from 'node:fs';
import { parentPort, workerData } from 'node:worker_threads';

const fd = openSync(workerData as string, 'r');
const hash = createHash('sha256');
const buffer = Buffer.allocUnsafe(2 ** 20);
let size = 0;
for (let length; (length = readSync(fd, buffer)) > 0; size += length) hash.update(buffer.subarray(0, length));
closeSync(fd);
parentPort?.postMessage({ hash: hash.digest('hex'), size });
