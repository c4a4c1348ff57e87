/**
 * A kernel needs the device tree that was built with it, so each slot holds its own, and GRUB loads it. U-Boot then
 * copies into it what the board's firmware found out. The trees on the boot partition serve only the firmware and U-Boot.
 */
import { existsSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import type { Board } from './board.ts';
import { run } from './steps.ts';

/** A box starts without these, and they are large. */
const NOT_FOR_STARTING = /\/(gpu|media|sound|bluetooth|wireless|staging)\//;

export function deviceTreeIn(root: string, kernel: string, path: string): string {
  const folders = [`usr/lib/modules/${kernel}/dtb`, `usr/lib/linux-image-${kernel}`];
  const found = folders.map((folder) => join(root, folder, path)).find(existsSync);
  if (!found) throw new Error(`Linux ${kernel} has no ${path}.`);
  return found;
}

/**
 * For the slot's options.cfg, since grub.cfg is never updated, and every release's reads that file with `kernel` set.
 * U-Boot gives the board's model as the product's name. A model that is not known keeps the firmware's tree.
 */
export function deviceTreeChoice({ deviceTrees }: Board): string {
  if (!deviceTrees) return '';
  const choices = Object.entries(deviceTrees).map(
    ([model, path]) => `if regexp '^${model}' "$model"; then devicetree ($kernel)/${basename(path)}; fi\n`,
  );
  return `smbios --type 1 --get-string 5 --set model\n${choices.join('')}`;
}

/** The modules that drive what the boards' trees describe. initramfs-tools' own choice leaves out some that others wait for. */
export async function driversFor(boards: Board[], root: string, kernel: string): Promise<string[]> {
  const aliases = new Set<string>();
  for (const path of boards.flatMap(({ deviceTrees = {} }) => Object.values(deviceTrees))) {
    const source = await run('dtc', ['--quiet', '--out-format=dts', deviceTreeIn(root, kernel, path)]);
    for (const [, names = ''] of source.matchAll(/\bcompatible = "(.*)";/g)) {
      for (const name of names.split(/\\0|", "/)) {
        const ids = /^pci(\w+),(\w+)$/.exec(name)?.slice(1);
        const [vendor, device] = ids?.map((id) => id.toUpperCase().padStart(8, '0')) ?? [];
        aliases.add(ids ? `pci:v${vendor}d${device}sv*sd*bc*sc*i*` : `of:N*T*C${name}`);
      }
    }
  }
  const table = (name: string): string => readFileSync(join(root, 'usr/lib/modules', kernel, name), 'utf8');
  const leftOut = [...table('modules.dep').matchAll(/^(\S+\/(\S+))\.ko\S*:/gm)]
    .filter(([, path = '']) => NOT_FOR_STARTING.test(path))
    .map(([, , name = '']) => name.replaceAll('-', '_'));
  const drivers = [...table('modules.alias').matchAll(/^alias (\S+) (\S+)$/gm)]
    .filter(([, alias = '']) => aliases.has(alias))
    .map(([, , name = '']) => name);
  return [...new Set(drivers).difference(new Set(leftOut))].sort();
}
