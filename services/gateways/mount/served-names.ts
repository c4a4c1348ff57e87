import { servedName, storedName } from '../../core/base/share-names.ts';
import type { Tree } from './nodes.ts';

type Operation = (...given: unknown[]) => void;

/** What a served name has, if it may stand for another. */
const TRANSLATED = /["*:<>?\\|\p{Cc}\uf028\uf029]/u;
/** The places of the paths among an operation's arguments, where that is not the first alone. */
const PATHS: Record<string, number[]> = { symlink: [1], renameWithFlags: [0, 1] };

async function storedPath(tree: Tree, served: string): Promise<string> {
  let path = '';
  for (const name of served.split('/').slice(1)) {
    const folder = TRANSLATED.test(name) ? await tree.find(path).catch(() => undefined) : undefined;
    const children = folder && (await tree.children(folder).catch(() => undefined));
    const isThere = children?.has(storedName(name).normalize());
    const other = isThere ? undefined : children?.values().find((child) => servedName(child.name) === name);
    path += `/${other?.name ?? storedName(name)}`;
  }
  return path;
}

function listing(readdir: Operation): Operation {
  return (path, done) =>
    readdir(path, (errno: number, names?: string[]) =>
      (done as Operation)(
        errno,
        names?.map((name) => (name === '.' || name === '..' ? name : servedName(name))),
      ),
    );
}

/** The same operations, for a Samba that serves the mount. */
export function withServedNames(operations: object, tree: Tree): Record<string, Operation> {
  const translated = Object.entries(operations as Record<string, Operation>).map(([name, given]) => {
    const operation = name === 'readdir' ? listing(given) : given;
    const places = PATHS[name] ?? [0];
    const needsIt = (value: unknown, at: number): value is string =>
      places.includes(at) && typeof value === 'string' && TRANSLATED.test(value);
    const translating: Operation = (...values) => {
      if (!values.some(needsIt)) return operation(...values);
      const stored = values.map((value, at) => (needsIt(value, at) ? storedPath(tree, value) : Promise.resolve(value)));
      void Promise.all(stored).then((all) => operation(...all));
    };
    return [name, translating] as const;
  });
  return Object.fromEntries(translated);
}
