/** Samba's macOS support needs extended attributes. They live in the mount's memory, and never reach the branch. */
import { Errno } from '../errno.ts';
import type { Node } from '../nodes.ts';
import * as reply from './replies.ts';
import type { Request } from './requests.ts';

const MOST_ATTRIBUTES = 64;

export type XattrRequest = Request & { op: `${string}xattr` };

/** A program that offers no room is asking how much it needs. */
function within(room: number, bytes: Buffer): Buffer[] {
  if (room === 0) return [reply.size(bytes.length)];
  if (bytes.length > room) throw new Errno('ERANGE');
  return [bytes];
}

export function answerXattr(node: Node, request: XattrRequest): Buffer[] | 'ENODATA' {
  switch (request.op) {
    case 'getxattr': {
      // Ganesha fails every stat of a file system that calls ACLs unsupported, so they are merely absent.
      const value = node.attributes?.get(request.name);
      return value ? within(request.size, value) : 'ENODATA';
    }
    case 'listxattr':
      return within(request.size, Buffer.from([...(node.attributes?.keys() ?? []), ''].join('\0')));
    case 'removexattr':
      return node.attributes?.delete(request.name) ? [] : 'ENODATA';
    case 'setxattr': {
      if (!request.name.startsWith('user.')) throw new Errno('ENOTSUP');
      const all = (node.attributes ??= new Map<string, Buffer>());
      if (all.size >= MOST_ATTRIBUTES && !all.has(request.name)) throw new Errno('ENOSPC');
      all.set(request.name, request.value);
      return [];
    }
  }
}
