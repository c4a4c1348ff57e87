/** Git over SSH. OpenSSH runs as nasd's own user, and only while some lease has a key. */
import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { createServer, isIPv6, type Socket } from 'node:net';
import { tmpdir, userInfo } from 'node:os';
import { extname, join } from 'node:path';
import { createInterface } from 'node:readline';
import { pipeline } from 'node:stream/promises';
import { fileURLToPath } from 'node:url';
import { Mutex } from 'async-mutex';
import { execa } from 'execa';
import { z } from 'zod';
import { Call } from '../../api/call.ts';
import { ByteReader } from '../../core/base/byte-reader.ts';
import { NasError } from '../../core/base/errors.ts';
import { writeWhole } from '../../plumbing/write-whole.ts';
import { unknownToken } from '../../core/trust/trust.ts';
import { runService, SERVICES, withErrorLine, type Session } from './service.ts';
import type { GitOverSsh, Host } from '../../api/host.ts';

const SSHD = '/usr/sbin/sshd';
const COMMAND = fileURLToPath(new URL(`ssh-command${extname(import.meta.url)}`, import.meta.url));

const forShell = (word: string): string => `'${word.replaceAll("'", `'\\''`)}'`;

const onlyGit = (): NasError => new NasError('forbidden', 'This key only fetches from and pushes to TREE.git.');
const greeting = z.object({ key: z.string(), command: z.string(), protocol: z.string().optional() });

/** The line that ssh-command.ts sends first. The client chose its command and protocol, and so may make it too long. */
export function greetingIn(line: Buffer | undefined): z.infer<typeof greeting> {
  try {
    return greeting.parse(JSON.parse(String(line)));
  } catch {
    throw onlyGit();
  }
}

export function requestIn(command: string): { service: Session['service']; tree: string } {
  const [, name, tree] = /^git[- ](\S+) '\/?(?:git\/)?([^'/]+?)(?:\.git)?\/?'$/.exec(command) ?? [];
  const service = SERVICES.find((each) => each === `git-${name}`);
  if (!service || !tree) throw onlyGit();
  return { service, tree };
}

async function converse(host: Host, socket: Socket): Promise<void> {
  const gone = new AbortController();
  socket.on('error', () => undefined).once('close', () => gone.abort());
  const input = new ByteReader(
    socket.iterator({ destroyOnReturn: false }),
    () => new Error('The session ended early.'),
  );
  const line = await input.line(8000);
  const call = new Call(host, undefined);
  async function* output(): AsyncGenerator<Buffer> {
    const { key, command, protocol } = greetingIn(line);
    const lease = call.box.gitKeys.leaseOf(key);
    if (!lease) throw unknownToken();
    call.actAs(lease);
    const { service, tree } = requestIn(command);
    call.tree = tree;
    yield* await call.inTurn(() =>
      runService(call, { service, flags: [], protocol, input: input.rest(), signal: gone.signal }),
    );
  }
  await pipeline(withErrorLine(call, output()), socket);
}

export class SshServer implements GitOverSsh, AsyncDisposable {
  readonly port: number;
  readonly user = userInfo().username;
  readonly #host: Host;
  readonly #address: string;
  readonly #hostKey: string;
  readonly #dir = mkdtempSync(join(tmpdir(), 'agent-nas-ssh-'));
  readonly #turn = new Mutex();
  readonly #sessions = new Set<Socket>();
  readonly #server = createServer({ allowHalfOpen: true }, (socket) => {
    this.#sessions.add(socket.once('close', () => this.#sessions.delete(socket)));
    converse(this.#host, socket).catch(() => socket.destroy());
  });
  #sshd: ChildProcess | undefined;
  #keys = '';

  /** `data` keeps the host key. */
  constructor(host: Host, settings: { data: string; host: string; port: number }) {
    this.#host = host;
    this.#address = settings.host;
    this.port = settings.port;
    this.#hostKey = join(settings.data, 'ssh_host_ed25519_key');
    this.#server.listen(join(this.#dir, 'socket'));
  }

  get hostKey(): string {
    return readFileSync(`${this.#hostKey}.pub`, 'utf8').trim();
  }

  sync(): Promise<void> {
    return this.#turn.runExclusive(async () => {
      const words = (key: string): string =>
        [process.execPath, COMMAND, join(this.#dir, 'socket'), key].map(forShell).join(' ');
      const keys = (this.#host.box()?.gitKeys.list() ?? [])
        .map(({ id, public_key }) => `restrict,command="${words(id).replaceAll('"', '\\"')}" ${public_key}\n`)
        .join('');
      if (keys !== this.#keys) {
        writeWhole(join(this.#dir, 'keys'), keys);
        this.#keys = keys;
      }
      await (keys ? this.#start() : this.#stop());
    });
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.#turn.runExclusive(() => this.#stop());
    for (const socket of this.#sessions) socket.destroy();
    this.#server.close();
    rmSync(this.#dir, { recursive: true, force: true });
  }

  async #start(): Promise<void> {
    if (this.#sshd) return;
    if (!existsSync(SSHD))
      throw new NasError('storage_unavailable', `Git over SSH needs OpenSSH's server, ${SSHD}. Use HTTP.`);
    if (!existsSync(this.#hostKey))
      await execa('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-C', '', '-f', this.#hostKey]);
    if (process.getuid?.() === 0) mkdirSync('/run/sshd', { recursive: true, mode: 0o755 });
    const addresses = this.#address === '::' ? ['::', '0.0.0.0'] : [this.#address];
    const settings = [
      ...addresses.map((address) => `ListenAddress ${isIPv6(address) ? `[${address}]` : address}:${this.port}`),
      `AuthorizedKeysFile ${JSON.stringify(join(this.#dir, 'keys').replaceAll('%', '%%'))}`,
      `AllowUsers ${this.user}`,
      'AuthenticationMethods publickey',
      'PermitRootLogin forced-commands-only',
      'DisableForwarding yes',
      'PermitTTY no',
      'PermitUserRC no',
      'AcceptEnv GIT_PROTOCOL',
      'ClientAliveInterval 60',
      'UsePAM no',
      'StrictModes no',
      'PidFile none',
      'PrintLastLog no',
    ];
    const words = ['-D', '-e', '-f', '/dev/null', '-h', this.#hostKey, ...settings.flatMap((each) => ['-o', each])];
    const sshd = (this.#sshd = spawn(SSHD, words, { env: {}, stdio: ['ignore', 'ignore', 'pipe'] }));
    sshd.once('exit', () => (this.#sshd = undefined));
    const said: string[] = [];
    for await (const line of createInterface({ input: sshd.stderr })) {
      if (line.startsWith('Server listening')) return void setImmediate(() => sshd.stderr.resume());
      said.push(line);
    }
    throw new NasError('storage_unavailable', `OpenSSH did not start: ${said.join(' ')}`);
  }

  async #stop(): Promise<void> {
    if (this.#sshd?.kill()) await once(this.#sshd, 'exit');
  }
}
