/** nas.env, from which GRUB learns the slot to start. See image/grub.cfg. */
import { readFileSync, writeFileSync } from 'node:fs';

export type Slot = 'a' | 'b';

const BLOCK_BYTES = 1024;

export function bootChoice(slot: Slot, trial: Slot | '-' = '-'): string {
  return `# GRUB Environment Block\nslot=${slot}\ntrial=${trial}\n`.padEnd(BLOCK_BYTES, '#');
}

export function keptSlot(file: string): Slot {
  return /^slot=b$/m.test(readFileSync(file, 'utf8')) ? 'b' : 'a';
}

/** In place, so that one sector changes and a power cut leaves the old choice or the new. */
export function choose(file: string, slot: Slot, trial?: Slot): void {
  writeFileSync(file, bootChoice(slot, trial), { flag: 'r+', flush: true });
}
