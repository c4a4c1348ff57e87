import { randomUUID } from 'node:crypto';
import { connect, type Socket } from 'node:net';
import { createInterface } from 'node:readline';

const UNIT = `[Unit]
After=dev-virtio\\x2dports-shell.device
Wants=dev-virtio\\x2dports-shell.device
StartLimitIntervalSec=0
[Service]
ExecStart=/bin/bash
StandardInput=file:/dev/virtio-ports/shell
StandardOutput=file:/dev/virtio-ports/shell
StandardError=journal
Restart=always
RestartSec=1
`;

const credential = (name: string, text: string): string => `io.systemd.credential.binary:${name}=${btoa(text)}`;

/** The firmware hands these to systemd, which makes a unit of them. */
export const SHELL_CREDENTIALS = [
  credential('systemd.extra-unit.test-shell.service', UNIT),
  credential('systemd.unit-dropin.multi-user.target', '[Unit]\nWants=test-shell.service\n'),
];

/** Runs commands as root in a guest, several at once if need be. */
export class Shell {
  readonly #path: string;
  readonly #waiting = new Map<string, (status: number, output: string) => void>();
  #socket: Socket | undefined;

  constructor(path: string) {
    this.#path = path;
  }

  /** Output has both streams. */
  attempt(script: string): Promise<{ status: number; output: string }> {
    const id = randomUUID();
    const run = `bash -ec "$(base64 -d <<<${Buffer.from(script).toString('base64')})" </dev/null >/run/${id} 2>&1`;
    const reply = `flock /run/shell.lock sh -c "echo ${id} $? \\$(base64 -w0 /run/${id})"`;
    this.open().write(`(${run}; ${reply}; rm /run/${id}) &\n`);
    return new Promise((resolve) => this.#waiting.set(id, (status, output) => resolve({ status, output })));
  }

  async run(script: string): Promise<string> {
    const { status, output } = await this.attempt(script);
    if (status !== 0) throw new Error(`In the guest, ${script.slice(0, 300)} gave ${status}:\n${output}`);
    return output.trim();
  }

  /** Copies a small file in, in pieces that fit a command line. */
  async write(path: string, bytes: Buffer): Promise<void> {
    await this.run(`mkdir -p "$(dirname ${path})"; : >${path}`);
    for (let at = 0; at < bytes.length; at += 48_000) {
      await this.run(`base64 -d <<<${bytes.subarray(at, at + 48_000).toString('base64')} >>${path}`);
    }
  }

  close(): void {
    this.#socket?.destroy();
  }

  /** Until then the guest's shell ends and restarts every second, which slows a boot. */
  open(): Socket {
    if (this.#socket?.destroyed === false) return this.#socket;
    this.#socket = connect(this.#path).on('error', () => undefined);
    const lines = createInterface({ input: this.#socket }).on('error', () => undefined);
    lines.on('line', (line) => {
      const [id = '', status, output = ''] = line.split(' ');
      this.#waiting.get(id)?.(Number(status), Buffer.from(output, 'base64').toString());
      this.#waiting.delete(id);
    });
    return this.#socket;
  }
}
