/** Finds what was put into the storage, changed in it or removed from it, other than through the box. */
import type { Engine, Inspection, Listed } from '../../../storage/engine.ts';
import { each } from '../../../storage/slices.ts';
import { childOf, nameOf, namesOf, ROOT, type TreePath } from '../../base/paths.ts';
import type { Branches } from '../../branches/branches.ts';
import type { Catalog, Layer } from '../../catalog/catalog.ts';
import { ROOT_ENTRY, slotOf, type Entry } from '../../catalog/entry.ts';
import type { Mainline } from '../../history/mainline.ts';

interface Parts {
  engine: Engine;
  catalog: Catalog;
  mainline: Mainline;
  branches: Branches;
}

/** The last folder that was checked. */
export type Place = [layer: number, path: string];
type HeldStill = <Result>(layer: Layer, work: () => Promise<Result>) => Promise<Result>;

interface Compared {
  problems: string[];
  /** The folders in it that are worth a look. */
  folders: Entry[];
}

const MOST_NAMED = 100;
const KEEP = 'To keep it, bring it in with nas import. Then delete it there';
const UNDO = 'copy it back with cp -a from a snapshot that has it';

export function matches(entry: Entry | undefined, found: Inspection | undefined): boolean {
  if (found?.type !== entry?.type) return false;
  if (found?.type === 'file') return found.hash === entry?.hash && found.size === entry.size;
  return found?.type !== 'symlink' || found.target === entry?.target;
}

function theFirst(problems: string[], where: string): string[] {
  const more = problems.length - MOST_NAMED;
  return more > 0 ? [...problems.slice(0, MOST_NAMED), `There are ${more} more like these in ${where}.`] : problems;
}

export async function straysOf(engine: Engine): Promise<string[]> {
  const problems = (await engine.outside.strays()).map(({ place, isSaved }) =>
    isSaved
      ? `${place} holds what was put into a tree from outside, and would have been destroyed. Bring in what you want of it with nas import. Then delete it there.`
      : `${place} was put there from outside, and is in no tree. ${KEEP}.`,
  );
  return theFirst(problems, "the storage's folders");
}

/** Compares main's volume and each branch's with the catalog, a folder at a time, where they are real folders. */
export class Volumes {
  readonly #parts: Parts;
  readonly #heldStill: HeldStill;

  constructor(parts: Parts, heldStill: HeldStill) {
    this.#parts = parts;
    this.#heldStill = heldStill;
  }

  async check([last, path]: Place, reads: boolean, time: number): Promise<{ problems: string[]; next?: Place }> {
    const { engine, catalog } = this.#parts;
    const all = engine.outside.volumes
      ? [...catalog.trees(), ...catalog.branchLayers().map(({ id }) => ({ layer: id }))]
      : [];
    const [problems, end] = [[] as string[], performance.now() + time];
    for (const { layer } of all.filter(({ layer }) => layer >= last).sort((a, b) => a.layer - b.layer)) {
      const after = layer === last ? namesOf(path as TreePath) : undefined;
      for await (const folder of this.#walk(layer, ROOT_ENTRY, after, reads)) {
        problems.push(...folder.problems);
        if (performance.now() > end) return { problems, next: [layer, folder.path] };
      }
    }
    return { problems };
  }

  /** Each folder before those in it, by name. `after` leads from this one to the last that was given. */
  async *#walk(
    layer: number,
    { node, path }: Entry,
    after: string[] | undefined,
    reads: boolean,
  ): AsyncGenerator<{ path: string; problems: string[] }> {
    const compare = (): Promise<Compared> =>
      this.#compare(layer, node, reads && !after).catch((error: Error) => ({
        problems: [`The folder ${path} cannot be read. Check its owner and its mode: ${error.message}`],
        folders: [],
      }));
    let found = await compare();
    if (found.problems.length) found = await this.#heldStill(this.#parts.catalog.layer(layer), compare);
    if (!after) yield { path, problems: found.problems };
    const [first = '', ...rest] = after ?? [];
    for (const folder of found.folders.sort((a, b) => (a.path < b.path ? -1 : 1))) {
      const name = nameOf(folder.path);
      if (name >= first) yield* this.#walk(layer, folder, name === first ? rest : undefined, reads);
    }
  }

  async #compare(id: number, node: string, reads: boolean): Promise<Compared> {
    const { engine, catalog, mainline, branches } = this.#parts;
    const { volumes } = engine.outside;
    const layer = catalog.layer(id);
    const state = catalog.state(layer);
    const folder = state.folder(node);
    const { volume, branch, base } = layer;
    if (!volumes || !volume || !layer.kept || !folder) return { problems: [], folders: [] };

    // Whatever has not changed since this commit is as in its snapshot, which is checked as main's.
    const { time } = base === null ? mainline.head(layer.tree) : catalog.commit(base);
    const holder = branch === null ? `main of ${layer.tree}` : `the branch ${branches.get(branch).name}`;
    const dir = await volumes.placeOf({ volume, path: folder.path === ROOT ? '' : folder.path });
    const listed = new Map<string, Listed>();
    await each(await volumes.list({ volume, path: folder.path }), (each) => listed.set(each.name, each));
    const isNews = ({ changedAt }: Listed): boolean => branch === null || changedAt >= time;
    const differs = async (entry: Entry, found: Listed): Promise<boolean> => {
      if (found.type !== entry.type || (found.type === 'file' && found.size !== entry.size)) return true;
      const isCheckedElsewhere = found.changedAt < time || (branch !== null && state.touches(slotOf(entry)));
      if (!reads || found.type === 'directory' || isCheckedElsewhere) return false;
      return !matches(entry, await engine.inspect({ volume, path: entry.path }).catch(() => undefined));
    };

    const { problems, folders }: Compared = { problems: [], folders: [] };
    await each(state.scan(folder), async (entry) => {
      if (!entry) return;
      const name = nameOf(entry.path);
      const found = listed.get(name);
      listed.delete(name);
      const subject = `${entry.path} in ${holder}`;
      if (!found) problems.push(`${subject} was removed from outside, at ${dir}/${name}. To undo that, ${UNDO}.`);
      else if (isNews(found) && (await differs(entry, found)))
        problems.push(
          `${subject} was changed from outside, at ${dir}/${name}. To keep that, bring a copy in with nas import. Otherwise ${UNDO}.`,
        );
      else if (found.type === 'directory' && (isNews(found) || !found.isLeaf)) folders.push(entry);
    });
    await each(listed.values(), (found) => {
      if (isNews(found))
        problems.push(
          `${childOf(folder.path, found.name)} was put into ${holder} from outside, and the box does not show it. It is at ${dir}/${found.name}. ${KEEP}.`,
        );
    });
    return { problems: theFirst(problems, dir), folders };
  }
}
