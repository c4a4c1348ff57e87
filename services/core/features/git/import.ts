/** One run of `git fast-import`, which adds objects and moves no ref. */
import type { ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import type { Readable, Writable } from 'node:stream';
import type { Contents } from '../../catalog/contents.ts';
import type { Entry } from '../../catalog/entry.ts';
import { boxIsFull, present } from '../../base/errors.ts';
import { exhausted } from '../../trust/meter.ts';
import type { Mirror } from './mirror.ts';
import { gitMode, isHuge, placeholderOf } from './shown.ts';
import type { PathDifference } from '../../catalog/tree.ts';

export interface NewCommit {
  /** Ids or marks. The tree starts as the first one's, or as `tree`. */
  parents: string[];
  tree?: string;
  differences: PathDifference[];
  subject: string;
  time: number;
  run_id: string;
  lease_id: string;
  principal: string;
}

const EMPTY = 'empty';
const SCRATCH_REF = 'refs/scratch';

function quoted({ path }: Entry): string {
  return `"${path.slice(1).replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n')}"`;
}

function data(content: string): string {
  return `data ${Buffer.byteLength(content)}\n${content}\n`;
}

export class Import implements Disposable {
  static readonly EMPTY = EMPTY;
  readonly #mirror: Mirror;
  readonly #contents: Contents;
  /** By hash: the id or mark of each blob. */
  readonly #blobs = new Map<string, string>();
  readonly #files: Entry[] = [];
  #marks = 0;
  #bytes = 0;
  #run: { child: ChildProcess; input: Writable; ended: Promise<string> } | undefined;

  constructor(mirror: Mirror, contents: Contents) {
    this.#mirror = mirror;
    this.#contents = contents;
  }

  /** Gives its mark. */
  async commit({ parents, tree, differences, subject, time, ...by }: NewCommit): Promise<string> {
    const arrivals = differences.flatMap(({ after }) => after ?? []);
    await this.#addBlobs(arrivals.filter((entry) => entry.hash && !isHuge(entry)));
    const mark = `:${++this.#marks}`;
    // On one line, so that it can hold no trailer.
    const line = subject.replace(/[\p{Cc}\s]+/gu, ' ').replace(/^[ -]+/, '');
    const message = `${line || 'Change files'}\n\nRun: ${by.run_id}\nLease: ${by.lease_id}\nPrincipal: ${by.principal}\n`;
    await this.#write(
      `reset ${SCRATCH_REF}\ncommit ${SCRATCH_REF}\nmark ${mark}\n` +
        `committer Agent NAS <box@agent-nas.invalid> ${Math.max(0, Math.floor(time / 1000))} +0000\n${data(message)}` +
        parents.map((parent, at) => `${at ? 'merge' : 'from'} ${parent}\n`).join('') +
        (tree === EMPTY ? 'deleteall\n' : tree ? `M 040000 ${tree} ""\n` : ''),
    );
    for (const { before, after } of differences)
      if (before && before.path !== after?.path) await this.#write(`D ${quoted(before)}\n`);
    for (const entry of arrivals) {
      const inline = entry.target ?? (isHuge(entry) ? placeholderOf(entry) : undefined);
      const source = inline === undefined ? this.#blobs.get(entry.hash ?? '') : 'inline';
      await this.#write(`M ${gitMode(entry)} ${source} ${quoted(entry)}\n${inline === undefined ? '' : data(inline)}`);
    }
    await this.#write('\n');
    return mark;
  }

  /** Once the objects are on disk, `record` runs in a transaction, and can turn marks into ids. */
  async finish(record: (idOf: (mark: string) => string) => void, readIn: string | null = null): Promise<void> {
    let ids: string[] = [];
    if (this.#run) {
      for (let mark = 1; mark <= this.#marks; mark++) await this.#write(`get-mark :${mark}\n`);
      this.#run.input.end(`reset ${SCRATCH_REF}\ndone\n`);
      ids = (await this.#run.ended).split('\n');
    }
    const idOf = (mark: string): string =>
      mark.startsWith(':') ? present(ids[Number(mark.slice(1)) - 1], 'mark') : mark;
    const { ledger } = this.#mirror.parts;
    ledger.transaction(() => {
      for (const { key, hash, path, size } of this.#files) {
        const oid = idOf(present(this.#blobs.get(hash ?? ''), 'blob'));
        const sql = 'INSERT OR IGNORE INTO git_files VALUES (@lease, @key, @hash, @path, @size, @oid, @readIn)';
        ledger.run(sql, { lease: this.#mirror.lease.id, key, hash, path, size, oid, readIn });
      }
      record(idOf);
    });
  }

  [Symbol.dispose](): void {
    this.#run?.child.kill();
  }

  async #addBlobs(files: Entry[]): Promise<void> {
    const { lease, parts } = this.#mirror;
    const fresh = new Map<string, Entry>();
    for (const entry of files) {
      const hash = entry.hash ?? '';
      const sql = 'SELECT oid FROM git_files INDEXED BY git_files_by_hash WHERE hash = @hash AND lease_id = @lease';
      const known = this.#blobs.get(hash) ?? parts.ledger.get<{ oid: string }>(sql, { hash, lease: lease.id })?.oid;
      if (known) this.#blobs.set(hash, known);
      else fresh.set(hash, entry);
      this.#files.push(entry);
    }
    for (const { size } of fresh.values()) this.#bytes += size;
    const budget = parts.meter.remaining(lease).read_bytes;
    if (this.#bytes > budget) throw exhausted('read_bytes', budget);
    if (this.#bytes > (await parts.quota.roomOnBox(false))) throw boxIsFull();
    for (const [hash, entry] of fresh) {
      this.#blobs.set(hash, `:${++this.#marks}`);
      await this.#write(`blob\nmark :${this.#marks}\ndata ${entry.size}\n`);
      for await (const chunk of await this.#contents.open(entry)) await this.#write(chunk as Buffer);
    }
  }

  async #write(bytes: string | Buffer): Promise<void> {
    const { input, ended } = (this.#run ??= this.#start());
    if (!input.write(bytes)) await Promise.race([once(input, 'drain'), ended]).catch(() => ended);
  }

  #start(): { child: ChildProcess; input: Writable; ended: Promise<string> } {
    const child = this.#mirror.repository.spawn(['fast-import', '--quiet', '--done', '--force'], 'pipe');
    const streams = [child.stdout, child.stderr].map((each) => text(each as Readable));
    const ended = Promise.all([once(child, 'close'), ...streams]).then(([[status], output = '', errors]) => {
      if (status !== 0) throw new Error(`git fast-import: ${errors}`);
      return output;
    });
    ended.catch(() => undefined);
    return { child, input: (child.stdin as Writable).on('error', () => undefined), ended };
  }
}
