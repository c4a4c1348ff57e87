/** Which file a note's link leads to, by Obsidian's rules where it is a wiki link. Only what a lease sees is found. */
import { posix } from 'node:path';
import { unescape } from 'node:querystring';
import { each, Pace } from '../../storage/slices.ts';
import { LIMITS } from '../base/limits.ts';
import {
  ancestorsOf,
  childOf,
  foldOf,
  isWithin,
  keyOf,
  nameOf,
  namesOf,
  parentOf,
  repositoryOf,
  ROOT,
  type PathKey,
  type TreePath,
} from '../base/paths.ts';
import { decodeText, withoutPiledMarks, type Charset } from '../base/text.ts';
import type { Contents } from '../catalog/contents.ts';
import { ROOT_ENTRY, type Entry } from '../catalog/entry.ts';
import { walk, type TreeState } from '../catalog/tree.ts';
import type { Scope } from '../trust/scope.ts';
import type { Link } from './links.ts';

export interface Note {
  entry: Entry;
  text: string;
  charset: Charset;
}

/** With more names than this, looking for each in a note costs more than parsing it. */
const FEW_NAMES = 50;

export const MAY_LINK = /\[\[|\][(:]|(href|src)=/i;
export const isNote = ({ type, key }: Entry): boolean => type === 'file' && /\.(md|markdown|mdx)$/i.test(key);
const stemOf = (name: string): string => foldOf(name).replace(/\.md$/, '');

function sharedDepth(a: PathKey, b: PathKey): number {
  const [ours, theirs] = [namesOf(parentOf(a)), namesOf(parentOf(b))];
  const at = ours.findIndex((name, depth) => name !== theirs[depth]);
  return at < 0 ? ours.length : at;
}

export class LinkTargets {
  readonly #state: TreeState;
  readonly #scope: Scope;
  readonly #vaults = new Map<PathKey, PathKey | undefined>();
  #byName: Promise<Map<string, PathKey[]>> | undefined;

  /** `state` must not gain, lose or move a file while this is in use. */
  constructor(state: TreeState, scope: Scope) {
    this.#state = state;
    this.#scope = scope;
  }

  async of(note: PathKey, { target, style }: Pick<Link, 'target' | 'style'>): Promise<Entry | undefined> {
    const vault = this.vaultOf(note);
    const near = (): Entry | undefined => this.at(parentOf(note), target);
    if (/^\.\.?\//.test(target) || (style !== 'wiki' && !vault)) return near();
    const fromTop = (): Entry | undefined => this.at(vault ?? ROOT, `./${target}`);
    const direct =
      style === 'wiki' ? [vault && fromTop(), near()].find((entry) => entry?.type === 'file') : (near() ?? fromTop());
    return direct ?? this.#byEnd(note, target, vault ?? ROOT);
  }

  /** As any program would follow it, from a folder. */
  at(folder: PathKey, target: string): Entry | undefined {
    const path = posix.resolve(folder, target) as TreePath;
    const exact = this.#seen(path);
    return exact?.type === 'file' ? exact : (this.#seen(`${path}.md` as TreePath) ?? exact);
  }

  /** The folder that Obsidian has opened as a vault, if the note is in one. */
  vaultOf(note: PathKey): PathKey | undefined {
    const folder = parentOf(note);
    if (!this.#vaults.has(folder))
      this.#vaults.set(
        folder,
        [ROOT, ...ancestorsOf(note)].findLast((above) => this.#seen(childOf(above, '.obsidian'))),
      );
    return this.#vaults.get(folder);
  }

  /** The notes that the lease may read and that might link to one of these names, or that `always` picks. */
  async *notes(
    contents: Contents,
    names: string[],
    always: (note: Entry) => boolean = () => false,
  ): AsyncGenerator<Note> {
    const stems = [...new Set(names.map(stemOf))];
    const entries: Entry[] = [];
    await each(this.#walk(), (entry) => {
      if (entry && isNote(entry) && entry.size <= LIMITS.textBytes && this.#scope.allows('read', entry.key))
        entries.push(entry);
    });
    const pace = new Pace();
    for (const entry of entries) {
      if (pace.isDue) await pace.rest();
      const decoded = decodeText(await contents.load(entry));
      if (!decoded || !MAY_LINK.test(decoded.text)) continue;
      const spellings = [decoded.text, unescape(decoded.text).replaceAll('\\', '').replaceAll('&amp;', '&')].map(
        (text) => foldOf(withoutPiledMarks(text)),
      );
      const mayLink = stems.length > FEW_NAMES || stems.some((stem) => spellings.some((text) => text.includes(stem)));
      if (mayLink || always(entry)) yield { entry, ...decoded };
    }
  }

  #seen(path: TreePath): Entry | undefined {
    const entry = this.#state.get(keyOf(path));
    return entry && this.#scope.sees(entry) ? entry : undefined;
  }

  /** Of the files whose paths end so, the nearest to the note. */
  async #byEnd(note: PathKey, target: string, vault: PathKey): Promise<Entry | undefined> {
    const end = stemOf(posix.join('/', target));
    const [best] = ((await (this.#byName ??= this.#index())).get(posix.basename(end)) ?? [])
      .filter((key) => stemOf(key).endsWith(end) && isWithin(key, vault))
      .sort(
        (a, b) =>
          sharedDepth(b, note) - sharedDepth(a, note) || namesOf(a).length - namesOf(b).length || (a < b ? -1 : 1),
      );
    return best && this.#state.get(best);
  }

  async #index(): Promise<Map<string, PathKey[]>> {
    const byName = new Map<string, PathKey[]>();
    await each(this.#walk(), (entry) => {
      if (entry?.type !== 'file') return;
      const stem = stemOf(nameOf(entry.key));
      if (!byName.get(stem)?.push(entry.key)) byName.set(stem, [entry.key]);
    });
    return byName;
  }

  #walk(): Iterable<Entry | undefined> {
    return walk(
      this.#state,
      ROOT_ENTRY,
      (entry) => this.#scope.sees(entry) && !repositoryOf(entry.key) && nameOf(entry.key) !== '.trash',
    );
  }
}

/** `text` with each link's target written as `rewrite` gives it. */
export function withTargets(text: string, links: Link[], rewrite: (link: Link) => string | undefined): string {
  let [result, at] = ['', 0];
  for (const link of links) {
    const written = rewrite(link);
    if (written === undefined) continue;
    result += text.slice(at, link.start) + written;
    at = link.end;
  }
  return result + text.slice(at);
}
