import type { OpenFile } from '../../../protocol/verbs.ts';
import { servedName } from '../../base/share-names.ts';
import type { Disk } from './disk.ts';

/** Samba, as the synchroniser needs it. */
export interface ShareServer {
  /** Makes the running shares match the ledger's. */
  sync(): Promise<void>;
  openFiles(volume: string): Promise<OpenFile[]>;
  /** Asks clients to close these files, if only their caches keep them open. */
  recall(volume: string, names: string[]): Promise<void>;
}

const MOST_RECALLED = 100;

function pathOf({ name }: OpenFile): string {
  return name === '.' ? '' : `/${name.split('/').map(servedName).join('/')}`;
}

/** Which of a checkout's files clients have open, as of the last `refresh`. */
export class Opens {
  readonly #server: ShareServer | undefined;
  readonly #volume: string;
  #paths = new Set<string>();
  #handles = new Map<number | undefined, OpenFile[]>();
  readonly #wanted = new Set<string>();

  constructor(server: ShareServer | undefined, volume: string) {
    this.#server = server;
    this.#volume = volume;
  }

  get inodes(): number[] {
    return [...this.#handles.keys().filter((inode) => inode !== undefined)];
  }

  async areAny(): Promise<boolean> {
    return ((await this.#server?.openFiles(this.#volume))?.length ?? 0) > 0;
  }

  async refresh(disk: Disk): Promise<void> {
    const files = (await this.#server?.openFiles(this.#volume)) ?? [];
    this.#paths = new Set(files.map(pathOf));
    this.#handles = Map.groupBy(files, (file) => disk.find(pathOf(file))?.inode);
  }

  has(inode: number): boolean {
    return this.#handles.has(inode);
  }

  /** Whether anything was opened under this name, even if it has been replaced since. */
  hasPath(path: string): boolean {
    return this.#paths.has(path);
  }

  isBeingWritten(inode: number): boolean {
    return this.#handles.get(inode)?.some(({ isWritable }) => isWritable) ?? false;
  }

  /** Something waits for it to be closed. */
  want(inode: number): void {
    const cached = this.#handles.get(inode)?.find(({ isCached }) => isCached);
    if (cached && this.#wanted.size < MOST_RECALLED) this.#wanted.add(cached.name);
  }

  async recall(): Promise<void> {
    const names = [...this.#wanted];
    this.#wanted.clear();
    if (names.length) await this.#server?.recall(this.#volume, names);
  }
}
