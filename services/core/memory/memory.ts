/** What a role keeps between runs. */
import type { Box } from '../box.ts';
import type { Branch } from '../branches/branches.ts';
import { subtree, type Entry } from '../catalog/entry.ts';
import { NasError } from '../errors.ts';
import { LIMITS } from '../limits.ts';
import { childOf, keyOf, parsePath, type PathKey, type TreePath } from '../paths.ts';
import { countLines, decodeText } from '../text.ts';
import { isOwner, type Lease } from '../trust/leases.ts';
import { isPointer, parsePointer } from '../view/pointers.ts';
import { Reader, type Listed } from '../view/reader.ts';
import { Writer } from '../view/writer.ts';
import { AGENTS, notesFolder, roleOfNote } from './folders.ts';
import { formatNote, noteName, parseNote, type Note } from './notes.ts';

export interface Remembered {
  path: TreePath;
  pointer: string;
  /** Why it is still in the branch. */
  held?: string;
}

export async function remember(
  box: Box,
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
  const writer = new Writer(box, lease, branch);
  const reader = new Reader(box, lease, branch);
  const versions = note.sources.flatMap((source) => {
    if (isPointer(source)) reader.follow(parsePointer(source, 'sources'));
    const key = source.startsWith('/') ? keyOf(parsePath(source, 'sources')) : undefined;
    const hash = key && lease.scope.allows('read', key) && reader.stat(key)?.hash;
    return hash ? [[source, hash] as const] : [];
  });
  const text = await formatNote({ ...note, versions: versions.length ? Object.fromEntries(versions) : undefined });
  const bytes = Buffer.from(text);
  if (bytes.length > LIMITS.noteBytes)
    throw new NasError('too_large', `A note holds at most ${LIMITS.noteBytes} bytes. Write a file, and note its path.`);
  const path = childOf(folder, noteName(note, box.clock.now()));
  await writer.put([{ type: 'file', path, bytes: [bytes], size: bytes.length }]);
  const held = await box.review.proposeNote(lease, box.trust.authorizeBranchWrite(lease, branch), keyOf(path));
  const { entry, commit } = await reader.holder(keyOf(path)).locate(path);
  return { path: entry.path, pointer: reader.pointer(entry, commit, { first: 1, last: countLines(text) }), held };
}

export interface Recalled extends Note {
  entry: Entry;
  pointer: string;
  changedSources: string[];
  reviewStatus: Listed['reviewStatus'];
}

/** The file that a source names, and the hash that it had then. Undefined for a URL or other words. */
function cited(box: Box, source: string, note: Note): { key: PathKey; hash?: string | null } | undefined {
  try {
    if (source.startsWith('/')) return { key: keyOf(parsePath(source)), hash: note.versions?.[source] };
    if (!isPointer(source)) return undefined;
    const { path, commit: id } = parsePointer(source);
    const commit = box.catalog.findCommit(id);
    return { key: keyOf(path), hash: (commit && box.catalog.stateAt(commit).get(keyOf(path))?.hash) ?? '' };
  } catch (error) {
    if (error instanceof NasError) return undefined;
    throw error;
  }
}

async function open(box: Box, reader: Reader, { key, path }: Entry): Promise<Recalled | undefined> {
  const holder = reader.holder(key);
  const file = await holder.locate(path);
  const text = file.entry.size <= LIMITS.pageBytes ? decodeText(await file.load())?.text : undefined;
  if (text === undefined) return undefined;
  const note = await parseNote(text);
  const sources = note.sources
    .map((source) => ({ source, file: cited(box, source, note) }))
    .filter(({ file }) => !file || reader.lease.scope.allows('read', file.key));
  const changed = sources.filter(({ file }) => file?.hash !== undefined && reader.latest(file.key)?.hash !== file.hash);
  return {
    ...note,
    ...{ sources: sources.map(({ source }) => source), changedSources: changed.map(({ source }) => source) },
    ...{ entry: file.entry, reviewStatus: holder.reviewStatus(file.entry) },
    pointer: reader.pointer(file.entry, file.commit, text ? { first: 1, last: countLines(text) } : undefined),
  };
}

/**
 * The notes that best answer a query or, without one, the newest. They come from main's head and from the branch's own
 * unmerged work, so a run knows what another learned after it began. The caller accounts for those that it hands on.
 */
export async function recall(
  box: Box,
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
    const findings = await box.search.find(reader, {
      text: request.query,
      under,
      lookUp,
      most,
      quarantine: false,
      loosely: true,
    });
    [entries, notices] = [findings.found.map(({ entry }) => entry), findings.notices];
  } else {
    const labelsOf = reader.labelReader();
    const views = [reader, new Reader(box, lease, undefined)];
    const keys = new Set(views.flatMap((view) => subtree(view.state(), under).map(({ key }) => key)));
    entries = [...keys]
      .flatMap((key) => (lease.scope.allows('read', key) && lookUp(key)) || [])
      .filter((entry) => entry.type === 'file' && !labelsOf(entry).includes('quarantine'))
      .sort((a, b) => b.mtime - a.mtime);
  }
  const notes: Recalled[] = [];
  for (const entry of entries) {
    const note = await open(box, reader, entry);
    if (note && note.kind === (request.kind ?? note.kind) && notes.push(note) >= request.most) break;
  }
  return { notes, notices };
}
