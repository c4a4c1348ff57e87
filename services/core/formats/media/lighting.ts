import type { Grey } from '../sandbox/host.ts';

/** Darker paper than this is not brightened further, since that would only bring out the sensor's noise. */
const DARKEST_PAPER = 40;

function spread(cells: Uint8Array, columns: number, pick: (...values: number[]) => number): Uint8Array {
  const across = cells.map((value, at) => {
    const column = at % columns;
    return pick(value, cells[column > 0 ? at - 1 : at] ?? value, cells[column < columns - 1 ? at + 1 : at] ?? value);
  });
  return across.map((value, at) => pick(value, across[at - columns] ?? value, across[at + columns] ?? value));
}

/** The picture as if its paper were white and evenly lit. A stroke must be thinner than three `cell`s to stay dark. */
export function evenlyLit({ width, height, pixels }: Grey, cell: number): Grey {
  const columns = Math.ceil(width / cell);
  const columnOf = Uint32Array.from({ length: width }, (_, x) => Math.floor(x / cell));
  const brightest = new Uint8Array(columns * Math.ceil(height / cell));
  for (let y = 0, at = 0; y < height; y++) {
    const row = Math.floor(y / cell) * columns;
    for (let x = 0; x < width; x++, at++) {
      const index = row + (columnOf[x] ?? 0);
      if ((pixels[at] ?? 0) > (brightest[index] ?? 0)) brightest[index] = pixels[at] ?? 0;
    }
  }
  // Widened over the letters and narrowed again, so that a shadow keeps its edge.
  const paper = spread(spread(brightest, columns, Math.max), columns, Math.min);
  const gains = Float32Array.from(paper, (value) => 255 / Math.max(value, DARKEST_PAPER));
  const lit = new Uint8ClampedArray(pixels.length);
  for (let y = 0, at = 0; y < height; y++) {
    const row = Math.floor(y / cell) * columns;
    for (let x = 0; x < width; x++, at++) lit[at] = (pixels[at] ?? 0) * (gains[row + (columnOf[x] ?? 0)] ?? 1);
  }
  return { width, height, pixels: new Uint8Array(lit.buffer) };
}

export function negative(grey: Grey): Grey {
  const pixels = new Uint8Array(grey.pixels);
  for (let at = 0; at < pixels.length; at++) pixels[at] = 255 - (pixels[at] ?? 0);
  return { ...grey, pixels };
}
