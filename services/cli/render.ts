import { styleText } from 'node:util';
import type { Reply } from '../api/table.ts';
import { byteSize } from '../plumbing/byte-size.ts';

type Fields = Record<string, unknown>;

/** An agent's text must not move the cursor, recolour the terminal or reverse a line. */
export function plain(text: string, keep = ''): string {
  return text.replace(/[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]/gu, (character) =>
    keep.includes(character) ? character : `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

function cell(name: string, value: unknown): string {
  if (value === undefined || value === null) return '';
  if (typeof value === 'number') return /bytes$|^size$/.test(name) ? byteSize(value) : String(value);
  if (typeof value === 'boolean') return value ? 'yes' : 'no';
  if (typeof value === 'string') return plain(/_at$|time$|_until$/.test(name) ? value.replace(/\.\d+Z$/, 'Z') : value);
  if (Array.isArray(value)) return value.map((item) => cell(name, item)).join(name === 'reasons' ? ' | ' : ', ');
  const fields = value as Fields;
  if (name === 'grants') return `${cell('', fields.path)}:${(fields.actions as string[]).join('+')}`;
  if (name === 'location') return `${cell('', fields.latitude)}, ${cell('', fields.longitude)}`;
  return Object.entries(fields)
    .map(([key, each]) => `${key}=${cell(key, each)}`)
    .join(' ');
}

export function table(rows: object[], columns = [...new Set(rows.flatMap(Object.keys))]): string {
  if (rows.length === 0) return '(none)';
  const lines = [
    columns.map((name) => name.toUpperCase()),
    ...rows.map((row) => columns.map((name) => cell(name, (row as Fields)[name]))),
  ];
  const widths = columns.map((_, index) =>
    lines.reduce((widest, line) => Math.max(widest, line[index]?.length ?? 0), 0),
  );
  return lines
    .map((line) =>
      line
        .map((text, index) => text.padEnd(widths[index] ?? 0))
        .join('  ')
        .trimEnd(),
    )
    .join('\n');
}

function patch(text: string): string {
  const colours = { '+': 'green', '-': 'red', '@': 'cyan' } as const;
  return plain(text.replaceAll('\r\n', '\n').trimEnd(), '\n\t').replace(/^[-+@].*/gm, (line) =>
    styleText(colours[line[0] as keyof typeof colours], line),
  );
}

type Changes = Reply<'branches/diff'>['changes'];

function changeList(changes: Changes): string {
  const colours = { added: 'green', modified: 'yellow', deleted: 'red', renamed: 'cyan' } as const;
  const lines = changes.map(({ kind, path, from, type, mode, copy_at, patch: text }) => {
    const name = plain(`${from ? `${from} -> ` : ''}${path}${type === 'directory' ? '/' : ''}`);
    const modes = mode ? ` (mode ${mode.from.toString(8)} -> ${mode.to.toString(8)})` : '';
    return `${styleText(colours[kind], kind.padEnd(8))}  ${name}${modes}${copy_at ? ` (an identical copy stays at ${plain(copy_at)})` : ''}${text ? `\n${patch(text)}\n` : ''}`;
  });
  return lines.join('\n') || 'No changes.';
}

type Proposal = Reply<'proposals/show'>;

/** What a person must know first: what would be lost, and who would see what. */
function stakes({ losses = [], reveals = [] }: Partial<Proposal>): string[] {
  return [
    ...losses.map(({ path, summary, size_before, size_after, removed = [] }) =>
      [
        `${styleText('red', 'LOSS')}  ${plain(path)} ${summary} (${byteSize(size_before)} before, ${byteSize(size_after)} after)`,
        ...removed.map((line) => styleText('red', `  - ${plain(line)}`)),
      ].join('\n'),
    ),
    ...reveals.map(
      ({ path, from, how, to }) =>
        `${styleText('red', 'REVEALS')}  ${plain(`${from}, ${how} to ${path}, to ${to.join(', ')}`)}`,
    ),
  ];
}

function conflict({ path, cause, hunks, patch: whole = '' }: NonNullable<Proposal['conflicts']>[number]): string {
  const side = (mark: string, text: string): string => text.replace(/\r?\n$/, '').replace(/^/gm, mark);
  const places = hunks?.map(
    ({ line, main, branch }) => `@@ line ${line}: - main, + branch\n${side('-', main)}\n${side('+', branch)}`,
  );
  return `conflict  ${plain(path)}: ${cause}\n${patch(places?.join('\n') ?? whole)}`.trimEnd();
}

/** One to a line, since a name may hold a comma. */
function someOf(lines: string[], count: number, indent = ''): string[] {
  const rest = count > lines.length ? [`... and ${count - lines.length} more`] : [];
  return [...lines, ...rest].map((line) => indent + plain(line));
}

function leftOut(title: string, count: number, causes: string[]): string {
  return [styleText('yellow', `${title}: ${count}`), ...someOf(causes, count, '  ')].join('\n');
}

function findings({ hits, paths = [], count = 0, folders = [], unsearched }: Reply<'files/search'>): string[] {
  const rows = hits?.map(({ path, snippet, partial, recognised }) => ({
    path,
    snippet: `${partial ? '[partial] ' : ''}${recognised ? '[recognised] ' : ''}${snippet}`,
  }));
  const files = rows?.length ? [table(rows)] : someOf(paths, count);
  const causes = unsearched?.examples.map(({ path, problem }) => `${path}: ${problem}`) ?? [];
  return [
    [...folders.map((path) => plain(`${path}/`)), ...files].join('\n') || 'Nothing was found.',
    unsearched ? leftOut('Not searched', unsearched.count, causes) : '',
  ];
}

function report({ examples = [], skipped, links, ...totals }: Reply<'files/move'>): string[] {
  const changed = examples.map(({ path, from }) => (from ? `${from} -> ${path}` : path));
  const causes = skipped?.examples.map(({ path, why }) => `${path}: ${why}`) ?? [];
  return [
    anyReply({ ...totals, links_mended: links?.count, notes_mended: links?.notes }),
    changed.length && changed.join() !== totals.path ? someOf(changed, totals.count).join('\n') : '',
    skipped ? leftOut('Skipped', skipped.count, causes) : '',
  ];
}

/** As `head` shows several files. */
function readings({ files = [] }: Reply<'files/read'>): string[] {
  return files.map(({ path, content = '', error, notice, truncated }) => {
    const remark = error?.message ?? notice ?? (truncated ? 'It goes on. Read it alone for the rest.' : '');
    return [
      styleText('bold', `==> ${plain(path)} <==`),
      plain(content.replaceAll('\r\n', '\n').replace(/\n$/, ''), '\n\t'),
      remark && styleText('yellow', `(${plain(remark)})`),
    ]
      .filter(Boolean)
      .join('\n');
  });
}

/** A reply about many files is known by its fields. */
function blocksOf(reply: Fields, columns?: string[]): string[] {
  if ('mode' in reply && (reply.hits ?? reply.paths)) return findings(reply as Reply<'files/search'>);
  if ('content' in reply && reply.files) return readings(reply as Reply<'files/read'>);
  if ('count' in reply && (reply.examples ?? reply.skipped)) return report(reply as Reply<'files/move'>);
  return [anyReply(reply, columns)];
}

export function render(reply: Fields, columns?: string[]): string {
  return [...stakes(reply.proposal ?? reply), ...blocksOf(reply, columns)].filter(Boolean).join('\n\n');
}

/** Scalars as aligned pairs, then each list or nested reply as a block of its own. */
function anyReply(reply: Fields, columns?: string[]): string {
  const pairs: [string, string][] = [];
  const blocks: string[] = [];
  for (const [name, value] of Object.entries(reply)) {
    const rows =
      Array.isArray(value) &&
      name !== 'grants' &&
      value.every((item) => typeof item === 'object') &&
      (value as Fields[]);
    if (name === 'losses' || name === 'reveals') continue;
    if (name === 'changes') blocks.push(changeList(value as Changes));
    else if (name === 'conflicts' && rows) blocks.push(...(value as NonNullable<Proposal['conflicts']>).map(conflict));
    else if (['proposal', 'connect'].includes(name) && value) blocks.push(anyReply(value as Fields));
    else if (rows && (rows.length || Object.keys(reply).length === 1))
      blocks.push(
        table(
          rows.map((row) => row ?? {}),
          columns,
        ),
      );
    else if (cell(name, value)) pairs.push([name, cell(name, value)]);
  }
  const width = Math.max(...pairs.map(([name]) => name.length));
  return [pairs.map(([name, value]) => `${name.padEnd(width)}  ${value}`).join('\n'), ...blocks]
    .filter(Boolean)
    .join('\n\n');
}
