import { DOMParser, onErrorStopParsing } from '@xmldom/xmldom';
import { syntaxOf } from '../schema.ts';

/** For a name that `DATA` matches. */
export function parses(name: string, text: string): boolean {
  try {
    if (!/\.(xml|svg|plist|gpx|kml)$/.test(name)) return syntaxOf({ name, text }).error === undefined;
    return !!new DOMParser({ onError: onErrorStopParsing }).parseFromString(text, 'text/xml');
  } catch {
    return false;
  }
}
