/** The part in which two texts differ, so that a small edit to a long file costs little. */

/** Whole lines of both, from `margin` characters before their first difference to as many after their last. */
export type Excerpts = (margin: number) => [before: string, after: string];

export function excerptsOf(before: string, after: string): { changed: number; around: Excerpts } {
  const shortest = Math.min(before.length, after.length);
  let [head, tail] = [0, 0];
  while (head < shortest && before.charCodeAt(head) === after.charCodeAt(head)) head++;
  while (
    head + tail < shortest &&
    before.charCodeAt(before.length - 1 - tail) === after.charCodeAt(after.length - 1 - tail)
  )
    tail++;
  const around: Excerpts = (margin) => {
    const start = head > margin ? before.lastIndexOf('\n', head - margin) + 1 : 0;
    const end = before.indexOf('\n', before.length - tail + margin);
    const dropped = end < 0 ? 0 : before.length - end;
    return [before.slice(start, before.length - dropped), after.slice(start, after.length - dropped)];
  };
  return { changed: Math.max(before.length, after.length) - head - tail, around };
}
