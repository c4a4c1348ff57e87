/** The cheap test before Tesseract: whether a picture has marks of one size, in rows, on clean paper. */
import type { Grey } from '../sandbox/host.ts';
import { evenlyLit } from './lighting.ts';

const CELL = 8;
const INK = 195;
/** Paper is at least this bright, beside the brightest of it. */
const PAPER = 0.85;
const [SMALLEST, LARGEST] = [5, 160];
/** Of the pixels around a mark. Grass, gravel and leaves have no paper between their marks. */
const LEAST_PAPER = 0.65;
const FEWEST_LETTERS = 5;
/** Their number times their size. A few specks in a row are a wood's grain. */
const LEAST_LENGTH = 100;
const MOST_MARKS = 30_000;
const DEGREE = Math.PI / 180;

interface Mark {
  x: number;
  y: number;
  size: number;
}

export interface Lettering {
  letters: number;
  /** Of the rows, clockwise in degrees, from -45 to 135. They may be upside down. */
  angle: number;
  /** Of a typical letter, in pixels. */
  size: number;
}

function isOnPaper({ width, height, pixels }: Grey, left: number, top: number, right: number, bottom: number): boolean {
  const margin = 2 + (Math.max(right - left, bottom - top) >> 2);
  const around: number[] = [];
  for (let y = Math.max(0, top - margin); y <= Math.min(height - 1, bottom + margin); y++)
    for (let x = Math.max(0, left - margin); x <= Math.min(width - 1, right + margin); x++) {
      if (y >= top && y <= bottom && x === left) x = right;
      else around.push(pixels[y * width + x] ?? 0);
    }
  const sorted = Uint8Array.from(around).sort();
  const at = (share: number): number => sorted[Math.floor(share * sorted.length)] ?? 0;
  return at(1 - LEAST_PAPER) >= PAPER * at(0.9);
}

function marksIn(grey: Grey): Mark[] {
  const { width, height, pixels: unseen } = evenlyLit(grey, CELL);
  const marks: Mark[] = [];
  const stack: number[] = [];
  const visit = (at: number): void => {
    if ((unseen[at] ?? 255) >= INK) return;
    unseen[at] = 255;
    stack.push(at);
  };
  for (let start = 0; start < unseen.length && marks.length < MOST_MARKS; start++) {
    if ((unseen[start] ?? 255) >= INK) continue;
    let [left, top, right, bottom, area] = [width, height, 0, 0, 0];
    visit(start);
    for (let at = stack.pop(); at !== undefined; at = stack.pop(), area++) {
      const x = at % width;
      const y = (at - x) / width;
      left = Math.min(left, x);
      right = Math.max(right, x);
      top = Math.min(top, y);
      bottom = Math.max(bottom, y);
      if (x > 0) visit(at - 1);
      if (x < width - 1) visit(at + 1);
      visit(at - width);
      visit(at + width);
    }
    const size = Math.max(right - left, bottom - top) + 1;
    if (size >= SMALLEST && size <= LARGEST && area >= 1.5 * size && isOnPaper(grey, left, top, right, bottom))
      marks.push({ x: (left + right) / 2, y: (top + bottom) / 2, size });
  }
  return marks;
}

/** The marks whose two nearest peers lie on either side of them, each with the direction of that row. */
function inRows(marks: Mark[]): (Mark & { angle: number })[] {
  marks.sort((a, b) => a.y - b.y);
  return marks.flatMap((mark, index) => {
    const reach = 2 * mark.size;
    const near: { dx: number; dy: number; distance: number }[] = [];
    for (const step of [-1, 1])
      for (let at = index + step, other; (other = marks[at]) && Math.abs(other.y - mark.y) <= reach; at += step) {
        const [dx, dy] = [other.x - mark.x, other.y - mark.y];
        if (Math.abs(dx) <= reach && other.size <= 2 * mark.size && mark.size <= 2 * other.size)
          near.push({ dx, dy, distance: Math.hypot(dx, dy) });
      }
    const [a, b] = near.sort((one, other) => one.distance - other.distance);
    if (!a || !b || b.distance > reach || a.dx * b.dx + a.dy * b.dy > -0.9 * a.distance * b.distance) return [];
    return [{ ...mark, angle: Math.atan2(a.dy - b.dy, a.dx - b.dx) / DEGREE }];
  });
}

function best(from: number, to: number, step: number, score: (angle: number) => number): number {
  let [chosen, highest] = [from, -1];
  for (let angle = from; angle <= to; angle += step) {
    const value = score(angle);
    if (value > highest) [chosen, highest] = [angle, value];
  }
  return chosen;
}

/** Highest at the angle from which the letters fall into the fewest rows. */
function sharpness(letters: Mark[], size: number, angle: number): number {
  const rows = new Map<number, number>();
  const [sin, cos] = [Math.sin(angle * DEGREE), Math.cos(angle * DEGREE)];
  for (const { x, y } of letters) {
    const place = (3 * (y * cos - x * sin)) / size;
    const row = Math.floor(place);
    rows.set(row, (rows.get(row) ?? 0) + 1 - (place - row)).set(row + 1, (rows.get(row + 1) ?? 0) + place - row);
  }
  return [...rows.values()].reduce((sum, count) => sum + count * count, 0);
}

export function letteringIn(grey: Grey): Lettering | undefined {
  const all = inRows(marksIn(grey));
  const along = (angle: number): Mark[] =>
    all.filter((mark) => Math.abs(((mark.angle - angle + 450) % 180) - 90) <= 10);
  const roughly = best(-45, 132, 3, (angle) => along(angle).length);
  const letters = along(roughly);
  // Marks that line up by chance do so in every direction alike.
  if (letters.length < FEWEST_LETTERS || letters.length < 0.4 * all.length) return undefined;
  const size = letters.map((mark) => mark.size).sort((a, b) => a - b)[letters.length >> 1] ?? SMALLEST;
  if (letters.length * size < LEAST_LENGTH) return undefined;
  const angle = best(roughly - 12, roughly + 12, 0.25, (each) => sharpness(letters, size, each));
  // Tesseract follows a slight slope, and turning a picture blurs it.
  const square = Math.round(angle / 90) * 90;
  return { letters: letters.length, size, angle: Math.abs(angle - square) < 1 ? square : angle };
}
