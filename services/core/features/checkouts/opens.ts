import type { OpenFile } from '../../../protocol/verbs.ts';

/** Samba, as the synchroniser needs it. */
export interface ShareServer {
  /** Makes the running shares match the ledger's. */
  sync(): Promise<void>;
  openFiles(volume: string): Promise<OpenFile[]>;
  /** Asks clients to close these files, if only their caches keep them open. */
  recall(volume: string, inodes: number[]): Promise<void>;
}

const MOST_RECALLED = 100;

/** Which of a checkout's files clients have open, as of the last `refresh`. */
export class Opens {
  readonly #server: ShareServer | undefined;
  readonly #volume: string;
  #files = new Map<number, OpenFile>();
  readonly #wanted = new Set<number>();

  constructor(server: ShareServer | undefined, volume: string) {
    this.#server = server;
    this.#volume = volume;
  }

  get inodes(): number[] {
    return [...this.#files.keys()];
  }

  async refresh(): Promise<void> {
    const files = (await this.#server?.openFiles(this.#volume)) ?? [];
    // A file's streams are listed apart.
    this.#files = new Map(files.toSorted((a, b) => +a.isWritable - +b.isWritable).map((file) => [file.inode, file]));
  }

  has(inode: number): boolean {
    return this.#files.has(inode);
  }

  isBeingWritten(inode: number): boolean {
    return this.#files.get(inode)?.isWritable ?? false;
  }

  /** Something waits for it to be closed. */
  want(inode: number): void {
    if (this.#files.get(inode)?.isCached && this.#wanted.size < MOST_RECALLED) this.#wanted.add(inode);
  }

  async recall(): Promise<void> {
    const inodes = [...this.#wanted];
    this.#wanted.clear();
    if (inodes.length) await this.#server?.recall(this.#volume, inodes);
  }
}
