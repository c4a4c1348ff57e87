/** The search of a person who is still typing: by name and by content at once, names first. */
import { nameOf, parentOf } from '../../base/paths.ts';
import type { Entry } from '../../catalog/entry.ts';
import type { Reader } from '../../view/reader.ts';
import type { Filters } from './filters.ts';
import { Marker, type Mark } from './marks.ts';
import type { Found, Query, Search } from './search.ts';

export type Typed = Pick<Query, 'text' | 'under' | 'lookUp' | 'past'> & { filters: Filters };

export interface Hit {
  entry: Entry;
  takenAt?: string;
  snippet?: string;
  /** It has only some of the words. */
  partial: boolean;
  marks: { name: Mark[]; folder: Mark[]; snippet: Mark[] };
}

export interface Hits {
  hits: Hit[];
  more: boolean;
  /** Whether the index lacks some files' words so far. */
  isBehind: boolean;
  /** Counted when nothing is found: the files whose words could not be searched, and those of them that still may be. */
  unsearched?: { count: number; waiting: number };
}

export async function findTyped(
  search: Search,
  reader: Reader,
  typed: Typed,
  start: number,
  limit: number,
): Promise<Hits> {
  const query = { ...typed, quarantine: true, hurried: true, most: start + limit + 1 };
  const named = await search.bestNames(reader, query);
  const hasRoom = named.length < query.most && typed.text.trim() !== '' && typed.filters.kind !== 'folder';
  const byContent = hasRoom ? await search.find(reader, { ...query, most: query.most + named.length }) : undefined;
  const keys = new Set(named.map(({ key }) => key));
  const all: (Pick<Found, 'entry'> & Partial<Found>)[] = [
    ...named.map((entry) => ({ entry })),
    ...(byContent?.found.filter(({ entry }) => !keys.has(entry.key)) ?? []),
  ];

  const marker = new Marker(typed.text);
  const hits = all.slice(start, start + limit).map(async ({ entry, snippet, partial = false }): Promise<Hit> => {
    const text = (await snippet?.())?.text.replace(/\s+/g, ' ') ?? '';
    const marks = {
      name: marker.inName(nameOf(entry.path)),
      folder: snippet || typed.text.includes('/') ? marker.inName(parentOf(entry.path)) : [],
      snippet: marker.inText(text),
    };
    // The first line of a file that its path alone matches would only mislead.
    const isTelling = marks.snippet.length > 0 || marks.name.length + marks.folder.length === 0;
    return { entry, takenAt: search.takenAt(entry), snippet: (isTelling && text) || undefined, partial, marks };
  });
  const { count = 0, waiting = 0 } = (all.length ? undefined : byContent?.unsearched) ?? {};
  return {
    hits: await Promise.all(hits),
    more: all.length > start + limit,
    isBehind: byContent?.isBehind ?? false,
    unsearched: count ? { count, waiting } : undefined,
  };
}
