import { present, NasError } from '../../base/errors.ts';
import { keyOf, ancestorsOf, type TreePath } from '../../base/paths.ts';
import type { Entry } from '../../catalog/entry.ts';
import type { TreeState } from '../../catalog/tree.ts';
import type { Lease } from '../../trust/leases.ts';
import type { Branch } from '../../branches/branches.ts';
import type { Freeze } from '../../branches/freeze.ts';
import type { Workspace } from '../../branches/workspace.ts';
import type { Reader } from '../../view/reader.ts';
import type { Views } from '../../view/views.ts';
import type { Step } from '../../view/editor.ts';
import type { Facts, S3Objects } from './objects.ts';
import type { Unmerged } from '../../branches/unmerged.ts';

interface Parts {
  workspace: Workspace;
  unmerged: Unmerged;
  freeze: Freeze;
  views: Views;
  s3Objects: S3Objects;
}

type Guard = (state: TreeState) => void;

interface Upload {
  path: TreePath;
  size: number;
  bytes: AsyncIterable<Buffer>;
  mtime?: number;
  /** Whether `guard` holds the write to a version that the client named. */
  namesVersion: boolean;
  guard: Guard;
  /** Once the bytes are in. It may refuse them. */
  finish(hash: string): Facts;
}

/** Nothing for a key that is not there. A folder goes with its last key, as a prefix would. */
export function removalOf(reader: Reader, path: TreePath, isFolder: boolean): Step[] {
  const type = reader.stat(path)?.type;
  if (!type || (type === 'directory') !== isFolder) return [];
  const folders = ancestorsOf(path)
    .reverse()
    .map((each) => ({ type: 'prune', path: each }) as const);
  return [{ type: isFolder ? 'prune' : 'remove', path }, ...folders];
}

export class S3Writes {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** Every path outside the lease gets this same refusal, whether or not something is there. */
  requireWritable(lease: Lease, branch: Branch, path: TreePath): void {
    if (!this.#parts.workspace.leaseOn(lease, branch).scope.allows('write', keyOf(path)))
      throw new NasError(
        'forbidden',
        `This lease may not write ${path}. Work within its grants, or request more authority.`,
        { path, action: 'write' },
      );
    this.#parts.freeze.requireThawed(branch, keyOf(path));
  }

  async put(lease: Lease, branch: Branch, upload: Upload): Promise<Entry> {
    const { unmerged, views, s3Objects } = this.#parts;
    const { path, size, bytes, mtime, guard } = upload;
    const key = keyOf(path);
    // Within its own branch the last write wins, as in S3. Over main's file, the base is the one that this client saw.
    const known = upload.namesVersion || unmerged.at(branch, key) ? undefined : s3Objects.known(lease, key);
    let record = (): void => undefined;
    const verify = (hash: string): void => {
      const facts = upload.finish(hash);
      record = () => s3Objects.noteWritten(lease, key, hash, facts);
    };
    const step: Step = { type: 'file', path, size, bytes, mtime, known, verify };
    const [entry] = await views.writer(lease, branch, {}).put([step], undefined, { guard, also: () => record() });
    return present(entry, 'written entry');
  }

  /** The steps are those of `removalOf`. */
  async remove(lease: Lease, branch: Branch | undefined, steps: Step[], guard?: Guard): Promise<void> {
    const { views, s3Objects } = this.#parts;
    const also = (): void => steps.forEach(({ path }) => s3Objects.noteDeleted(lease, keyOf(path)));
    await views.writer(lease, branch, {}).put(steps, undefined, { guard, also });
  }
}
