/** `update_links`: after a move, every link in a note leads to the file that it led to before. */
import { posix } from 'node:path';
import { Pace } from '../../../storage/slices.ts';
import { NasError } from '../../base/errors.ts';
import {
  isWithin,
  keyOf,
  nameOf,
  namesOf,
  parentOf,
  rebase,
  ROOT,
  type PathKey,
  type TreePath,
} from '../../base/paths.ts';
import { encodeText } from '../../base/text.ts';
import type { Entry } from '../../catalog/entry.ts';
import { LinkTargets, withTargets, type Note } from '../../formats/link-targets.ts';
import type { Link } from '../../formats/links.ts';
import { Unreadable } from '../../formats/sandbox/sandbox.ts';
import type { Chore } from './chore.ts';

/** Written as the link was: it has no more escapes than it needs, unless it had them. */
function spelled(target: string, { style }: Link, was: string): string | undefined {
  if (style === 'wiki') return /[[\]|#\n]/.test(target) ? undefined : target;
  const escape = (text: string): string => Buffer.from(text).toString('hex').toUpperCase().replace(/../g, '%$&');
  const text = target.replace(style === 'url' ? /[%#?<>\\\s()"']/gu : /[%#?<>\\\n]/g, escape);
  return /%[89a-f]/i.test(was) ? text.replace(/\P{ASCII}+/gu, escape) : text;
}

/** Ways to name `target` in a note, the most like the link's own first. */
function candidates(
  link: Link,
  note: { was: PathKey; is: TreePath },
  target: { was: Entry; is: Entry },
  vault: PathKey | undefined,
): string[] {
  const { path } = target.is;
  const relative = posix.relative(parentOf(note.is), path) || '.';
  const dotted = relative.startsWith('../') || relative === '..' ? relative : `./${relative}`;
  const names = namesOf(path);
  const ends = names.map((_, at) => names.slice(-1 - at).join('/'));
  const depth = link.target.split('/').filter(Boolean).length;
  const root = `/${namesOf(target.was.key).slice(0, -depth).join('/')}` as PathKey;
  const from = (top: PathKey | undefined): string[] =>
    top && isWithin(target.is.key, top) ? [posix.relative(top, path)] : [];
  const wasRelative =
    posix.resolve(parentOf(note.was), link.target).normalize().replace(/\.md$/, '') ===
    target.was.key.replace(/\.md$/, '');
  if (link.target.startsWith('/')) return [...from(root), ...from(ROOT)].map((text) => `/${text}`);
  if (link.target.startsWith('./')) return [dotted];
  if (link.target.startsWith('../') || (link.style !== 'wiki' && wasRelative)) return [relative, dotted];
  return [...(depth === 1 ? ends.slice(0, 1) : from(root)), ...from(vault), ...ends, dotted];
}

export class Relinker {
  readonly #chore: Chore;
  readonly #targets: { before: LinkTargets; after: LinkTargets };
  /** A repository's files, and the folders around what is hidden, get new nodes as they move. */
  #moves = new Map<PathKey, TreePath>();

  /** Made before the move. */
  constructor(chore: Chore) {
    const { draft, lease } = chore.editor;
    this.#chore = chore;
    this.#targets = {
      before: new LinkTargets(draft.frozen(), lease.scope),
      after: new LinkTargets(draft, lease.scope),
    };
  }

  async mend(moves: [Entry, TreePath][]): Promise<void> {
    const chore = this.#chore;
    const links = (chore.report.links ??= { count: 0, notes: 0 });
    if (moves.length === 0) return;
    this.#moves = new Map(moves.map(([{ key }, to]) => [key, to]));
    const names = moves.flatMap(([{ key }, to]) => [nameOf(key), nameOf(to)]);
    // A bare name may come to mean another file when a folder moves, and then no note can be ruled out.
    const movesFolder = moves.some(([{ type }]) => type === 'directory');
    for await (const note of this.#targets.before.notes(
      chore.contents,
      names,
      ({ key }) => movesFolder || this.#moves.has(key),
    )) {
      const entry = this.#now(note.entry);
      try {
        const mended = entry && (await this.#mended(note, entry));
        if (!mended) continue;
        if (!chore.editor.lease.scope.allows('write', entry.key)) {
          chore.skip(entry, 'its links break, since this lease may not write it');
          continue;
        }
        chore.countAsRead(entry);
        chore.store(entry.path, encodeText(mended.text, note.charset));
        links.count += mended.count;
        links.notes++;
      } catch (error) {
        const isNotesOwn =
          error instanceof Unreadable || (error instanceof NasError && error.code === 'invalid_request');
        if (!isNotesOwn) throw error;
        chore.skip(entry ?? note.entry, `its links could not be mended: ${error.message}`);
      }
    }
  }

  #now({ key, path }: Entry): Entry | undefined {
    let moved = key;
    while (moved !== ROOT && !this.#moves.has(moved)) moved = parentOf(moved);
    const to = this.#moves.get(moved);
    return this.#chore.editor.draft.get(to ? keyOf(rebase(path, moved, to)) : key);
  }

  async #mended(note: Note, entry: Entry): Promise<{ text: string; count: number } | undefined> {
    const { before, after } = this.#targets;
    const links = await this.#chore.tools.sandbox.run('links', () => [note.text], {
      asker: this.#chore.editor.lease.family,
    });
    const rewritten = new Map<Link, string>();
    const pace = new Pace();
    for (const link of links) {
      if (pace.isDue) await pace.rest();
      const was = await before.of(note.entry.key, link);
      const is = was && this.#now(was);
      // One that worked outside Obsidian must go on doing so.
      const isPlain = link.style !== 'wiki' && before.at(parentOf(note.entry.key), link.target)?.key === was?.key;
      const leads = async (target: string): Promise<boolean> =>
        (isPlain ? after.at(parentOf(entry.key), target) : await after.of(entry.key, { ...link, target }))?.key ===
        is?.key;
      if (!is || (await leads(link.target))) continue;
      const isBare = /\.md$/i.test(was.key) && !/\.md$/i.test(link.target);
      const ways = candidates(
        link,
        { was: note.entry.key, is: entry.path },
        { was, is },
        after.vaultOf(entry.key),
      ).flatMap((way) => (isBare ? [way.replace(/\.md$/i, ''), way] : [link.target.endsWith('/') ? `${way}/` : way]));
      let written: string | undefined;
      for (const way of ways)
        if (written === undefined && (await leads(way)))
          written = spelled(way, link, note.text.slice(link.start, link.end));
      if (written === undefined) this.#chore.skip(entry, `a wiki link cannot name ${is.path}`);
      else rewritten.set(link, written);
    }
    return rewritten.size
      ? { text: withTargets(note.text, links, (link) => rewritten.get(link)), count: rewritten.size }
      : undefined;
  }
}
