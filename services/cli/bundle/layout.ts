import { join } from 'node:path';

/** A bundle's files. The program lies two folders down, as every module that looks for package.json does. */
export const LAYOUT = {
  program: 'server/bridge/main.js',
  profile: 'profile.json',
  authorities: 'authorities.json',
  tools: 'tools.json',
} as const;

/** For the program, once the bundle is unpacked. */
export function inBundle(file: keyof typeof LAYOUT): string {
  return join(import.meta.dirname, '../..', LAYOUT[file]);
}
