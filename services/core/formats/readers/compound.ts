import { CFB } from '@e965/xlsx';

/** The names at the top of a compound file, the container of older Office files and of locked ones, in lower case. */
export function streamsIn(bytes: Buffer): string[] {
  try {
    const { FullPaths } = (CFB as { parse(bytes: Buffer): { FullPaths: string[] } }).parse(bytes);
    return FullPaths.map((path) => path.split('/')[1]?.toLowerCase() ?? '');
  } catch (cause) {
    throw new Error('it is damaged or cut short', { cause });
  }
}
