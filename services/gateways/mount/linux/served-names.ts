import { servedName, storedName } from '../../../core/base/share-names.ts';
import type { FileSystem } from '../filesystem.ts';
import type { Node } from '../nodes.ts';

/** What a served name has, if it may stand for another. */
const TRANSLATED = /["*:<>?\\|\p{Cc}\uf028\uf029]/u;

/** The name in the branch, for one that Samba asks for in a folder. */
export async function storedNameIn(fs: FileSystem, folder: Node, served: string): Promise<string> {
  if (!TRANSLATED.test(served)) return served;
  const [children, name] = [await fs.children(folder), storedName(served)];
  if (children.has(name.normalize())) return name;
  return children.values().find((child) => servedName(child.name) === served)?.name ?? name;
}
