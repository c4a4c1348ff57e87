/**
 * The versions that a mount last wrote and last read under each name, which are the base of its next save there. They are
 * kept with the folder, so they go where it goes.
 */
import type { Node } from './nodes.ts';

type Place = Pick<Node, 'parent' | 'name'>;

const folders = new WeakMap<Node, Map<string, { wrote?: string; read?: string }>>();

function namesIn({ parent }: Place): ReturnType<typeof folders.get> {
  if (parent && !folders.has(parent)) folders.set(parent, new Map());
  return parent && folders.get(parent);
}

/** Their hashes, newest first. */
export function knownAt(place: Place): string[] | undefined {
  const { wrote, read } = namesIn(place)?.get(place.name.normalize()) ?? {};
  return (wrote ?? read) ? [wrote, read].filter((hash) => hash !== undefined) : undefined;
}

/** Says that the mount put this version there. Without a hash, it no longer knows what is there. */
export function noteWritten(place: Place, hash: string | undefined): void {
  const [names, name] = [namesIn(place), place.name.normalize()];
  if (hash) names?.set(name, { wrote: hash, read: names.get(name)?.read });
  else names?.delete(name);
}

export function noteRead(node: Node): void {
  if (node.hash && !node.spool) namesIn(node)?.set(node.name.normalize(), { read: node.hash });
}

/** Call before a file loses its name. If the mount had seen that version, the next one there replaces nothing unseen. */
export function noteLeaving(node: Node): void {
  if (node.type === 'file' && knownAt(node)?.[0] === node.hash) noteWritten(node, undefined);
}
