import { session } from '#lib/session.svelte.ts';

export function isWithin(path: string, folder: string): boolean {
  return folder === '/' || `${path.normalize()}/`.startsWith(`${folder.normalize()}/`);
}

/** Whether the person may change this path, or put things into it. The box decides; this only hides what it would refuse. */
export function isMine(path: string): boolean {
  return session.box?.person?.folders.some((own) => isWithin(path, own)) ?? false;
}
