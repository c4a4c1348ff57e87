import { setImmediate } from 'node:timers/promises';
import { lookup } from 'mime-types';
import { sha256 } from '../../core/base/ids.ts';
import type { Place } from '../../core/features/activity/activity.ts';
import { childrenOf, parseXml, toXml } from '../xml.ts';

const DAV = 'DAV:';
const SLICE_ENTRIES = 200;

interface Found {
  place: Place;
  /** From the server's root. */
  names: string[];
}

export const FINITE_DEPTH = toXml({ 'D:error': { '@xmlns:D': DAV, 'D:propfind-finite-depth': {} } });

function propertiesOf(place: Place): Record<string, unknown> {
  const common = { displayname: place.name, getlastmodified: new Date(place.mtime).toUTCString(), supportedlock: {} };
  if (place.kind === 'folder') return { ...common, resourcetype: { 'D:collection': {} } };
  const isReadable = place.kind === 'text' || place.reader.lease.scope.allows('read', place.entry.key);
  return {
    ...common,
    resourcetype: {},
    getcontenttype: lookup(place.name) || 'application/octet-stream',
    getcontentlength: place.kind === 'text' ? Buffer.byteLength(place.text) : place.entry.size,
    ...(isReadable && { getetag: `"${place.kind === 'text' ? sha256(place.text) : place.entry.hash}"` }),
  };
}

/** The answer to a PROPFIND with this body, a slice at a time, or undefined if the body is not one. */
export function multistatus(body: Buffer, found: Found[]): AsyncIterable<string> | undefined {
  const request = body.length ? parseXml(body) : undefined;
  if (body.length && request?.localName !== 'propfind') return undefined;
  const [prop] = childrenOf(request, 'prop');
  const asked =
    prop &&
    childrenOf(prop)
      .slice(0, 100)
      .map(({ localName, namespaceURI }) => ({ name: localName ?? '', space: namespaceURI ?? '' }));
  // The parser lets these through, though no XML name may hold them.
  if (asked?.some(({ name }) => /[\u{F0000}-\u{10FFFF}]/u.test(name))) return undefined;
  const namesOnly = childrenOf(request, 'propname').length > 0;
  const responseOf = ({ place, names }: Found): object => {
    const all = propertiesOf(place);
    const given = Object.entries(all).filter(
      ([name]) => asked?.some((each) => each.name === name && each.space === DAV) ?? true,
    );
    const missing = asked?.filter(({ name, space }) => space !== DAV || !Object.hasOwn(all, name)) ?? [];
    const groups = [
      {
        'D:prop': Object.fromEntries(given.map(([name, value]) => [`D:${name}`, namesOnly ? {} : value])),
        'D:status': 'HTTP/1.1 200 OK',
      },
      {
        'D:prop': Object.fromEntries(missing.map(({ name, space }) => [name, { '@xmlns': space }])),
        'D:status': 'HTTP/1.1 404 Not Found',
      },
    ];
    return {
      'D:href': ['', ...names.map(encodeURIComponent), ...(place.kind === 'folder' ? [''] : [])].join('/'),
      'D:propstat': groups.filter(
        (group, at) => Object.keys(group['D:prop']).length || (at === 0 && missing.length === 0),
      ),
    };
  };
  return (async function* () {
    yield `<?xml version="1.0" encoding="UTF-8"?><D:multistatus xmlns:D="${DAV}">`;
    for (let at = 0; at < found.length; at += SLICE_ENTRIES) {
      const slice = found.slice(at, at + SLICE_ENTRIES);
      yield slice.map((each) => toXml({ 'D:response': responseOf(each) }, { headless: true })).join('');
      await setImmediate();
    }
    yield '</D:multistatus>';
  })();
}
