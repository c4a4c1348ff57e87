import { get } from 'svelte/store';
import { t } from 'svelte-i18n';
import { call, MAIN } from '#lib/api.ts';
import { isMine } from '#lib/files/rights.ts';
import { childOf, nameOf } from '#lib/format.ts';
import { session } from '#lib/session.svelte.ts';

const FOR_PHOTOS = /^(photos|pictures|fotos|imágenes)$/i;
const MOST_LOOKED_AT = 500;

/** Each device has its own, as each phone has its own photos. */
function key(): string {
  return `backup folder of ${session.box?.person?.name}`;
}

export function rememberBackupFolder(folder: string): void {
  localStorage.setItem(key(), folder);
}

/** The folder in `parent` that is called so, in any capitals, or else a new one. */
async function folderIn(parent: string, name: string, others?: RegExp): Promise<string> {
  const request = { path: parent, ...MAIN, limit: MOST_LOOKED_AT };
  // The parent need not exist yet.
  const listed = await call('operator/folders/names', request).catch(() => ({ names: [], folders: 0 }));
  const folders = listed.names.slice(0, listed.folders);
  const found = folders.find((each) => isCalled(each, name)) ?? folders.find((each) => others?.test(each.normalize()));
  return childOf(parent, found ?? name);
}

function isCalled(one: string, other: string): boolean {
  return one.normalize().toLowerCase() === other.normalize().toLowerCase();
}

/** The one that was used last, or else one for photos in the person's own folder, or one of their own among the photos. */
export async function backupFolder(): Promise<string> {
  const say = get(t);
  const remembered = localStorage.getItem(key());
  if (remembered && isMine(remembered)) return remembered;
  const { name = '', folders = [], is_owner } = session.box?.person ?? {};
  const photosIn = (parent: string): Promise<string> => folderIn(parent, say('nav.photos'), FOR_PHOTOS);
  const own = folders.find((folder) => isCalled(nameOf(folder), name));
  if (own) return photosIn(own);
  const shared = folders.find((folder) => FOR_PHOTOS.test(nameOf(folder).normalize()));
  const hers = is_owner ? say('upload.backup.phone') : name.replace(/^./u, (first) => first.toUpperCase());
  return folderIn(shared ?? (await photosIn(folders[0] ?? '/')), hers);
}
