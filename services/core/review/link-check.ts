import { each } from '../../storage/slices.ts';
import { nameOf } from '../base/paths.ts';
import { LIMITS } from '../base/limits.ts';
import { decodeText } from '../base/text.ts';
import type { Contents } from '../catalog/contents.ts';
import type { Entry } from '../catalog/entry.ts';
import type { TreeState } from '../catalog/tree.ts';
import { isNote, LinkTargets } from '../formats/link-targets.ts';
import type { Link } from '../formats/links.ts';
import { Unreadable, type Sandbox } from '../formats/sandbox/sandbox.ts';
import type { Scope } from '../trust/scope.ts';

interface Input {
  main: TreeState;
  merged: TreeState;
  scope: Scope;
  contents: Contents;
  sandbox: Sandbox;
}

/** Finds the links that a proposal breaks. One that led nowhere before is not its doing. */
export class LinkCheck {
  readonly #input: Input;
  readonly #before: LinkTargets;
  readonly #after: LinkTargets;

  constructor(input: Input) {
    this.#input = input;
    this.#before = new LinkTargets(input.main, input.scope);
    this.#after = new LinkTargets(input.merged, input.scope);
  }

  async of(
    after: Entry,
    before: Entry | undefined,
  ): Promise<{ line: number; message: string; code: string; values: { target: string } }[]> {
    if (!isNote(after)) return [];
    const broken = await this.#brokenIn(after, this.#after);
    const earlier = broken.length && before && isNote(before) ? await this.#brokenIn(before, this.#before) : [];
    const known = new Set(earlier.map(({ target }) => target));
    return broken
      .filter(({ target }) => !known.has(target))
      .map(({ target, line }) => ({ line, target: target.slice(0, 200) }))
      .map(({ target, line }) => ({
        line,
        message: `The link to ${target} leads nowhere.`,
        code: 'link',
        values: { target },
      }));
  }

  /** The notes, besides those that are checked anyway, that may link to what has gone or moved. */
  async *others(gone: Entry[], checked: { after: Entry }[]): AsyncGenerator<{ before?: Entry; after: Entry }> {
    if (gone.length === 0) return;
    const { main, contents } = this.#input;
    const nodes = new Set(checked.map(({ after }) => after.node));
    for await (const { entry } of this.#after.notes(
      contents,
      gone.map(({ key }) => nameOf(key)),
    ))
      if (!nodes.has(entry.node)) yield { before: main.byNode(entry.node), after: entry };
  }

  async #brokenIn(note: Entry, targets: LinkTargets): Promise<Link[]> {
    const { sandbox, contents } = this.#input;
    if (note.size > LIMITS.textBytes) throw new Unreadable(`it is over ${LIMITS.textBytes} bytes`);
    const broken: Link[] = [];
    const links = await sandbox.run('links', async () => [decodeText(await contents.load(note))?.text ?? '']);
    await each(links, async (link) => (await targets.of(note.key, link)) ?? broken.push(link));
    return broken;
  }
}
