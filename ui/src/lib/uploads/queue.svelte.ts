import { get } from 'svelte/store';
import { t } from 'svelte-i18n';
import { call, MAIN, upload } from '#lib/api.ts';
import { ask, attempt, tell } from '#lib/dialogs.svelte.ts';
import { childOf } from '#lib/format.ts';
import { ownMerge } from '#lib/own-merge.ts';

export function uploadPicked(files: File[], folder: string): void {
  const say = get(t);
  const values = { count: files.length };
  void attempt(async () => {
    if (files.length === 0) return;
    const { entries } = await call('files/stat', { ...MAIN, paths: files.map(({ name }) => childOf(folder, name)) });
    const count = entries.filter(Boolean).length;
    if (count)
      await ask({
        title: say('upload.replace_title'),
        text: say('upload.replace', { values: { count } }),
        action: say('upload.replace_action'),
      });
    await ownMerge(say('files.intent.upload', { values }), async (branch) => {
      for (const file of files)
        await upload(file, childOf(folder, file.name), branch, () => undefined, new AbortController().signal);
    });
    tell(say('upload.done', { values }));
  });
}

/** Call it within the `drop` event, after which the browser empties `dropped`. */
export function uploadDropped(dropped: DataTransfer, folder: string): void {
  uploadPicked([...dropped.files], folder);
}
