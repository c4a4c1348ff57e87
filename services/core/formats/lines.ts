/** Merges UTF-8 text by line, with git. */
import { mkdtempDisposable, readFile, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { NasError } from '../base/errors.ts';
import { countLineEnds } from '../base/text.ts';
import type { Hunk, Joined, Picks } from './hunks.ts';
import type { Sides } from './merge-jobs.ts';

const MOST_CONFLICTS = 127;

/** With the clashes marked by runs of `size` characters. Undefined if git could not merge them. */
async function mergeFile(
  [base, main, branch]: Sides,
  size = 7,
): Promise<{ bytes: Buffer; isClean: boolean } | undefined> {
  const { execa } = await import('execa');
  await using dir = await mkdtempDisposable(join(tmpdir(), 'agent-nas-merge-'));
  const files = Object.entries({ main, base, branch });
  await Promise.all(files.map(([name, bytes]) => writeFile(join(dir.path, name), bytes)));
  const { code, exitCode = Infinity } = await execa(
    'git',
    ['merge-file', `--marker-size=${size}`, ...files.map(([name]) => name)],
    {
      cwd: dir.path,
      env: { GIT_CONFIG_GLOBAL: '/dev/null', GIT_CONFIG_NOSYSTEM: '1' },
      reject: false,
      timeout: 30_000,
    },
  );
  if (code === 'ENOENT')
    throw new NasError(
      'storage_unavailable',
      'Merging text needs git, which this box lacks. The owner must install it.',
      { problem: 'needs_git' },
    );
  return exitCode > MOST_CONFLICTS
    ? undefined
    : { bytes: await readFile(join(dir.path, 'main')), isClean: exitCode === 0 };
}

export async function mergeLines(sides: Sides): Promise<Buffer | undefined> {
  const merged = await mergeFile(sides);
  return merged?.isClean ? merged.bytes : undefined;
}

export async function joinLines(sides: Sides, picks: Picks): Promise<Joined | undefined> {
  // No line of the file may be taken for a marker.
  const size = [16, 128, 1024].find((length) =>
    sides.every((bytes) => ['<', '=', '>'].every((mark) => !bytes.includes(mark.repeat(length)))),
  );
  const marked = size && (await mergeFile(sides, size));
  if (!marked) return undefined;
  const parts = marked.bytes.toString().split(new RegExp(`(?:<{${size}} main|={${size}}|>{${size}} branch)\\r?\\n`));
  const [ours, theirs] = [sides[1].toString(), sides[2].toString()];
  const [pieces, hunks]: [string[], Hunk[]] = [[parts[0] ?? ''], []];
  let [line, offset] = [1, 0];
  for (let at = 1; at < parts.length; at += 3) {
    const [main = '', branch = '', rest = ''] = parts.slice(at, at + 3);
    // Git ends each side with a line end, though the file may have none.
    const asStored = (text: string, whole: string): string =>
      at + 3 >= parts.length && rest === '' && !whole.endsWith('\n')
        ? text.replace(whole.endsWith(text.slice(0, -1)) ? /\n$/ : /\r?\n$/, '')
        : text;
    const choices = { main: asStored(main, ours), branch: asStored(branch, theirs) };
    const start = lineStartOf(ours, choices.main, offset, parts[at - 1] ?? '');
    line += countLineEnds(ours.slice(offset, start));
    offset = start;
    const pick = picks.hunks?.[hunks.length] ?? picks.rest;
    hunks.push({ line, ...choices, joins: true });
    pieces.push(pick === 'both' ? main + choices.branch : choices[pick], rest);
  }
  return { bytes: Buffer.from(pieces.join('')), hunks };
}

/** Where some lines stand in a text, from an offset on. `above` ends with the line before them. */
function lineStartOf(text: string, lines: string, from: number, above: string): number {
  const previous = above.slice(above.lastIndexOf('\n', above.length - 2) + 1);
  const at = text.indexOf(previous + lines, from);
  return at < 0 ? Math.max(from, text.indexOf(lines, from)) : at + previous.length;
}
