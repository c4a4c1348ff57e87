/** Turns the difference between two Git trees into a branch's writes. */
import { isUtf8 } from 'node:buffer';
import type { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { ByteReader } from '../../base/byte-reader.ts';
import type { Entry } from '../../catalog/entry.ts';
import type { TreeState } from '../../catalog/tree.ts';
import { NasError } from '../../base/errors.ts';
import { LIMITS } from '../../base/limits.ts';
import { ancestorsOf, foldersAbove, keyOf, parsePath, type TreePath } from '../../base/paths.ts';
import type { Step } from '../../view/editor.ts';
import type { Repository } from './repository.ts';
import { gitAccepts, isHuge } from './shown.ts';

export interface GitChange {
  from?: TreePath;
  to?: TreePath;
  mode: string;
  oid: string;
  sameBytes: boolean;
}

const [LINK, EXECUTABLE, SUBMODULE] = ['120000', '100755', '160000'];

function refuse(message: string): NasError {
  return new NasError('invalid_request', message);
}

export async function changesBetween(repository: Repository, before: string, after: string): Promise<GitChange[]> {
  const output = await repository.bytes(['diff-tree', '-r', '-z', '--find-renames', '--no-abbrev', before, after]);
  if (!isUtf8(output)) throw refuse('A file name in this push is not UTF-8. Rename it.');
  const fields = output.toString().split('\0').values();
  const nextPath = (): TreePath => parsePath(`/${fields.next().value}`, 'A path in this push');
  const changes: GitChange[] = [];
  for (const line of fields.filter(Boolean)) {
    const [oldMode, mode = '', oldOid, oid = '', [status] = ''] = line.slice(1).split(' ');
    const first = nextPath();
    const to = status === 'R' ? nextPath() : status === 'D' ? undefined : first;
    const sameBytes = oldOid === oid && (oldMode === LINK) === (mode === LINK);
    if (changes.push({ from: status === 'A' ? undefined : first, to, mode, oid, sameBytes }) > LIMITS.gitPushChanges)
      throw new NasError(
        'too_large',
        `A push changes at most ${LIMITS.gitPushChanges} files. Push it in several steps.`,
      );
  }
  return changes;
}

/** Git knows only whether a file may be run, so its other permissions stay. */
function modeFor(gitMode: string, mode = 0o644): number {
  const wanted = gitMode === EXECUTABLE;
  return wanted === Boolean(mode & 0o100) ? mode : wanted ? mode | 0o100 | ((mode & 0o444) >> 2) : mode & ~0o111;
}

/** Moves, then removals, then what arrives. A folder goes only if this push emptied it, so what Git cannot see stays. */
export async function* stepsFor(repository: Repository, state: TreeState, changes: GitChange[]): AsyncGenerator<Step> {
  const at = (path: TreePath | undefined): Entry | undefined => path && state.get(keyOf(path));
  const leaving = new Set(changes.flatMap(({ from }) => (from ? keyOf(from) : [])));
  const arriving = new Set<string>();
  const [moves, removals]: [Step[], Step[]] = [[], []];
  const arrivals: (GitChange & { to: TreePath; earlier?: Entry })[] = [];
  for (const change of changes) {
    const { from, to, mode, sameBytes } = change;
    const old = at(from);
    const type = mode === LINK ? 'symlink' : 'file';
    const isFree = to && !at(to) && ancestorsOf(to).every((each) => (at(each)?.type ?? 'directory') === 'directory');
    const stays = to && old?.type === type && (from === to || isFree);
    if (old && isHuge(old) && !(stays && sameBytes))
      throw refuse(
        `${from} is a placeholder for a large file. Put it back, and change or delete that file with nas, a mount or S3.`,
      );
    if (from && !stays) removals.push({ type: 'remove', path: from });
    if (!to) continue;
    if (mode === SUBMODULE)
      throw refuse(`${to} is a submodule, which the box does not store. Commit its files instead.`);
    if (!gitAccepts(to, type)) throw refuse(`${to} is a name that Git reserves. Rename it.`);
    if (arriving.has(keyOf(to)) || (at(to) && at(to)?.type !== 'directory' && !leaving.has(keyOf(to))))
      throw refuse(`${to} is another spelling of a name that the branch has. Keep one of the two.`);
    arriving.add(keyOf(to));
    if (stays && from && from !== to) moves.push({ type: 'move', from, path: to });
    arrivals.push({ ...change, to, earlier: stays ? old : undefined });
  }
  const needed = foldersAbove(arrivals.map(({ to }) => keyOf(to)));
  const emptied = [...foldersAbove(leaving)].filter((key) => !needed.has(key));
  yield* [...moves, ...removals];
  for (const path of emptied.sort().reverse()) yield { type: 'prune', path };

  const reading = repository.spawn(['cat-file', '--batch'], ['pipe', 'pipe', 'ignore']);
  reading.stdin?.on('error', () => undefined);
  const blobs = new ByteReader(reading.stdout as Readable, () => new Error('git cat-file ended early.'));
  try {
    for (const { to: path, mode: gitMode, oid, sameBytes, earlier } of arrivals) {
      const mode = modeFor(gitMode, earlier?.mode);
      if (earlier && sameBytes) {
        if (gitMode !== LINK) yield { type: 'attributes', path, mode };
        continue;
      }
      reading.stdin?.write(`${oid}\n`);
      const size = Number(String(await blobs.line(200)).split(' ')[2]);
      const most = gitMode === LINK ? LIMITS.pathBytes : LIMITS.gitFileBytes;
      if (!(size <= most))
        throw new NasError(
          'too_large',
          `${path} is larger than Git's limit here, ${most} bytes. Take it out of the commits, and store it with a mount or S3.`,
        );
      if (gitMode !== LINK) yield { type: 'file', path, mode, size, bytes: blobs.take(size) };
      else {
        const target = await buffer(blobs.take(size));
        if (size === 0 || !isUtf8(target) || target.includes(0)) throw refuse(`The link ${path} has no usable target.`);
        yield { type: 'symlink', path, target: target.toString() };
      }
      await blobs.line(0);
    }
  } finally {
    reading.kill();
  }
}
