/** ListObjects, in both versions, and ListObjectVersions. */
import type { Entry } from '../../core/catalog/entry.ts';
import { rfc3339 } from '../../core/base/time.ts';
import { etagOf, integerOf, type Answer, type Exchange } from './exchange.ts';
import { uriEncode } from './signature.ts';

const MOST_KEYS = 1000;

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

function describe(exchange: Exchange, entry: Entry): object {
  const mtime = exchange.reader.lease.scope.allows('list', entry.key) ? entry.mtime : 0;
  return { LastModified: rfc3339(mtime), ETag: etagOf(exchange, entry), Size: entry.size, StorageClass: 'STANDARD' };
}

export function listObjects(exchange: Exchange): Answer {
  const { query, reader, call } = exchange;
  const { prefix, delimiter, most, shown, head } = settingsOf(exchange);
  const isSecond = query.get('list-type') === '2';
  const token = query.get('continuation-token') ?? undefined;
  const start = query.get(isSecond ? 'start-after' : 'marker') ?? '';
  const after = token ? Buffer.from(token, 'base64url').toString() : start;
  const found = call.box.s3Listing.objects(reader, { prefix, delimiter, after, most: most + 1 });
  const page = found.slice(0, most);
  const next = found.length > most ? page.at(-1)?.key : undefined;
  const position = isSecond
    ? {
        KeyCount: page.length,
        ContinuationToken: token,
        StartAfter: shown(start) || undefined,
        NextContinuationToken: next && Buffer.from(next).toString('base64url'),
      }
    : { Marker: shown(start), NextMarker: next && shown(next) };
  return {
    ListBucketResult: {
      ...head,
      ...position,
      IsTruncated: next !== undefined,
      Contents: page.flatMap(({ key, entry }) => (entry ? { Key: shown(key), ...describe(exchange, entry) } : [])),
      CommonPrefixes: page.flatMap(({ key, isPrefix }) => (isPrefix ? { Prefix: shown(key) } : [])),
    },
  };
}

export async function listVersions(exchange: Exchange): Promise<Answer> {
  const { query, reader, call } = exchange;
  const { prefix, delimiter, most, shown, head } = settingsOf(exchange);
  const [marker, versionMarker] = [query.get('key-marker') ?? '', query.get('version-id-marker') ?? ''];
  const found = await call.box.s3Listing.versions(reader, {
    prefix,
    delimiter,
    after: marker,
    afterCommit: versionMarker,
    most: most + 1,
  });
  const next = found.length > most ? found[most - 1] : undefined;
  const page = found.slice(0, most);
  const elements = page.flatMap(({ key, version }): object[] => {
    if (!version) return [];
    const { entry, commit, isLatest } = version;
    const fields = {
      Key: shown(key),
      VersionId: commit.id,
      IsLatest: isLatest,
      ...(entry && describe(exchange, entry)),
      LastModified: rfc3339(commit.time),
    };
    return [{ [entry ? 'Version' : 'DeleteMarker']: fields }];
  });
  return {
    ListVersionsResult: {
      ...head,
      KeyMarker: shown(marker),
      VersionIdMarker: versionMarker,
      IsTruncated: next !== undefined,
      NextKeyMarker: next && shown(next.key),
      NextVersionIdMarker: next?.version?.commit.id,
      // Clients take the order of a key's versions and deletions from the order of these.
      '#text': elements,
      CommonPrefixes: page.flatMap(({ key, version }) => (version ? [] : { Prefix: shown(key) })),
    },
  };
}
