/** A view's paths as S3 keys, which are ordered whole, by their bytes. */
import { ROOT, keyOf, type TreePath } from '../../base/paths.ts';
import type { Entry } from '../../catalog/entry.ts';
import type { Reader } from '../../view/reader.ts';

/** Without `entry`, a key that has only earlier versions. */
export interface Item {
  key: string;
  entry?: Entry;
  /** It stands for all the keys that start so. */
  isPrefix?: true;
}

/** Compares as UTF-8 does. */
export const rank = (key: string): string => Buffer.from(key).toString('latin1');
const inOrder = (items: Item[]): Item[] =>
  items
    .map((item) => ({ item, order: rank(item.key) }))
    .sort((a, b) => (a.order < b.order ? -1 : 1))
    .map(({ item }) => item);

/** Files, and empty folders as "FOLDER/". A folder that the delimiter would fold up anyway is not entered. */
export function* keysOf(reader: Reader, prefix: string, from: string, shallow: boolean): Generator<Item> {
  const state = reader.state();
  const { scope } = reader.lease;
  const bound = rank(from) > rank(prefix) ? from : prefix;
  function* within(folder: Entry, name: string): Generator<Item> {
    const start = bound.startsWith(name) ? bound.slice(name.length).replace(/\/.*/s, '/') : '';
    let isEmpty = !start && folder.key !== ROOT;
    for (const entry of state.listByBytes(folder, start)) {
      const key = name + entry.spelled;
      if (!key.startsWith(prefix)) return;
      if (!scope.sees(entry) || entry.type === 'symlink') continue;
      isEmpty = false;
      if (entry.type === 'directory' && !shallow) yield* within(entry, key);
      else yield { key, entry };
    }
    if (isEmpty) yield { key: name, entry: folder };
  }
  const name = prefix.slice(0, prefix.lastIndexOf('/') + 1);
  const top = state.get(keyOf(`/${name.slice(0, -1)}` as TreePath));
  if (name !== '/' && bound.startsWith(prefix) && top?.type === 'directory' && scope.sees(top))
    yield* within(top, name);
}

export function* merged(live: Iterable<Item>, gone: Item[]): Generator<Item> {
  const rest = inOrder(gone).reverse();
  for (const item of live) {
    while (rest.length && rank((rest.at(-1) as Item).key) < rank(item.key)) yield rest.pop() as Item;
    yield item;
  }
  yield* rest.reverse();
}

/** Replaces the keys that share a start up to the delimiter with that start. */
export function* folded(items: Iterable<Item>, prefix: string, delimiter: string): Generator<Item> {
  let last: string | undefined;
  for (const item of items) {
    const at = delimiter ? item.key.indexOf(delimiter, prefix.length) : -1;
    const start = item.key.slice(0, at + delimiter.length);
    if (at < 0) yield item;
    else if (start !== last) yield { key: (last = start), isPrefix: true };
  }
}
