/** What a role keeps between runs. */
import type { Branch } from '../../branches/branches.ts';
import { walk } from '../../catalog/tree.ts';
import type { Entry } from '../../catalog/entry.ts';
import { NasError, present } from '../../base/errors.ts';
import { LIMITS } from '../../base/limits.ts';
import { childOf, keyOf, parsePath, type PathKey, type TreePath } from '../../base/paths.ts';
import { countLines, decodeText } from '../../base/text.ts';
import { isOwner, type Lease } from '../../trust/leases.ts';
import { isPointer, parsePointer } from '../../view/pointers.ts';
import type { Listed, Reader } from '../../view/reader.ts';
import { AGENTS, notesFolder, roleOfNote } from '../../trust/notes-folder.ts';
import { formatNote, noteName, parseNote, type Note } from './notes.ts';
import type { Catalog } from '../../catalog/catalog.ts';
import type { Clock } from '../../ledger/clock.ts';
import type { Trust } from '../../trust/trust.ts';
import type { Review } from '../../review/review.ts';
import type { Views } from '../../view/views.ts';
import { each } from '../../../storage/slices.ts';

interface NoteSearch {
  find(
    reader: Reader,
    query: {
      text: string;
      under: PathKey;
      lookUp: (key: PathKey) => Entry | undefined;
      most: number;
      quarantine: boolean;
      loosely: boolean;
      withMain: boolean;
    },
  ): Promise<{ found: { entry: Entry }[]; notices: string[] }>;
}

interface Parts {
  catalog: Catalog;
  clock: Clock;
  trust: Trust;
  review: Review;
  views: Views;
  search: NoteSearch;
}

export interface Remembered {
  path: TreePath;
  pointer: string;
  /** Why it is still in the branch. */
  held?: string;
}

export interface Recalled extends Note {
  entry: Entry;
  pointer: string;
  changedSources: string[];
  reviewStatus: Listed['reviewStatus'];
}

export class Memory {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  async remember(
    lease: Lease,
    branch: Branch | undefined,
    note: { content: string; title?: string; kind?: string; sources: string[] },
  ): Promise<Remembered> {
    const folder = notesFolder(lease.role);
    if (!lease.scope.allows('write', keyOf(folder))) {
      throw new NasError(
        'forbidden',
        `This lease keeps no notes. To ask for that, request write and propose on ${folder}.`,
      );
    }
    const writer = this.#parts.views.writer(lease, branch);
    const reader = this.#parts.views.reader(lease, branch);
    const versions = note.sources.flatMap((source) => {
      if (isPointer(source)) reader.follow(parsePointer(source, 'sources'));
      const key = source.startsWith('/') ? keyOf(parsePath(source, 'sources')) : undefined;
      const hash = key && lease.scope.allows('read', key) && reader.stat(key)?.hash;
      return hash ? [[source, hash] as const] : [];
    });
    const text = await formatNote({ ...note, versions: versions.length ? Object.fromEntries(versions) : undefined });
    const bytes = Buffer.from(text);
    if (bytes.length > LIMITS.noteBytes)
      throw new NasError(
        'too_large',
        `A note holds at most ${LIMITS.noteBytes} bytes. Write a file, and note its path.`,
      );
    const fresh = childOf(folder, noteName(note, this.#parts.clock.now()));
    // A repeated call gives the note that its first try wrote.
    const [written] = await writer.put([{ type: 'file', path: fresh, bytes: [bytes], size: bytes.length }]);
    const { path } = present(written, 'note');
    const held = await this.#parts.review.proposeNote(
      lease,
      this.#parts.trust.authorizeBranchWrite(lease, branch),
      keyOf(path),
    );
    const { entry, commit } = await reader.holder(keyOf(path)).locate(path);
    return { path: entry.path, pointer: reader.pointer(entry, commit, { first: 1, last: countLines(text) }), held };
  }

  /**
   * The notes that best answer a query or, without one, the newest. They come from main's head and from the branch's own
   * unmerged work, so a run knows what another learned after it began. The caller accounts for those that it hands on.
   */
  async recall(
    reader: Reader,
    request: { query?: string; kind?: string; role?: string; most: number },
  ): Promise<{ notes: Recalled[]; notices: string[] }> {
    const { lease } = reader;
    const role = request.role ?? (isOwner(lease) ? undefined : lease.role);
    const under = keyOf(role ? notesFolder(role) : AGENTS);
    const lookUp = (key: PathKey): Entry | undefined => (roleOfNote(key) ? reader.latest(key) : undefined);
    let entries: Entry[];
    let notices: string[] = [];
    if (request.query?.trim()) {
      const most = request.kind ? LIMITS.pageEntries : request.most;
      const findings = await this.#parts.search.find(reader, {
        text: request.query,
        under,
        lookUp,
        most,
        quarantine: false,
        loosely: true,
        withMain: true,
      });
      [entries, notices] = [findings.found.map(({ entry }) => entry), findings.notices];
    } else {
      const labelsOf = reader.labelReader();
      const views = [reader, this.#parts.views.reader(lease, undefined)];
      const keys = new Set<PathKey>();
      for (const state of views.map((view) => view.state()))
        await each(walk(state, state.get(under)), (entry) => entry && keys.add(entry.key));
      entries = [...keys]
        .flatMap((key) => (lease.scope.allows('read', key) && lookUp(key)) || [])
        .filter((entry) => entry.type === 'file' && !labelsOf(entry).includes('quarantine'))
        .sort((a, b) => b.mtime - a.mtime);
    }
    const notes: Recalled[] = [];
    for (const entry of entries) {
      const note = await this.#open(reader, entry);
      if (note && note.kind === (request.kind ?? note.kind) && notes.push(note) >= request.most) break;
    }
    return { notes, notices };
  }

  async #open(reader: Reader, { key, path }: Entry): Promise<Recalled | undefined> {
    const holder = reader.holder(key);
    const file = await holder.locate(path);
    const text = file.entry.size <= LIMITS.pageBytes ? decodeText(await file.load())?.text : undefined;
    if (text === undefined) return undefined;
    const note = await parseNote(text);
    const sources = note.sources
      .map((source) => ({ source, file: this.#cited(source, note) }))
      .filter(({ file }) => !file || reader.lease.scope.allows('read', file.key));
    const changed = sources.filter(
      ({ file }) => file?.hash !== undefined && reader.latest(file.key)?.hash !== file.hash,
    );
    return {
      ...note,
      sources: sources.map(({ source }) => source),
      changedSources: changed.map(({ source }) => source),
      entry: file.entry,
      reviewStatus: holder.reviewStatus(file.entry),
      pointer: reader.pointer(file.entry, file.commit, text ? { first: 1, last: countLines(text) } : undefined),
    };
  }

  /** The file that a source names, and the hash that it had then. Undefined for a URL or other words. */
  #cited(source: string, note: Note): { key: PathKey; hash?: string | null } | undefined {
    try {
      if (source.startsWith('/')) return { key: keyOf(parsePath(source)), hash: note.versions?.[source] };
      if (!isPointer(source)) return undefined;
      const { path, commit: id } = parsePointer(source);
      const commit = this.#parts.catalog.findCommit(id);
      return { key: keyOf(path), hash: (commit && this.#parts.catalog.stateAt(commit).get(keyOf(path))?.hash) ?? '' };
    } catch (error) {
      if (error instanceof NasError) return undefined;
      throw error;
    }
  }
}
