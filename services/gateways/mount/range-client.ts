/**
 * GETs whose bodies go from the socket straight into the caller's memory. Node's client reads 64 kB at a time, and
 * allocates and copies each piece twice. They are HTTP/1.0, so that no reply comes in chunks, even through a proxy.
 */
import { validateHeaderValue } from 'node:http';
import net, { type Socket } from 'node:net';
import tls from 'node:tls';
import { errorOf } from '../../api/client.ts';
import { Errno } from './errno.ts';

/** For a reply's head, and for the body of a refusal. */
const MOST_TEXT_BYTES = 64 * 1024;
const SILENCE_MS = 600_000;

/** One reply, as it arrives. */
export class RangeReply {
  /** Whether its connection may carry another. */
  keepsAlive = false;
  readonly #into: Buffer;
  #status = 0;
  #text = Buffer.alloc(0);
  #length: number | undefined;
  #filled = 0;

  constructor(into: Buffer) {
    this.#into = into;
  }

  /** Where its next bytes belong, once the head has come and has granted them. */
  get room(): Buffer | undefined {
    return this.#isGranted && this.#filled < this.#into.length ? this.#into.subarray(this.#filled) : undefined;
  }

  get #isGranted(): boolean {
    return this.#status === 200 || this.#status === 206;
  }

  /** True once it is whole. Throws the box's refusal. */
  take(bytes: Buffer): boolean {
    if (this.#isGranted) {
      if (bytes.length > this.#into.length - this.#filled) throw new Errno('EIO');
      if (bytes.buffer !== this.#into.buffer || bytes.byteOffset !== this.#into.byteOffset + this.#filled)
        bytes.copy(this.#into, this.#filled);
      return (this.#filled += bytes.length) === this.#into.length;
    }
    this.#text = Buffer.concat([this.#text, bytes]);
    if (this.#status === 0) return this.#takeHead();
    if (this.#text.length >= Math.min(this.#length ?? Infinity, MOST_TEXT_BYTES)) throw this.failure();
    return false;
  }

  /** What to throw if no more comes. */
  failure(): Error {
    if (this.#status === 0 || this.#isGranted) return new Error('The box broke off its reply.');
    return errorOf(this.#status, this.#text.toString());
  }

  #takeHead(): boolean {
    const text = this.#text;
    const end = text.subarray(0, MOST_TEXT_BYTES).indexOf('\r\n\r\n');
    if (end < 0 && text.length < MOST_TEXT_BYTES) return false;
    const head = text.toString('latin1', 0, end + 2);
    const [, status] = /^HTTP\/1\.[01] ([2-5]\d\d)\b/.exec(head) ?? [];
    const [, length] = /\r\ncontent-length:[ \t]*(\d{1,15})[ \t]*\r\n/i.exec(head) ?? [];
    if (!status || /\r\ntransfer-encoding:/i.test(head)) throw new Errno('EIO');
    this.#status = Number(status);
    this.#length = length === undefined ? undefined : Number(length);
    this.#text = Buffer.alloc(0);
    if (this.#isGranted && this.#length !== this.#into.length) throw new Errno('EIO');
    this.keepsAlive = /\r\nconnection:[ \t]*keep-alive/i.test(head);
    return this.take(text.subarray(end + 4));
  }
}

interface Connection {
  socket: Socket;
  asked?: { reply: RangeReply; done: PromiseWithResolvers<void> };
}

export class RangeClient {
  readonly #base: string;
  readonly #all = new Set<Connection>();
  /** For what comes before a body's place is known. It is used up before the next read. */
  readonly #scratch = Buffer.allocUnsafeSlow(16 * 1024);

  constructor(base: string) {
    this.#base = base;
  }

  /** Fills `into`, or fails. Nothing is written to it afterwards. */
  async get(route: string, headers: Record<string, string>, into: Buffer): Promise<void> {
    const url = new URL(this.#base + route);
    const lines = Object.entries({ host: url.host, connection: 'keep-alive', ...headers }).map(([name, value]) => {
      validateHeaderValue(name, value);
      return `${name}: ${value}\r\n`;
    });
    const connection = this.#all.values().find(({ asked }) => !asked) ?? this.#connect(url);
    const done = Promise.withResolvers<void>();
    connection.asked = { reply: new RangeReply(into), done };
    connection.socket.ref().write(`GET ${url.pathname}${url.search} HTTP/1.0\r\n${lines.join('')}\r\n`, 'latin1');
    return done.promise;
  }

  /** Fails what is under way. Later requests connect again. */
  disconnect(): void {
    for (const connection of this.#all) this.#end(connection);
  }

  #connect({ protocol, hostname, port }: URL): Connection {
    const host = hostname.replace(/^\[(.*)\]$/, '$1');
    // The first buffer is asked for before there is a connection.
    const connection = {} as Connection;
    const onread: net.OnReadOpts = {
      buffer: () => connection.asked?.reply.room ?? this.#scratch,
      callback: (length, buffer) => (this.#take(connection, (buffer as Buffer).subarray(0, length)), true),
    };
    const options = { host, port: Number(port || (protocol === 'https:' ? 443 : 80)), onread };
    connection.socket =
      protocol === 'https:'
        ? tls.connect({ ...options, servername: net.isIP(host) ? undefined : host })
        : net.connect(options);
    connection.socket.setNoDelay().setTimeout(SILENCE_MS);
    for (const event of ['timeout', 'end', 'close']) connection.socket.on(event, () => this.#end(connection));
    connection.socket.on('error', (error) => this.#end(connection, error));
    this.#all.add(connection);
    return connection;
  }

  #take(connection: Connection, bytes: Buffer): void {
    const { asked } = connection;
    try {
      if (asked && !asked.reply.take(bytes)) return;
    } catch (error) {
      return this.#end(connection, error);
    }
    connection.asked = undefined;
    connection.socket.unref();
    if (!asked?.reply.keepsAlive) this.#end(connection);
    asked?.done.resolve();
  }

  #end(connection: Connection, error?: unknown): void {
    const { socket, asked } = connection;
    this.#all.delete(connection);
    connection.asked = undefined;
    socket.destroy();
    asked?.done.reject(error ?? asked.reply.failure());
  }
}
