import type { Upload } from './upload.svelte.ts';

/** Apart from the code that uploads, which the first page does without. */
class Tray {
  uploads = $state.raw<Upload[]>([]);
  isOpen = $state(true);

  /** Earlier ones that have nothing more to tell make way. */
  add(upload: Upload): void {
    this.uploads = [...this.uploads.filter(({ phase, tally }) => phase !== 'done' || tally.skipped.length), upload];
    this.isOpen = true;
  }

  remove(upload: Upload): void {
    this.uploads = this.uploads.filter((each) => each !== upload);
  }
}

export const tray = new Tray();
