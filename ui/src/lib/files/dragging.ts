/** Dragging onto a folder: from the list, which moves or copies, or from the computer, which uploads. */
import type { Attachment } from 'svelte/attachments';
import { attempt } from '#lib/dialogs.svelte.ts';
import { parentOf } from '#lib/format.ts';
import { uploadDropped } from '#lib/uploads/queue.svelte.ts';
import { place } from './actions.ts';
import { isMine } from './rights.ts';

export interface Cargo {
  /** One of the paths. All are in one folder. */
  path: string;
  has(path: string): boolean;
  paths(): Promise<string[]>;
  ondone(): void;
}

const TYPE = 'application/x-agent-nas-paths';
let cargo: Cargo | undefined;

export function startDrag({ dataTransfer }: DragEvent, dragged: Cargo, label: string): void {
  if (!dataTransfer) return;
  cargo = dragged;
  dataTransfer.setData(TYPE, dragged.path);
  dataTransfer.effectAllowed = 'copyMove';
  const tag = Object.assign(document.createElement('span'), { className: 'tag accent', textContent: label });
  Object.assign(tag.style, { position: 'fixed', top: '-10rem' });
  dataTransfer.setDragImage(document.body.appendChild(tag), -8, -8);
  setTimeout(() => tag.remove());
}

export function endDrag(): void {
  cargo = undefined;
}

export function hasFiles({ dataTransfer }: DragEvent): boolean {
  return !!dataTransfer?.types.includes('Files');
}

function effectOf(event: DragEvent, folder: string): 'upload' | 'move' | 'copy' | undefined {
  if (!isMine(folder)) return undefined;
  if (!event.dataTransfer?.types.includes(TYPE)) return hasFiles(event) ? 'upload' : undefined;
  if (!cargo || cargo.has(folder)) return undefined;
  return event.ctrlKey || event.altKey ? 'copy' : parentOf(cargo.path) === folder ? undefined : 'move';
}

/** The element has `data-over` while something that it would take is over it. */
export function dropInto(folder: string): Attachment<HTMLElement> {
  return (element) => {
    const detached = new AbortController();
    const on = (type: 'dragenter' | 'dragover' | 'dragleave' | 'drop', handle: (event: DragEvent) => void): void =>
      element.addEventListener(type, handle, { signal: detached.signal });
    const over = (event: DragEvent): void => {
      const effect = effectOf(event, folder);
      element.toggleAttribute('data-over', !!effect);
      if (!effect || !event.dataTransfer) return;
      event.preventDefault();
      event.dataTransfer.dropEffect = effect === 'move' ? 'move' : 'copy';
    };
    on('dragenter', over);
    on('dragover', over);
    on('dragleave', () => element.removeAttribute('data-over'));
    on('drop', (event) => {
      element.removeAttribute('data-over');
      const [effect, dropped] = [effectOf(event, folder), cargo];
      if (!effect || !event.dataTransfer) return;
      event.preventDefault();
      if (effect === 'upload') return uploadDropped(event.dataTransfer, folder);
      if (dropped)
        void attempt(async () => place(effect, await dropped.paths(), folder).then(() => dropped.ondone()), element);
    });
    return () => (detached.abort(), element.removeAttribute('data-over'));
  };
}
