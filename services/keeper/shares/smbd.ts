/** What is asked of the running Samba, through its own tools. */
import { join } from 'node:path';
import { execa } from 'execa';
import type { OpenFile } from '../../protocol/verbs.ts';
import { PATH } from './children.ts';

/** From `smbstatus --json`. Each connection is a process. */
interface Status {
  sessions: Record<string, { uid: number; server_id: { pid: string } }>;
  open_files: Record<
    string,
    {
      service_path: string;
      filename: string;
      fileid: { inode: number };
      opens: Record<string, { access_mask: Record<string, boolean>; caching: Record<string, boolean> }>;
    }
  >;
}

/** Samba gives up on a silent client after 35 seconds. */
const RECALL_MS = 60_000;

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
    for (const { uid, server_id } of Object.values((await this.#status('--processes')).sessions))
      if (uids.has(uid)) await this.control(server_id.pid, 'shutdown');
  }

  async openFiles(path: string): Promise<(OpenFile & { name: string })[]> {
    return Object.values((await this.#status('--locks')).open_files).flatMap((file) => {
      const opens = Object.values(file.opens);
      if (file.service_path !== path || opens.length === 0) return [];
      return {
        name: file.filename,
        inode: file.fileid.inode,
        isWritable: opens.some(({ access_mask }) => access_mask.WRITE_DATA || access_mask.APPEND_DATA),
        isCached: opens.some(({ caching }) => caching.HANDLE),
      };
    });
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

  async #status(part: '--processes' | '--locks'): Promise<Status> {
    const { stdout } = await execa('smbstatus', [this.#config, part, '--json'], { env: { PATH } });
    // Until the first client has come, it prints nothing.
    return { sessions: {}, open_files: {}, ...(JSON.parse(stdout || '{}') as Partial<Status>) };
  }
}
