import { NasError, notFound } from '../../base/errors.ts';
import { matcherOf, depthOf } from '../../base/glob.ts';
import { LIMITS } from '../../base/limits.ts';
import { byKey, keyOf, nameOf, namesOf, unitOf, type TreePath } from '../../base/paths.ts';
import type { Contents } from '../../catalog/contents.ts';
import { isLitterEntry, type Entry } from '../../catalog/entry.ts';
import { requireFewEnough, walk } from '../../catalog/tree.ts';
import type { Facts } from '../../formats/extract.ts';
import type { Comparer } from '../../formats/loss/comparer.ts';
import type { Sandbox } from '../../formats/sandbox/sandbox.ts';
import { each, sorted } from '../../../storage/slices.ts';
import type { Editor } from '../editor.ts';
import { relativeTo } from '../listing.ts';
import type { Reader } from '../reader.ts';

/** What a call did, in a size that does not grow with it. */
export interface Report {
  /** Of the files that it changed, or of the folders that it took whole. */
  count: number;
  examples: { path: string; from?: string }[];
  skipped?: { count: number; examples: { path: string; why: string }[] };
  replacements?: number;
  links?: { count: number; notes: number };
  /** Of the files that were filed by date, those that do not say when they were taken. */
  dated_by_mtime?: number;
  /** Of the files that were given a number, since their name was taken. */
  numbered?: number;
  /** What stood in the way of a step that said what to do then. */
  taken?: { count: number; examples: string[] };
  deleted?: number;
  /** What a step on one path left there. */
  entry?: Entry;
  /** The first few files whose text it rewrote, which may have lost much. */
  rewritten: Entry[];
  notices: string[];
}

export interface Tools {
  reader: Reader;
  sandbox: Sandbox;
  comparer: Comparer;
  /** What is known so far, by hash. */
  facts: Map<string, Facts>;
}

export const EXAMPLES = 3;

/** The steps of one call, on one draft. */
export class Chore {
  readonly editor: Editor;
  readonly contents: Contents;
  readonly tools: Tools;
  readonly report: Report = { count: 0, examples: [], rewritten: [], notices: [] };
  /** By path that was taken, the last number that it was given. */
  readonly lastNumbers = new Map<TreePath, number>();

  constructor(editor: Editor, contents: Contents, tools: Tools) {
    this.editor = editor;
    this.contents = contents;
    this.tools = tools;
  }

  did(path: TreePath, from?: TreePath): void {
    if (this.report.count++ < EXAMPLES) this.report.examples.push({ path, from });
  }

  skip({ path }: Entry, why: string): void {
    const skipped = (this.report.skipped ??= { count: 0, examples: [] });
    skipped.count++;
    // One of each cause tells more than three of one.
    const isNew = !skipped.examples.some((example) => example.why === why);
    if (skipped.examples.length < (isNew ? 2 * EXAMPLES : EXAMPLES)) skipped.examples.push({ path, why });
  }

  store(path: TreePath, bytes: Buffer, mode?: number): Entry {
    const stored = this.contents.add(bytes);
    const limit = LIMITS.rewrittenBytes;
    if (this.contents.madeBytes > limit)
      throw new NasError('too_large', `One call writes at most ${limit} bytes of text. Take a folder at a time.`, {
        limit,
      });
    return this.editor.put({ type: 'file', path, mode, bytes: [], ...stored });
  }

  /** For what depends on a file's content. Its labels are those of where it stood before this call. */
  countAsRead(entry: Entry, bytes = 0): void {
    this.tools.reader.account(this.editor.draft.under.byNode(entry.node) ?? entry, bytes, true);
  }

  /** What the lease sees at a path, which may be only the way in to what it was granted. */
  find(path: TreePath): Entry {
    const entry = this.editor.draft.get(keyOf(path));
    if (!entry || !this.editor.lease.scope.sees(entry)) throw notFound(path);
    return entry;
  }

  /**
   * The files under a path that match a glob, or without one all of them, on which the lease may do this. A repository or a
   * package is sound only as a whole, so it is entered only if the path is inside it.
   */
  async select(path: TreePath, glob: string | undefined, action: 'read' | 'write'): Promise<Entry[]> {
    const { draft, lease } = this.editor;
    const top = this.find(path);
    const matches = glob === undefined ? () => true : matcherOf(glob);
    const deepest = namesOf(top.key).length + (glob === undefined ? Infinity : depthOf(glob));
    const enters = (entry: Entry): boolean => {
      if (!lease.scope.sees(entry) || isLitterEntry(entry)) return false;
      if (entry.type !== 'directory' || entry === top) return true;
      const isUnit = unitOf(entry) === entry.key;
      const isTooDeep = namesOf(entry.key).length >= deepest;
      if (isTooDeep && matches(relativeTo(top, entry)))
        this.skip(entry, 'a glob takes only files; use ** to reach into folders');
      else if (isUnit && !isTooDeep && nameOf(entry.key) !== '.git') this.skip(entry, 'a package stays whole');
      return !isUnit && !isTooDeep;
    };
    const files: Entry[] = [];
    await each(walk(draft, top, enters), (entry) => {
      if (!entry || entry.type === 'directory' || !matches(relativeTo(top, entry))) return;
      if (!lease.scope.allows(action, entry.key)) this.skip(entry, `this lease may not ${action} it`);
      else requireFewEnough(2 * files.push(entry), 'Take a folder at a time.');
    });
    if (files.length === 0 && glob !== undefined)
      this.report.notices.push(
        `No file in ${top.path} matches ${glob}.${glob.includes('**') ? '' : ' To look in its folders too, start the glob with **/.'}`,
      );
    return sorted(files, byKey);
  }
}
