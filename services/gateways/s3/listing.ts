/** ListObjects, in both versions, and ListObjectVersions. S3 orders whole keys by their bytes. */
import type { Entry } from '../../core/catalog/entry.ts';
import { rfc3339 } from '../../core/ledger/clock.ts';
import { keyOf, ROOT, type PathKey, type TreePath } from '../../core/paths.ts';
import type { Reader } from '../../core/view/reader.ts';
import { horizonOf, versionsOf } from '../../core/view/versions.ts';
import { etagOf, integerOf, type Answer, type Exchange } from './exchange.ts';
import { uriEncode } from './signature.ts';

/** Without `entry`, a key that has only earlier versions. */
interface Item {
  key: string;
  entry?: Entry;
}

const MOST_KEYS = 1000;

/** Compares as UTF-8 does. */
const rank = (key: string): string => Buffer.from(key).toString('latin1');
const inOrder = (items: Item[]): Item[] =>
  items
    .map((item) => ({ item, order: rank(item.key) }))
    .sort((a, b) => (a.order < b.order ? -1 : 1))
    .map(({ item }) => item);

/** Files, and empty folders as "FOLDER/". A folder that the delimiter would fold up anyway is not entered. */
function* keysOf(reader: Reader, prefix: string, from: string, shallow: boolean): Generator<Item> {
  const state = reader.state();
  const { scope } = reader.lease;
  const bound = rank(from) > rank(prefix) ? from : prefix;
  function* within(folder: Entry, name: string): Generator<Item> {
    const start = bound.startsWith(name) ? bound.slice(name.length).replace(/\/.*/s, '/') : '';
    let isEmpty = !start && folder.key !== ROOT;
    for (const entry of state.listByBytes(folder.key, start)) {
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

function* merged(live: Iterable<Item>, gone: Item[]): Generator<Item> {
  const rest = inOrder(gone).reverse();
  for (const item of live) {
    while (rest.length && rank((rest.at(-1) as Item).key) < rank(item.key)) yield rest.pop() as Item;
    yield item;
  }
  yield* rest.reverse();
}

/** Replaces the keys that share a start up to the delimiter with that start. */
function* folded(items: Iterable<Item>, prefix: string, delimiter: string): Generator<Item & { isPrefix?: true }> {
  let last: string | undefined;
  for (const item of items) {
    const at = delimiter ? item.key.indexOf(delimiter, prefix.length) : -1;
    const start = item.key.slice(0, at + delimiter.length);
    if (at < 0) yield item;
    else if (start !== last) yield { key: (last = start), isPrefix: true };
  }
}

function settingsOf({ query, bucket }: Exchange): {
  prefix: string;
  delimiter: string;
  most: number;
  shown: (key: string) => string;
  head: object;
} {
  const [prefix, delimiter] = [query.get('prefix') ?? '', query.get('delimiter') ?? ''];
  const most = Math.min(MOST_KEYS, integerOf(query.get('max-keys'), 'max-keys', MOST_KEYS));
  const EncodingType = query.get('encoding-type') === 'url' ? 'url' : undefined;
  const shown = (key: string): string => (EncodingType ? key.split('/').map(uriEncode).join('/') : key);
  const head = {
    Name: bucket,
    Prefix: shown(prefix),
    Delimiter: shown(delimiter) || undefined,
    MaxKeys: most,
    EncodingType,
  };
  return { prefix, delimiter, most, shown, head };
}

function describe({ call }: Exchange, entry: Entry): object {
  const mtime = call.lease.scope.allows('list', entry.key) ? entry.mtime : 0;
  return { LastModified: rfc3339(mtime), ETag: etagOf(call, entry), Size: entry.size, StorageClass: 'STANDARD' };
}

export function listObjects(exchange: Exchange): Answer {
  const { query, reader } = exchange;
  const { prefix, delimiter, most, shown, head } = settingsOf(exchange);
  const isSecond = query.get('list-type') === '2';
  const token = query.get('continuation-token') ?? undefined;
  const start = query.get(isSecond ? 'start-after' : 'marker') ?? '';
  const after = token ? Buffer.from(token, 'base64url').toString() : start;
  const found = folded(keysOf(reader, prefix, after, delimiter === '/'), prefix, delimiter)
    .filter(({ key }) => rank(key) > rank(after))
    .take(most + 1)
    .toArray();
  const page = found.slice(0, most);
  const next = found.length > most ? page.at(-1)?.key : undefined;
  const position = isSecond
    ? {
        ...{ KeyCount: page.length, ContinuationToken: token, StartAfter: shown(start) || undefined },
        NextContinuationToken: next && Buffer.from(next).toString('base64url'),
      }
    : { Marker: shown(start), NextMarker: next && shown(next) };
  return {
    ListBucketResult: {
      ...{ ...head, ...position, IsTruncated: next !== undefined },
      Contents: page.flatMap(({ key, entry }) => (entry ? { Key: shown(key), ...describe(exchange, entry) } : [])),
      CommonPrefixes: page.flatMap(({ key, isPrefix }) => (isPrefix ? { Prefix: shown(key) } : [])),
    },
  };
}

export async function listVersions(exchange: Exchange): Promise<Answer> {
  const { query, reader, call } = exchange;
  const { box, lease } = call;
  const { prefix, delimiter, most, shown, head } = settingsOf(exchange);
  const [marker, versionMarker] = [query.get('key-marker') ?? '', query.get('version-id-marker') ?? ''];
  const { branch } = reader;
  if (branch)
    await box.branches.queue(
      branch.id,
      async (now) => box.catalog.layer(now.layer).dirty && (await box.workspace.seal(now)),
    );
  await using contents = branch ? box.workspace.contents(lease.tree, branch) : box.workspace.contents(lease.tree);
  const state = reader.state();
  const { layer, first } = horizonOf(reader);
  const pathKey = (key: string): PathKey => keyOf(`/${key}` as TreePath);
  const gone = [...new Set([...box.catalog.deletedSince(layer, first), ...(state.base ? state.touched() : [])])]
    .filter((key) => lease.scope.allows('list', key) && state.get(key)?.type !== 'file')
    .flatMap(
      (key) =>
        versionsOf(box, reader, key)
          .find(({ entry }) => entry)
          ?.entry?.path.slice(1) ?? [],
    )
    .flatMap((key) => (key.startsWith(prefix) ? { key } : []));

  function* rows(): Generator<{ key: string; id?: string; kind: string; fields: object }> {
    for (const { key, isPrefix } of folded(
      merged(keysOf(reader, prefix, marker, delimiter === '/'), gone),
      prefix,
      delimiter,
    )) {
      if (rank(key) < rank(marker) || (key === marker && (isPrefix || !versionMarker))) continue;
      if (isPrefix) yield { key, kind: 'CommonPrefixes', fields: { Prefix: shown(key) } };
      if (key.endsWith('/') || isPrefix) continue;
      const versions = versionsOf(box, reader, pathKey(key)).filter(({ entry }) => !entry || contents.has(entry));
      const skipped = key === marker ? versions.findIndex(({ commit }) => commit.id === versionMarker) + 1 : 0;
      for (const [at, { entry, commit }] of versions.entries().drop(skipped)) {
        const fields = {
          Key: shown(key),
          VersionId: commit.id,
          IsLatest: at === 0,
          ...(entry && describe(exchange, entry)),
          LastModified: rfc3339(commit.time),
        };
        yield { key, id: commit.id, kind: entry ? 'Version' : 'DeleteMarker', fields };
      }
    }
  }
  const found = rows()
    .take(most + 1)
    .toArray();
  const next = found.length > most ? found[most - 1] : undefined;
  const page = found.slice(0, most);
  return {
    ListVersionsResult: {
      ...{ ...head, KeyMarker: shown(marker), VersionIdMarker: versionMarker, IsTruncated: next !== undefined },
      ...{ NextKeyMarker: next && shown(next.key), NextVersionIdMarker: next?.id },
      // Clients take the order of a key's versions and deletions from the order of these.
      '#text': page.flatMap(({ id, kind, fields }) => (id ? { [kind]: fields } : [])),
      CommonPrefixes: page.flatMap(({ id, fields }) => (id ? [] : fields)),
    },
  };
}
