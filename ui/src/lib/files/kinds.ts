import { hasThumbnail } from '#lib/photos/thumbnails.ts';
import type { Entry } from './listing.svelte.ts';

/** As the box takes it when it sorts by kind. */
export function extensionOf(name: string): string {
  const dot = name.lastIndexOf('.');
  return dot < 1 ? '' : name.slice(dot + 1).toUpperCase();
}

export function isPictured({ type, name }: Entry): boolean {
  return type === 'file' && hasThumbnail(name);
}
