/** How a client starts this program: with no help from the shell's PATH, and also after Node has been upgraded. */
import { existsSync, realpathSync } from 'node:fs';
import { delimiter, isAbsolute, join } from 'node:path';

const BIN = join(import.meta.dirname, '../../bin');

/** Once it is built, the launcher: that runs on an old Node too. */
const PROGRAM = import.meta.filename.endsWith('.ts') ? join(import.meta.dirname, 'main.ts') : join(BIN, 'nas.js');

const VERSION_FOLDER = /[/\\]v?\d+\.\d+\.\d+[^/\\]*[/\\]/;

function onPath(name: string): string[] {
  const folders = (process.env.PATH ?? '').split(delimiter).filter(isAbsolute);
  return folders.map((folder) => join(folder, name)).filter((file) => existsSync(file));
}

/** fnm gives each shell a link of its own, which does not last. Its default version has one that does. */
function lasting(node: string): string {
  if (!node.includes('fnm_multishells')) return node;
  return realpathSync(node).replace(/node-versions([/\\])[^/\\]+[/\\]installation/, 'aliases$1default');
}

/** Windows has no shell that a client can be trusted to quote for, but each installer there keeps a fixed path. */
function windowsNode(): string {
  const fixed = onPath('node.exe')
    .map(lasting)
    .find((node) => !VERSION_FOLDER.test(node) && existsSync(node));
  return fixed ?? process.execPath;
}

export function ownCommand(words: string[]): { command: string; args: string[] } {
  if (process.platform === 'win32') return { command: windowsNode(), args: [PROGRAM, ...words] };
  const shells = onPath('node')
    .slice(0, 1)
    .flatMap((node) => [lasting(node), realpathSync(node)]);
  const nodes = new Set([process.execPath, ...shells]);
  return { command: '/bin/sh', args: [join(BIN, 'any-node.sh'), ...nodes, '--', PROGRAM, ...words] };
}
