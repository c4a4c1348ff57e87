/**
 * The intents that the box and the control room write on a person's behalf. They are stored in English, whoever made
 * the change, and features/provenance/phrases.ts reads them back. A wording that was released must stay here, and of
 * two that fit, the first counts. The control room imports this, so it imports nothing.
 */
export const INTENTS = {
  remember: 'Remember a note',
  task: 'Store an incoming task',
  forget: 'Forget a note',
  import: 'Import into {path}',
  samples: 'Add the sample files',
  practice: 'Make a practice file',
  share: 'Saved through the share',
  restore_trash: 'Restore {path} from the trash',
  restore_many: 'Restore {count} items from the trash',
  restore_version: 'Restore {path} from {commit}',
  folder: 'Make a folder',
  rename: 'Rename, from the control room',
  edit: 'Edit, from the control room',
  delete_unnamed: 'Delete, from the control room',
  delete_many: 'Delete {count} items',
  delete: 'Delete “{name}”',
  move_many: 'Move {count} items to {path}',
  move: 'Move “{name}” to {path}',
  copy_many: 'Copy {count} items to {path}',
  copy: 'Copy “{name}” to {path}',
  upload_one: 'Upload 1 file',
  upload: 'Upload {count} files',
  upload_folders: 'Upload folders',
  back_up_one: 'Back up 1 photo or video',
  back_up: 'Back up {count} photos and videos',
};

export function intentOf(code: keyof typeof INTENTS, values: Record<string, string | number> = {}): string {
  return INTENTS[code].replace(/\{(\w+)\}/g, (_, name: string) => String(values[name]));
}
