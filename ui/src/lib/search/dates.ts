import { inAddress } from '#lib/address.ts';

type Day = [year: number, month: number, day: number];

/** From the first day up to the second, which is left out. A day past its month's end runs on. */
const PERIODS: Record<string, (today: Day) => [Day, Day?]> = {
  today: (today) => [today],
  week: ([year, month, day]) => [[year, month, day - 6]],
  month: ([year, month, day]) => [[year, month, day - 29]],
  year: ([year]) => [[year, 0, 1]],
  last_year: ([year]) => [
    [year - 1, 0, 1],
    [year, 0, 1],
  ],
};

export const PERIOD_NAMES = [...Object.keys(PERIODS), 'chosen'];
export const NO_DATES = { when: '', from: '', to: '' };

/** With the reader's offset, by which the box also knows what her clock showed. */
function midnightOf(day: Day): string {
  const east = -Math.round(new Date(...day).getTimezoneOffset());
  const offset = new Date(Math.abs(east) * 60_000).toISOString().slice(11, 16);
  return `${new Date(Date.UTC(...day)).toISOString().slice(0, 10)}T00:00${east < 0 ? '-' : '+'}${offset}`;
}

function dayOf(text: string, later = 0): Day | undefined {
  const [, year, month, day] = /^([12]\d{3})-(\d\d)-(\d\d)$/.exec(text) ?? [];
  return year ? [Number(year), Number(month) - 1, Number(day) + later] : undefined;
}

export function periodInAddress(): string {
  return PERIOD_NAMES.find((name) => name === inAddress('when')) ?? '';
}

export function datesInAddress(): { since?: string; before?: string } {
  const [period, now] = [periodInAddress(), new Date()];
  const [since, before] =
    period === 'chosen'
      ? [dayOf(inAddress('from')), dayOf(inAddress('to'), 1)]
      : (PERIODS[period]?.([now.getFullYear(), now.getMonth(), now.getDate()]) ?? []);
  return { since: since && midnightOf(since), before: before && midnightOf(before) };
}
