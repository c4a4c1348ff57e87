/** nas.env, from which GRUB learns the slot to start. See image/grub.cfg. */
import { readFileSync, writeFileSync } from 'node:fs';

export type Slot = 'a' | 'b';

/** In the image of a board whose boot loader reaches no disk but its card. */
export const CARD_ONLY = '/etc/agent-nas-card-only';

const BLOCK_BYTES = 1024;

export function bootChoice(slot: Slot, trial: Slot | '-' = '-'): string {
  return `# GRUB Environment Block\nslot=${slot}\ntrial=${trial}\n`.padEnd(BLOCK_BYTES, '#');
}

export function bootedSlot(): Slot {
  return /\brauc\.slot=b\b/.test(readFileSync('/proc/cmdline', 'utf8')) ? 'b' : 'a';
}

/** Of the disk that the box started from. */
export function partition(name: 'boot' | 'state' | `${'kernel' | 'root'}-${Slot}`): string {
  return `/dev/agent-nas/nas-${name}`;
}

/** In place, so that one sector changes and a power cut leaves the old choice or the new. */
export function choose(file: string, slot: Slot, trial?: Slot): void {
  writeFileSync(file, bootChoice(slot, trial), { flag: 'r+', flush: true });
}
