/** The ways to begin an upload. It then goes on in the tray, on whatever page. */
import { attempt } from '#lib/dialogs.svelte.ts';
import { childOf } from '#lib/format.ts';
import { entriesOf, itemsOf } from './dropped.ts';
import { tray } from './tray.svelte.ts';
import { Upload } from './upload.svelte.ts';

function begin(upload: Upload, find: Parameters<Upload['run']>[0]): void {
  tray.add(upload);
  void attempt(() => upload.run(find));
}

/** Takes what a file input holds, and empties it, so that the same files can be picked again. */
export function uploadPicked(input: HTMLInputElement, folder: string, { isBackup = false } = {}): void {
  const files = [...(input.files ?? [])];
  input.value = '';
  if (files.length === 0) return;
  begin(new Upload(folder, isBackup), () =>
    files.map((file) => ({ path: childOf(folder, file.webkitRelativePath || file.name), file, status: 'unchecked' })),
  );
}

/** Call it within the `drop` event, after which the browser empties `dropped`. */
export function uploadDropped(dropped: DataTransfer, folder: string): void {
  const entries = entriesOf(dropped);
  if (entries.length) begin(new Upload(folder, false), (signal) => itemsOf(entries, folder, signal));
}
