import { derived } from 'svelte/store';
import { locale } from 'svelte-i18n';

export const DAY = 86_400_000;

/** Joiners and selectors inside an emoji are left alone. */
const HIDDEN =
  /\p{Extended_Pictographic}\p{Emoji_Modifier}?\ufe0f?(?:\u200d(?=\p{Extended_Pictographic}))?|([\p{Cc}\p{Cf}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}\u2800])/gu;

/** Spells out characters that draw nothing, or that reverse what follows them. `keep` names those that may stay. */
export function visible(text: string, keep = ''): string {
  return text.replace(HIDDEN, (match, hidden: string | undefined) =>
    !hidden || keep.includes(hidden)
      ? match
      : `⟨U+${hidden.codePointAt(0)?.toString(16).toUpperCase().padStart(4, '0')}⟩`,
  );
}

/** When today began, where the reader is. */
export function lastMidnight(): string {
  return new Date(new Date().setHours(0, 0, 0, 0)).toISOString();
}

export function nameOf(path: string): string {
  return path.slice(path.lastIndexOf('/') + 1);
}

export function parentOf(path: string): string {
  return path.slice(0, path.lastIndexOf('/')) || '/';
}

export function childOf(folder: string, name: string): string {
  return `${folder === '/' ? '' : folder}/${name}`;
}

/** `place` is main, b:BRANCH or c:COMMIT. */
export function filesUrl(path: string, place = 'main'): string {
  return `#/files/${encodeURIComponent(place)}${path.split('/').map(encodeURIComponent).join('/').replace(/\/$/, '')}`;
}

const SIZES = ['byte', 'kilobyte', 'megabyte', 'gigabyte', 'terabyte', 'petabyte'];
const SPANS = [
  ['year', 365 * DAY],
  ['month', 30 * DAY],
  ['day', DAY],
  ['hour', 3_600_000],
  ['minute', 60_000],
] as const;

export const format = derived(locale, (tag) => {
  // The browser's region decides the order of a date.
  const language = navigator.languages.find((each) => each.startsWith(tag ?? 'en')) ?? tag ?? 'en';
  const dates = new Intl.DateTimeFormat(language, { dateStyle: 'medium', timeStyle: 'short' });
  const relative = new Intl.RelativeTimeFormat(language, { numeric: 'auto' });
  return {
    number: (value: number): string => value.toLocaleString(language),
    percent: (share: number): string => share.toLocaleString(language, { style: 'percent' }),
    date: (time: string): string => dates.format(new Date(time)),
    day: (date: string): string =>
      new Date(date).toLocaleDateString(language, { month: 'short', day: 'numeric', timeZone: 'UTC' }),
    bytes(size: number): string {
      const power = Math.min(SIZES.length - 1, Math.floor(Math.log10(Math.max(1, size)) / 3));
      const options = {
        style: 'unit',
        unit: SIZES[power],
        unitDisplay: power ? 'short' : 'long',
        maximumFractionDigits: 1,
      } as const;
      return (size / 1000 ** power).toLocaleString(language, options);
    },
    /** Such as "5 minutes ago" or "in 2 days". */
    when(time: string | number): string {
      const gap = new Date(time).getTime() - Date.now();
      const [unit, length] = SPANS.find(([, span]) => Math.abs(gap) >= span * 0.99) ?? [];
      return unit && length ? relative.format(Math.round(gap / length), unit) : relative.format(0, 'second');
    },
  };
});

export const PICTURE = /\.(jpe?g|png|gif|webp|avif|tiff?|hei[cf])$/i;
