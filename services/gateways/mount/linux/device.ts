/** The descriptor of /dev/fuse. fusermount3 mounts for any user, and passes it over a socket, which Node alone cannot take. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync } from 'node:fs';
import { Socket, type OnReadOpts, type SocketConstructorOpts } from 'node:net';
import { text } from 'node:stream/consumers';
import { getSystemErrorMessage } from 'node:util';
import koffi from 'koffi';

const [AF_UNIX, SOCK_STREAM, F_SETFL, O_NONBLOCK, O_CLOEXEC] = [1, 1, 4, 0o4000, 0o2000000];
const [MSG_DONTWAIT, MSG_CMSG_CLOEXEC] = [0x40, 0x40000000];

const libc = koffi.load(null);
const iovec = koffi.struct({ base: 'void *', length: 'size_t' });
const msghdr = koffi.struct({
  name: 'void *',
  nameLength: 'uint32_t',
  iov: koffi.pointer(iovec),
  iovLength: 'size_t',
  control: 'void *',
  controlLength: 'size_t',
  flags: 'int',
});
/** `struct cmsghdr` is a length, a level and a type. The descriptor follows. */
const CMSG_BYTES = koffi.sizeof('size_t') + 8;

function system(name: string, result: string, parameters: Parameters<typeof libc.func>[3]) {
  const call = libc.func(name, result, parameters);
  return (...values: unknown[]): void => {
    if ((call(...values) as number) < 0) throw new Error(`${name}: ${getSystemErrorMessage(-koffi.errno())}`);
  };
}

const socketpair = system('socketpair', 'int', ['int', 'int', 'int', 'void *']);
const recvmsg = system('recvmsg', 'long', ['int', koffi.pointer(msghdr), 'int']);
const dup3 = system('dup3', 'int', ['int', 'int', 'int']);
const fcntl = system('fcntl', 'int', ['int', 'int', 'int']);

function socketPair(): [number, number] {
  const ends = new Int32Array(new ArrayBuffer(8));
  socketpair(AF_UNIX, SOCK_STREAM | O_CLOEXEC, 0, ends);
  return [ends[0] ?? -1, ends[1] ?? -1];
}

function receiveDescriptor(socket: number): number {
  const control = Buffer.alloc(CMSG_BYTES + 8, 0xff);
  const iov = { base: Buffer.alloc(1), length: 1 };
  const message = { name: null, nameLength: 0, iov, iovLength: 1, control, controlLength: control.length, flags: 0 };
  recvmsg(socket, message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
  const fd = control.readInt32LE(CMSG_BYTES);
  if (fd < 0) throw new Error('fusermount3 gave no descriptor.');
  return fd;
}

/** Mounts, and gives the descriptor on which the kernel then asks. */
export async function openDevice(dir: string, options: string[]): Promise<number> {
  const [ours, theirs] = socketPair();
  try {
    const child = spawn('fusermount3', ['-o', options.join(','), '--', dir], {
      env: { ...process.env, _FUSE_COMMFD: '3' },
      stdio: ['ignore', 'ignore', 'pipe', theirs],
    });
    const [complaint] = await Promise.all([child.stderr && text(child.stderr), once(child, 'exit')]);
    if (child.exitCode !== 0) throw new Error(complaint?.trim());
    return receiveDescriptor(ours);
  } finally {
    [ours, theirs].forEach((fd) => closeSync(fd));
  }
}

/**
 * Reads a device in the event loop, a request at a time, since a thread between would double the cost of each. Node
 * watches only sockets and pipes, so it is given a socket, whose number is then made to mean the device.
 */
export function readDevice(fd: number, onread: OnReadOpts): Socket {
  const [watched, unused] = socketPair();
  closeSync(unused);
  const options: SocketConstructorOpts = { fd: watched, readable: true, writable: false, onread };
  const socket = new Socket(options);
  fcntl(fd, F_SETFL, O_NONBLOCK);
  dup3(fd, watched, O_CLOEXEC);
  return socket;
}
