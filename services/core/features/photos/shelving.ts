/** What belongs on the shelf, and the steps that bring it from one commit of main to another. */
import { childOf, isLitter, nameOf, unitOf, type PathKey } from '../../base/paths.ts';
import type { Entry, Slot } from '../../catalog/entry.ts';
import type { LayerState } from '../../catalog/layer-state.ts';
import { walk } from '../../catalog/tree.ts';
import type { Facts } from '../../formats/extract.ts';
import { PHOTO_NAME, VIDEO_NAME } from '../../formats/picture-names.ts';
import { roleOfNote } from '../../trust/notes-folder.ts';
import type { Shelf, Shelved } from './shelf.ts';
import { mayHaveThumbnail } from './thumbnails.ts';

export type Described = Facts & { mime: string };
export type Known = (hash: string) => Described | undefined;

type File = Pick<Shelved, 'key' | 'path' | 'hash' | 'size' | 'mtime'>;

/** Hidden names, programs' own folders, and the bins and thumbnails that other systems leave in a copied disk. */
const NOT_A_PERSONS =
  /\/(\.[^/]*|node_modules|site-packages|__MACOSX|@eaDir|[#@]recycle|#snapshot|\$RECYCLE\.BIN|[^/]+\.(lrdata|aplibrary|fcpbundle))(\/|$)/i;
const LAST_MOMENT = Date.UTC(9999, 0);

/** Who may see an agent's notes does not go by folders alone, as the counts do. */
function isAPersons(entry: Entry): boolean {
  return !NOT_A_PERSONS.test(entry.key) && !unitOf(entry) && !isLitter(nameOf(entry.key)) && !roleOfNote(entry.key);
}

const hasMediaName = ({ key }: Pick<Entry, 'key'>): boolean => PHOTO_NAME.test(key) || VIDEO_NAME.test(key);

/** A file's bytes decide whether it is a photo. Without `facts`, it waits for them. */
export function shelved(file: File, facts: Described | undefined): Omit<Shelved, 'tree'> {
  const plain = { ...file, taken: null, seconds: null, cold: Number(mayHaveThumbnail(file)) };
  if (!hasMediaName(file)) return { ...plain, kind: 'other' };
  if (!facts) return { ...plain, kind: 'undated', cold: 0 };
  const kind = facts.mime.startsWith('image/') ? 'photo' : facts.mime.startsWith('video/') ? 'video' : undefined;
  if (!kind) return { ...plain, kind: 'other', cold: 0 };
  const taken = facts.taken_at ?? new Date(Math.min(LAST_MOMENT, Math.max(0, file.mtime))).toISOString();
  return { ...plain, kind, taken: taken.slice(0, 19), seconds: facts.duration ?? null };
}

function place(shelf: Shelf, key: PathKey, entry: Entry | undefined, known: Known): void {
  const belongs =
    entry?.hash && entry.size > 0 && (hasMediaName(entry) || mayHaveThumbnail(entry)) && isAPersons(entry);
  if (!belongs || !entry.hash) return shelf.remove(key);
  const { path, hash, size, mtime } = entry;
  const had = shelf.at(key);
  if (had?.hash !== hash || had.path !== path || had.mtime !== mtime)
    shelf.put(shelved({ key, path, hash, size, mtime }, known(hash)));
}

/**
 * Each step makes a path as `now` has it, so their order does not matter and they can be repeated. They write as they are
 * taken, and none is long.
 */
export function* stepsOf(
  shelf: Shelf,
  slots: Iterable<Slot>,
  { before, now }: { before: LayerState; now: LayerState },
  known: Known,
): Generator<void> {
  for (const slot of slots) {
    yield;
    const folder = now.folder(slot.parent);
    // All that a new folder holds is walked.
    if (!folder || !before.folder(slot.parent)) continue;
    const key = childOf(folder.key, slot.name) as PathKey;
    const [was, entry] = [before.at(slot), now.at(slot)];
    if (entry?.type === 'directory' && was?.node === entry.node && nameOf(was.path) === nameOf(entry.path)) continue;
    for (const held of shelf.keysIn(key)) yield shelf.remove(held);
    place(shelf, key, entry, known);
    if (entry?.type === 'directory') yield* stepsBeneath(shelf, now, entry, known);
  }
}

export function* stepsBeneath(shelf: Shelf, now: LayerState, folder: Entry, known: Known): Generator<void> {
  for (const entry of walk(now, folder, (each) => each.type === 'file' || isAPersons(each)))
    yield entry?.type === 'file' ? place(shelf, entry.key, entry, known) : undefined;
}
