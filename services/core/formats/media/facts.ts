/** Turns what cameras write into `Facts`, leaving out what cannot be true. */
import type { Facts } from '../extract.ts';

const TIME = /^(\d{4})[:/-](\d\d)[:/-](\d\d)[ T](\d\d):(\d\d)(?::(\d\d))?(?:\.\d+)?\s*(.*)$/;
/** What a clock that was never set shows: the first days of QuickTime's, Unix's and DOS's calendars. */
const UNSET = /^(1904|1970|1980)-01-01T00:00|^(1903|1969)-12-31T|^(1904|1970)-01-01T|^2000-01-01T00:00:00/;
const FIRST_YEAR = 1826;
const LAST_YEAR = 2099;
const NAME_LENGTH = 100;

function offsetOf(zone: string): string {
  if (zone === 'Z' || zone === 'UTC') return 'Z';
  const [, hours, minutes] = /^([+-](?:0\d|1[0-4])):?([0-5]\d)$/.exec(zone) ?? [];
  return hours ? `${hours}:${minutes}` : '';
}

export function timeOf(written = '', zone = ''): string | undefined {
  const [, year, month, day, hour, minute, second = '00', ownZone] = TIME.exec(tidy(written)) ?? [];
  const clock = `${year}-${month}-${day}T${hour}:${minute}:${second}`;
  const date = new Date(`${clock}Z`);
  // A date such as February 30 parses, as another.
  if (Number.isNaN(date.getTime()) || !date.toISOString().startsWith(clock)) return undefined;
  if (Number(year) < FIRST_YEAR || Number(year) > LAST_YEAR || UNSET.test(clock)) return undefined;
  return clock + (offsetOf(ownZone ?? '') || offsetOf(tidy(zone)));
}

function tidy(text: string): string {
  const [terminated = ''] = text.slice(0, NAME_LENGTH).toWellFormed().split('\0');
  return terminated.replace(/[\s\p{Cc}]+/gu, ' ').trim();
}

/** Many models start with their maker's name, as "NIKON D750" by "NIKON CORPORATION" does. */
export function cameraOf(make = '', model = ''): string | undefined {
  const [maker, name] = [tidy(make), tidy(model)];
  const words = (text: string): string[] => text.toLowerCase().split(/[ ,_-]+/);
  const [first = ''] = words(name);
  const repeats = words(maker).includes(first) || name.toLowerCase().startsWith(maker.toLowerCase());
  return (repeats ? name : `${maker} ${name}`).trim() || undefined;
}

/** A receiver with no fix writes zeros. */
export function placeOf(latitude = NaN, longitude = NaN): Facts['location'] {
  if (!(Math.abs(latitude) <= 90 && Math.abs(longitude) <= 180) || (latitude === 0 && longitude === 0))
    return undefined;
  return { latitude: Number(latitude.toFixed(6)), longitude: Number(longitude.toFixed(6)) };
}

export function sizeOf(width: unknown, height: unknown, sideways: boolean): Pick<Facts, 'width' | 'height'> {
  if (typeof width !== 'number' || typeof height !== 'number' || !(width > 0 && height > 0)) return {};
  return sideways ? { width: height, height: width } : { width, height };
}

export function known(facts: Facts): Facts {
  return Object.fromEntries(Object.entries(facts).filter(([, value]) => value !== undefined));
}
