/** What is asked of the running Samba, through its own tools. */
import { join } from 'node:path';
import { execa } from 'execa';
import type { OpenFile } from '../../protocol/verbs.ts';
import { PATH } from './children.ts';

/** From `smbstatus --json`. Each connection is a process. */
interface Sessions {
  sessions?: Record<string, { uid: number; server_id: { pid: string } }>;
}

/** A line of `smbstatus --locks`, whose JSON form aborts on an open with a flag that it has no name for. */
const OPEN = /^.*? (0x[\da-f]+) +\S+ +(\S+) +(\/.*) {3}\w{3} \w{3} [ \d]\d [\d:]{8} \d{4}$/s;
const WRITE_OR_APPEND = 0x6;

/** Samba gives up on a silent client after 35 seconds. */
const RECALL_MS = 60_000;

/** Of the share at `path`. A name may hold a character that a pattern would take for a line's end. */
export function openFilesIn(printed: string, path: string): OpenFile[] {
  const start = `${path}   `;
  return printed.split('\n').flatMap((line) => {
    const [, access, oplock = '', rest = ''] = OPEN.exec(line) ?? [];
    if (!rest.startsWith(start)) return [];
    const [name = ''] = rest.slice(start.length).split(':');
    return { name, isWritable: (Number(access) & WRITE_OR_APPEND) > 0, isCached: /H\)|BATCH/.test(oplock) };
  });
}

export class Smbd {
  readonly #config: string;
  readonly #address: string[];
  readonly #recalling = new Set<string>();

  constructor(dir: string, address: string, port: number) {
    this.#config = `--configfile=${join(dir, 'smb.conf')}`;
    this.#address = [`--ip-address=${address}`, `--port=${port}`];
  }

  async control(target: string, ...words: string[]): Promise<void> {
    await execa('smbcontrol', [this.#config, target, ...words], { env: { PATH }, reject: false });
  }

  /** A session outlives its password, and may connect to its share again, so its whole connection is ended. */
  async endSessions(uids: Set<number>): Promise<void> {
    const { sessions = {} } = JSON.parse((await this.#status('--processes', '--json')) || '{}') as Sessions;
    for (const { uid, server_id } of Object.values(sessions))
      if (uids.has(uid)) await this.control(server_id.pid, 'shutdown');
  }

  /** Once for each handle. An open stream counts for its file. */
  async openFiles(path: string): Promise<OpenFile[]> {
    return openFilesIn(await this.#status('--locks'), path);
  }

  /**
   * Has clients give back the files that they keep open only as a cache. Samba breaks their leases for another client's
   * rename, so each is renamed to its own name. It does not wait for them.
   */
  recall({ name, ntHash }: { name: string; ntHash?: string }, files: string[]): void {
    const input = files.flatMap((file) => (/["\p{Cc}]/u.test(file) ? [] : `rename "${file}" "${file}"\n`)).join('');
    if (!input || this.#recalling.has(name)) return;
    this.#recalling.add(name);
    const words = [`//localhost/${name}`, ...this.#address, '--configfile=/dev/null', `--user=${name}`, '--pw-nt-hash'];
    const env = { PATH, PASSWD: ntHash, LC_ALL: 'C.UTF-8' };
    void execa('smbclient', words, { env, input, reject: false, timeout: RECALL_MS }).finally(() =>
      this.#recalling.delete(name),
    );
  }

  async #status(...words: string[]): Promise<string> {
    return (await execa('smbstatus', [this.#config, ...words], { env: { PATH, LC_ALL: 'C.UTF-8' } })).stdout;
  }
}
