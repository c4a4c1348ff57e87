import { servedName } from '../../../core/base/share-names.ts';
import { Errno } from '../errno.ts';
import { WRITING, type FileSystem } from '../filesystem.ts';
import type { MountOptions } from '../adapter.ts';
import type { Node } from '../nodes.ts';
import { roomIn, typeToMake } from '../stats.ts';
import { Inodes } from './inodes.ts';
import * as reply from './replies.ts';
import type { Request } from './requests.ts';
import { storedNameIn } from './served-names.ts';
import { answerXattr, type XattrRequest } from './xattrs.ts';

/** A reply's body, or an errno that is too common to be worth throwing. Some requests take no reply. */
export type Answer = Buffer[] | 'ENOENT' | 'ENODATA' | undefined;

const RENAME_NOREPLACE = 1;

/** A listing goes on after a `place`, which other names do not shift: an NFS server opens the folder anew for each page. */
type Row = [name: string, node: Node, place: number];

/** Answers the kernel's requests from a `FileSystem`. */
export class Session {
  readonly #fs: FileSystem;
  readonly #inodes: Inodes;
  readonly #isServed: boolean;
  readonly #forSamba: boolean;
  /** For each open folder, its names when it was last read from the start, in order of place. */
  readonly #listings = new Map<number, Row[]>();
  #lastListing = 0;

  constructor(fs: FileSystem, { servedAs, forSamba = false }: MountOptions) {
    const owner = { uid: servedAs ?? process.getuid?.() ?? 0, gid: servedAs ?? process.getgid?.() ?? 0 };
    this.#fs = fs;
    this.#isServed = servedAs !== undefined;
    this.#forSamba = forSamba;
    this.#inodes = new Inodes(fs.tree.root, owner, this.#isServed);
  }

  /** `room` is where a read may put its bytes. */
  async answer(id: number, request: Request, room: Buffer): Promise<Answer> {
    const fs = this.#fs;
    switch (request.op) {
      case 'init':
        return [reply.init(request.readAhead, request.flags)];
      case 'forget':
        for (const [forgotten, lookups] of request.counts) this.#inodes.forget(forgotten, lookups);
        return undefined;
      // Every wait in the file system has its own limit.
      case 'interrupt':
        return undefined;
      case 'statfs':
        return [reply.room(roomIn(fs.link.state))];
      case 'read':
        return [room.subarray(0, await fs.read(request.fd, room.subarray(0, request.size), request.position))];
      case 'write':
        return [reply.size(await fs.write(request.fd, request.bytes, request.position))];
      case 'flush':
        await fs.flush(request.fd);
        return [];
      case 'fsync':
      case 'fsyncdir':
        await fs.fsync(request.op === 'fsync' ? request.fd : undefined);
        return [];
      case 'release':
        fs.release(request.fd);
        return [];
      case 'opendir':
        return [reply.opened(++this.#lastListing, 0)];
      case 'releasedir':
        this.#listings.delete(request.fd);
        return [];
      case 'link':
        throw new Errno('EPERM');
      case 'getxattr':
      case 'listxattr':
      case 'setxattr':
      case 'removexattr':
        return await this.#xattr(this.#inodes.node(id), request as XattrRequest);
      default:
        return await this.#answerOn(this.#inodes.node(id), request);
    }
  }

  async #answerOn(node: Node, request: Request): Promise<Answer> {
    const fs = this.#fs;
    const given = 'name' in request ? request.name : '';
    const name = this.#forSamba ? await storedNameIn(fs, node, given) : given;
    switch (request.op) {
      case 'lookup': {
        // The kernel asks for these two only to open an NFS client's handle.
        const itself = name === '.' ? node : name === '..' ? (node.parent ?? node) : undefined;
        const found = await (itself ? fs.stat(itself) : fs.lookUp(node, name));
        return found ? [this.#entry(found)] : 'ENOENT';
      }
      case 'getattr':
        await (request.fd === undefined || node.type !== 'file' ? fs.stat(node) : fs.statOpen(request.fd));
        return [reply.attributes(this.#inodes.of(node))];
      case 'setattr':
        if (request.size !== undefined) await fs.truncate(node, request.size, request.fd);
        if ((request.mode ?? request.atime ?? request.mtime) !== undefined) await fs.setAttributes(node, request);
        // The box keeps no owners. Refusing one would stop `tar` and `rsync -a` when they are run as root.
        else if (request.size === undefined) await fs.stat(node);
        return [reply.attributes(this.#inodes.of(node))];
      case 'readlink':
        return [Buffer.from(await fs.readLink(node))];
      case 'open': {
        const fd = await fs.open(node, request.flags);
        const { directIo, noFlush } = reply.OPENED;
        return [reply.opened(fd, (node === fs.pending ? directIo : 0) | (request.flags & WRITING ? 0 : noFlush))];
      }
      case 'create': {
        const made = await fs.create(node, name, request.mode, request.flags);
        return [this.#entry(made.node), reply.opened(made.fd, 0)];
      }
      case 'mkdir':
        return [this.#entry(await fs.makeFolder(node, name, request.mode))];
      case 'symlink':
        return [this.#entry(await fs.makeLink(node, name, request.target))];
      case 'mknod': {
        const type = typeToMake(request.mode);
        if (!type) throw new Errno('EPERM');
        return [this.#entry(await fs.makeNode(node, name, type, request.mode))];
      }
      case 'remove':
        await fs.remove(node, name);
        return [];
      case 'rename': {
        if (request.flags & ~RENAME_NOREPLACE) throw new Errno('EINVAL');
        const folder = this.#inodes.node(request.folder);
        const newName = this.#forSamba ? await storedNameIn(fs, folder, request.newName) : request.newName;
        await fs.rename(node, name, folder, newName, request.flags === RENAME_NOREPLACE);
        return [];
      }
      case 'readdir':
        return this.#list(node, request.fd, request.position, request.size);
      default:
        throw new Errno('ENOSYS');
    }
  }

  #entry(node: Node): Buffer {
    return reply.entry(this.#inodes.lend(node));
  }

  async #xattr(node: Node, request: XattrRequest): Promise<Answer> {
    if (!this.#isServed) throw new Errno('ENOSYS');
    // The kernel asks for security.capability before each write.
    if (request.op === 'getxattr' && !request.name.startsWith('user.')) return 'ENODATA';
    return answerXattr(await this.#fs.stat(node), request);
  }

  async #list(folder: Node, fd: number, position: number, room: number): Promise<Buffer[]> {
    const children = await this.#fs.children(folder);
    let listing = position > 0 ? this.#listings.get(fd) : undefined;
    if (!listing) {
      listing = [
        ['.', folder, 1],
        ['..', folder.parent ?? folder, 2],
      ];
      for (const node of children.values()) listing.push([node.name, node, 2 + this.#inodes.of(node).id]);
      listing.sort((a, b) => a[2] - b[2]);
      this.#listings.set(fd, listing);
    }
    const rows: Buffer[] = [];
    for (let at = listing.findIndex((each) => each[2] > position), row; (row = listing[at]); at++) {
      const [name, node, place] = row;
      const isCurrent = children.get(name.normalize()) === node && this.#fs.tree.hasCurrentTimes(node);
      const shown = this.#forSamba && at > 1 ? servedName(name) : name;
      const bytes = reply.listed(shown, this.#inodes.of(node), place, isCurrent);
      if ((room -= bytes.length) < 0) break;
      if (isCurrent) this.#inodes.lend(node);
      rows.push(bytes);
    }
    return [Buffer.concat(rows)];
  }
}
