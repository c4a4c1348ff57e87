import { ancestorsOf, keyOf, type TreePath } from '../../core/base/paths.ts';
import { Errno } from './errno.ts';
import type { Link } from './link.ts';

export const NOTES = '.nas';
/** For this long after expiry a write gives ESTALE, and then EROFS. */
const STALE_MS = 3000;

/** Refuses at once what the box would refuse. The box still decides. */
export class Guard {
  readonly #link: Link;
  readonly #readOnly: boolean;

  constructor(link: Link, readOnly: boolean) {
    this.#link = link;
    this.#readOnly = readOnly;
  }

  async usable(): Promise<void> {
    if (!this.#link.isOnline) await this.#link.reachable();
    if (this.#link.state.paused) throw new Errno('EACCES');
  }

  require(action: 'read' | 'write', path: TreePath): void {
    const { scope } = this.#link;
    const key = keyOf(path);
    if (scope.allows(action, key)) return;
    this.#link.refused(path, action);
    throw new Errno(scope.allows('list', key) || scope.leadsIn(key) ? 'EACCES' : 'ENOENT');
  }

  requireWritable(path: TreePath): void {
    const { expiredAt, state, frozen, frozenFolders } = this.#link;
    if (expiredAt !== undefined) throw new Errno(performance.now() - expiredAt < STALE_MS ? 'ESTALE' : 'EROFS');
    if (this.#readOnly || state.branch === 'main' || `${path}/`.startsWith(`/${NOTES}/`)) throw new Errno('EROFS');
    this.require('write', path);
    const key = keyOf(path);
    if (frozen.has(key) || ancestorsOf(key).some((folder) => frozenFolders.has(folder))) throw new Errno('EACCES');
  }

  /** Before a folder moves. */
  requireNothingFrozenIn(path: TreePath): void {
    if (this.#link.frozen.values().some((key) => key.startsWith(`${keyOf(path)}/`))) throw new Errno('EACCES');
  }
}
