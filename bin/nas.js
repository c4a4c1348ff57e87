#!/usr/bin/env node
// The installed `nas`. It keeps to Node 18, so that an old Node gets as far as fetching a new one.
import { spawn } from 'node:child_process';
import { constants } from 'node:os';
import { fileURLToPath } from 'node:url';
import { findNode, messageOf, say } from './find-node.js';

const CLI = new URL('../dist/cli/main.js', import.meta.url);

/** @type {NodeJS.Signals[]} */
const FORWARDED = ['SIGHUP', 'SIGINT', 'SIGQUIT', 'SIGTERM'];

/** @param {unknown} error */
function fail(error) {
  say(messageOf(error));
  return process.exit(1);
}

/**
 * An old Node cannot exec, so this process stands in for the CLI: it passes signals on, and ends as the CLI ends.
 * @param {string} node
 */
function runUnder(node) {
  const child = spawn(node, [fileURLToPath(CLI), ...process.argv.slice(2)], { stdio: 'inherit' });
  for (const signal of FORWARDED) process.on(signal, () => child.kill(signal));
  child.on('error', fail);
  child.on('exit', (code, signal) => {
    process.exitCode = signal ? 128 + constants.signals[signal] : (code ?? 1);
    if (signal && FORWARDED.includes(signal)) {
      // A shell leaves a loop on Ctrl-C only if the command died of the signal.
      process.removeAllListeners(signal);
      process.kill(process.pid, signal);
    }
  });
}

function findNodeOrFail() {
  try {
    return findNode();
  } catch (error) {
    return fail(error);
  }
}

const node = findNodeOrFail();
if (node === process.execPath) await import(CLI.href);
else runUnder(node);
