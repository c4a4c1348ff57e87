export interface Amount {
  files: number;
  bytes: number;
}

export interface Progress extends Disposable {
  advance(files: number, bytes: number): void;
}

/** A file costs about as much as this many bytes, which keeps progress moving over small ones. */
export function weightOf({ files, bytes }: Amount): number {
  return files * 50_000 + bytes;
}
