import { createTwoFilesPatch, FILE_HEADERS_ONLY } from 'diff';
import type { Branch, Branches } from '../branches/branches.ts';
import type { Contents } from '../catalog/contents.ts';
import type { Entry } from '../catalog/entry.ts';
import { NasError } from '../base/errors.ts';
import { LIMITS } from '../base/limits.ts';
import { decodeText } from '../base/text.ts';
import type { Reader } from './reader.ts';
import type { Workspace } from '../branches/workspace.ts';

interface Parts {
  branches: Branches;
  workspace: Workspace;
}

type Pair = { before?: Entry; after?: Entry };

const PATCH_MS = 2000;

export class Patches {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /**
   * Unified diffs of text files, one for each pair, until a page's worth is made. What is binary, large, no longer kept
   * or not readable by the lease gets none. Showing one counts as reading the older side.
   */
  of(reader: Reader, branch: Branch, pairs: Pair[]): Promise<(string | undefined)[]> {
    const { branches, workspace } = this.#parts;
    return branches.queue(branch.id, () => this.from(reader, workspace.contents(branch.tree, branch), pairs));
  }

  /** The same for versions in commits, which no write can change. By default they are main's. */
  async from(reader: Reader, given: Contents | undefined, pairs: Pair[]): Promise<(string | undefined)[]> {
    const contents = given ?? this.#parts.workspace.contents(reader.lease.tree);
    const textOf = async (entry: Entry | undefined): Promise<string | undefined> => {
      if (!entry) return '';
      if (entry.type !== 'file' || entry.size > LIMITS.pageBytes || !reader.lease.scope.allows('read', entry.key))
        return undefined;
      try {
        return decodeText(await contents.load(entry))?.text;
      } catch (error) {
        if (error instanceof NasError && error.code === 'evidence_expired') return undefined;
        throw error;
      }
    };
    const patches: (string | undefined)[] = [];
    let room: number = LIMITS.pageBytes;
    for (const { before, after } of pairs) {
      const wanted = room > 0 && before?.hash !== after?.hash;
      const [from, to] = wanted ? [await textOf(before), await textOf(after)] : [];
      const patch =
        from === undefined || to === undefined
          ? undefined
          : await new Promise<string | undefined>((callback) => {
              const options = { callback, timeout: PATCH_MS, headerOptions: FILE_HEADERS_ONLY };
              createTwoFilesPatch(
                before?.path ?? '/dev/null',
                after?.path ?? '/dev/null',
                from,
                to,
                undefined,
                undefined,
                options,
              );
            });
      if (patch && before) reader.account(before, Math.min(before.size, patch.length));
      room -= patch?.length ?? 0;
      patches.push(patch);
    }
    return patches;
  }
}
