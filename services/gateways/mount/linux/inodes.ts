import { randomInt } from 'node:crypto';
import { Errno } from '../errno.ts';
import type { Node } from '../nodes.ts';
import { isPlaced } from '../tree.ts';
import type { Inode } from './replies.ts';

const ROOT_ID = 1;
const FIRST_SWEEP = 1024;

/** The numbers by which the kernel names nodes. None is used twice, and a node keeps its own while the mount lasts. */
export class Inodes {
  readonly #owner: { uid: number; gid: number };
  readonly #isExported: boolean;
  readonly #ofNodes = new WeakMap<Node, Inode & { lookups: number }>();
  readonly #known = new Map<number, Inode & { lookups: number }>();
  /** So that an NFS client's handle from an earlier mount is stale, and never another file's. */
  readonly #generation = randomInt(1, 2 ** 31);
  #lastId = ROOT_ID;
  #sweepAt = FIRST_SWEEP;

  /** An NFS client may come back with a number that the kernel has long forgotten. */
  constructor(root: Node, owner: { uid: number; gid: number }, isExported: boolean) {
    this.#owner = owner;
    this.#isExported = isExported;
    const inode = { node: root, id: ROOT_ID, generation: 0, ...owner, lookups: Infinity };
    this.#ofNodes.set(root, inode);
    this.#known.set(ROOT_ID, inode);
  }

  node(id: number): Node {
    const inode = this.#known.get(id);
    if (!inode) throw new Errno('ESTALE');
    return inode.node;
  }

  of(node: Node): Inode & { lookups: number } {
    let inode = this.#ofNodes.get(node);
    if (inode) return inode;
    const { uid, gid } = this.#owner;
    inode = { node, id: ++this.#lastId, generation: this.#generation, uid, gid, lookups: 0 };
    this.#ofNodes.set(node, inode);
    return inode;
  }

  /** Call for each entry that the kernel is given. It counts them too, and gives the count back. */
  lend(node: Node): Inode {
    const inode = this.of(node);
    if (inode.lookups++ === 0) this.#known.set(inode.id, inode);
    if (this.#isExported && this.#known.size >= this.#sweepAt) this.#sweep();
    return inode;
  }

  forget(id: number, lookups: number): void {
    const inode = this.#known.get(id);
    if (!inode) return;
    inode.lookups -= lookups;
    if (inode.lookups <= 0 && !(this.#isExported && isPlaced(inode.node))) this.#known.delete(id);
  }

  /** The kernel says nothing more of a node that it has forgotten, so nothing tells when such a one loses its place. */
  #sweep(): void {
    for (const id of this.#known.keys()) this.forget(id, 0);
    this.#sweepAt = Math.max(FIRST_SWEEP, 2 * this.#known.size);
  }
}
