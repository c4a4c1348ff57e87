/** Where each photo of a timeline stands. It follows from the days' counts alone, so no photo need be loaded. */

export interface Day {
  /** YYYY-MM-DD */
  day: string;
  count: number;
  mark: number;
  /** The index of its first photo in the whole timeline. */
  first: number;
}

export interface Row {
  first: number;
  count: number;
  /** The days that begin in it. Those that are shorter than a row stand side by side. */
  days: Day[];
  top: number;
  height: number;
}

export interface Month {
  /** YYYY-MM */
  month: string;
  first: number;
  top: number;
}

export interface Layout {
  columns: number;
  rows: Row[];
  months: Month[];
  height: number;
}

export const GAP = 4;
export const HEADING = 48;
const TILE = 150;
const FEWEST_COLUMNS = 3;

/** The index of the last item whose `key` is no more than `value`, or else 0. */
export function lastAtMost<Key extends string>(items: Record<Key, number>[], key: Key, value: number): number {
  let [low, high] = [0, items.length - 1];
  while (low < high) {
    const middle = (low + high + 1) >> 1;
    if ((items[middle]?.[key] ?? 0) <= value) low = middle;
    else high = middle - 1;
  }
  return low;
}

export function layOut(days: Day[], width: number): Layout {
  const columns = Math.max(FEWEST_COLUMNS, Math.floor(width / TILE));
  const step = Math.round((width + GAP) / columns);
  const layout: Layout = { columns, rows: [], months: [], height: 0 };
  for (const day of days) {
    const last = layout.rows.at(-1);
    const fits = last && last.days.length > 0 && last.count + day.count <= columns;
    const month = day.day.slice(0, 7);
    if (layout.months.at(-1)?.month !== month)
      layout.months.push({ month, first: day.first, top: fits ? last.top : layout.height });
    if (fits) {
      last.days.push(day);
      last.count += day.count;
      continue;
    }
    for (let at = 0; at < day.count; at += columns) {
      const [count, height] = [Math.min(columns, day.count - at), at ? step : step + HEADING];
      layout.rows.push({ first: day.first + at, count, days: at ? [] : [day], top: layout.height, height });
      layout.height += height;
    }
  }
  return layout;
}

/** The photo that is so many rows below this one, in the same column or the nearest. */
export function below({ rows }: Layout, index: number, distance: number): number {
  const from = lastAtMost(rows, 'first', index);
  const [here, there] = [rows[from], rows[Math.max(0, Math.min(rows.length - 1, from + distance))]];
  return here && there ? there.first + Math.min(there.count - 1, index - here.first) : index;
}
