import { derived } from 'svelte/store';
import { locale } from 'svelte-i18n';

/** A photo's time is its camera's own, so no time zone may move it. */
export const dates = derived(locale, (tag) => {
  const language = navigator.languages.find((each) => each.startsWith(tag ?? 'en')) ?? tag ?? 'en';
  const as = (options: Intl.DateTimeFormatOptions, suffix = ''): ((date: string) => string) => {
    const formatter = new Intl.DateTimeFormat(language, { ...options, timeZone: 'UTC' });
    return (date) => formatter.format(new Date(date + suffix));
  };
  return {
    shortDay: as({ day: 'numeric', month: 'short', year: 'numeric' }),
    day: as({ weekday: 'short', day: 'numeric', month: 'short', year: 'numeric' }),
    month: as({ month: 'long', year: 'numeric' }),
    moment: as({ dateStyle: 'long', timeStyle: 'short' }, 'Z'),
  };
});

/** As 0:42 or 1:02:03. */
export function clockOf(seconds: number): string {
  const whole = Math.max(1, Math.round(seconds));
  const [hours, minutes, rest] = [Math.floor(whole / 3600), Math.floor(whole / 60) % 60, whole % 60];
  const two = (part: number): string => String(part).padStart(2, '0');
  return hours ? `${hours}:${two(minutes)}:${two(rest)}` : `${minutes}:${two(rest)}`;
}
