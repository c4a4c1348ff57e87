import { get } from 'svelte/store';
import { t } from 'svelte-i18n';
import { ask } from '#lib/dialogs.svelte.ts';
import { nameOf } from '#lib/format.ts';
import { Kept } from '#lib/kept.svelte.ts';

/** Text that is being edited, and the version that it began from. */
export class Draft extends Kept<{ text: string; sha256: string; isChanged: boolean }> {
  readonly path: string;

  constructor(path: string) {
    super(`text ${path}`);
    this.path = path;
  }

  /** Asks first if anything was typed, and throws `Cancelled` if the person keeps it. */
  async giveUp(): Promise<void> {
    const say = get(t);
    if (this.value?.isChanged)
      await ask({
        title: say('editor.discard_title'),
        text: say('editor.discard_help', { values: { name: nameOf(this.path) } }),
        action: say('editor.discard'),
        danger: true,
      });
    this.value = undefined;
  }
}
