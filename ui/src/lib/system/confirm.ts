import { get } from 'svelte/store';
import { t } from 'svelte-i18n';
import { askOwnPassword, type Reply } from '../api.ts';
import type { Question } from '../dialogs.svelte.ts';
import { format } from '../format.ts';

export type Disk = Reply<'operator/system/disks'>['disks'][number];

export function titleOf({ model, serial, name, size, rest }: Disk): string {
  return `${rest ? get(t)('disks.rest') : model || name} ${serial} · ${get(format).bytes(size)}`;
}

export function contentsOf({ volumes }: Disk): string {
  const say = get(t);
  const named = volumes.map(({ format: kind, label }) => {
    if (!kind) return say('disks.partitions');
    const what = kind === 'zfs_member' ? say('disks.zfs') : kind;
    return label ? say('disks.labelled', { values: { what, label } }) : what;
  });
  return named.join(', ');
}

/** With a `warning`, the question is about something that cannot be undone. */
export function askPassword(warning?: Pick<Question, 'title' | 'text' | 'action' | 'work'>): Promise<string> {
  const say = get(t);
  const question = warning ? { ...warning, danger: true } : { title: say('password.title'), action: say('continue') };
  return askOwnPassword(question);
}

/** Shows what is on the disks, and gives the fields that allow erasing them. */
export async function confirmErasing(
  chosen: Disk[],
): Promise<{ disks: string[]; confirm: string[]; password: string }> {
  const say = get(t);
  const lines = chosen.map((disk) => `${titleOf(disk)}: ${contentsOf(disk) || say('disks.blank')}`);
  const text = [say('disks.erase_help', { values: { count: chosen.length } }), '', ...lines].join('\n');
  return {
    password: await askPassword({
      title: say('disks.erase_title', { values: { count: chosen.length } }),
      text,
      action: say('disks.erase'),
    }),
    disks: chosen.map(({ name }) => name),
    confirm: chosen.map(({ confirmation }) => confirmation),
  };
}
