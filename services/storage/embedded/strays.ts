import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import type { Outside } from '../engine.ts';
import { each } from '../slices.ts';

export const UPLOAD = /^[\da-f-]{36}$/;

/** The names that the engine gives in each of its folders, and what lies beneath those that are folders of its own. */
type Layout = [name: RegExp, inside?: Layout][];

const LAYOUT: Layout = [
  [/^manifest\.db(-wal|-shm|-journal)?$/],
  [
    /^blobs$/,
    [
      [/^incoming$/, [[UPLOAD]]],
      [/^[\da-f]{2}$/, [[/^[\da-f]{64}$/]]],
    ],
  ],
  [/^shares$/, [[/^[cm][\da-f]{16}$/]]],
];

/** The engine never touches these. */
export async function straysIn(dir: string, layout = LAYOUT): ReturnType<Outside['strays']> {
  const strays: { place: string; isSaved: boolean }[] = [];
  await each(await readdir(dir, { withFileTypes: true }), async (entry) => {
    const place = join(dir, entry.name);
    const [isKnown, inside] = layout.find(([name]) => name.test(entry.name)) ?? [];
    if (!isKnown || (inside && entry.isFile())) strays.push({ place, isSaved: false });
    else if (inside) await each(await straysIn(place, inside), (stray) => strays.push(stray));
  });
  return strays;
}
