import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

export const CHECKOUT = join(import.meta.dirname, '..');

/** hardware/BOARD/board.json */
export interface Board {
  name: string;
  description: string;
  /** Debian's name for it. */
  architecture: string;
  /** A platform of bin/node-pins.json. */
  node: string;
  kernelFlavour: string;
  bootLoader: { from: string; to: string };
  kernelOptions: string[];
  packages: string[];
}

export function readBoard(name: string): Board {
  const boards = readdirSync(join(CHECKOUT, 'hardware'));
  if (!boards.includes(name)) throw new Error(`There is no board ${name}. The boards are: ${boards.join(', ')}.`);
  return {
    name,
    ...(JSON.parse(readFileSync(join(CHECKOUT, 'hardware', name, 'board.json'), 'utf8')) as Omit<Board, 'name'>),
  };
}
