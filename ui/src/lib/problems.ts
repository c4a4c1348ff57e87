/** Errors in the reader's words. parts/Problem.svelte shows them, and says how their values are named. */
import { derived } from 'svelte/store';
import { locale, t } from 'svelte-i18n';
import { ApiError } from '../../../services/api/client.ts';
import { format } from './format.ts';

type Details = Record<string, unknown>;

/** A problem that came in no error of the box's: the page found it, or a reply told of it. */
export class Trouble extends Error {
  readonly details: Details;

  constructor(details: Details) {
    super(String(details.problem));
    this.details = details;
  }
}

export function detailsOf(error: unknown): Details {
  if (error instanceof ApiError) return error.body.details;
  return error instanceof Trouble ? error.details : {};
}

const LENGTHS = [
  ['day', 86_400],
  ['hour', 3600],
  ['minute', 60],
] as const;
const LISTED = 5;

/** Rounded up, since it is often how long to wait. */
function lengthOf(seconds: number, language: string): string {
  const [unit, length] = LENGTHS.find(([, each]) => seconds >= 2 * each || seconds === each) ?? ['second', 1];
  return Math.ceil(seconds / length).toLocaleString(language, { style: 'unit', unit, unitDisplay: 'long' });
}

/** The values of a message, as the reader would write them. */
export const valuesOf = derived([t, format, locale], ([$t, $format, tag]) => {
  const language = tag ?? 'en';

  function shown(name: string, value: unknown): string | number {
    if (Array.isArray(value)) {
      const items = value.slice(0, LISTED).map(String);
      const count = value.length - LISTED;
      if (count > 0) items.push($t('error.more', { values: { count } }));
      return new Intl.ListFormat(language).format(items);
    }
    if (name.endsWith('_at')) return $format.date(value as string);
    if (typeof value !== 'number') return String(value);
    if (/(^|_)bytes$/.test(name)) return $format.bytes(value);
    return /(^|_)seconds$/.test(name) ? lengthOf(value, language) : value;
  }

  return (details: Details): Record<string, string | number> => {
    const given = Object.entries(details).filter(([, value]) => value !== undefined && value !== null);
    return Object.fromEntries(given.map(([name, value]) => [name, shown(name, value)]));
  };
});

export const wordsOf = derived([t, valuesOf], ([$t, $valuesOf]) => {
  function byCode(error: unknown): string {
    if (!(error instanceof ApiError)) return $t(error instanceof TypeError ? 'error.offline' : 'error.unknown');
    return $t(`error.${error.body.code}`, { values: { id: error.body.request_id }, default: $t('error.unknown') });
  }

  return (error: unknown): string => {
    const { problem, ...details } = detailsOf(error);
    if (typeof problem !== 'string') return byCode(error);
    return $t(`problem.${problem}`, { values: $valuesOf(details), default: byCode(error) });
  };
});
