import { buffer } from 'node:stream/consumers';
import { createTwoFilesPatch, FILE_HEADERS_ONLY } from 'diff';
import type { Branch, Branches } from '../branches/branches.ts';
import type { Contents } from '../catalog/contents.ts';
import type { Entry } from '../catalog/entry.ts';
import { NasError } from '../base/errors.ts';
import { LIMITS } from '../base/limits.ts';
import { decodeText } from '../base/text.ts';
import { problemOf, type Documents } from '../formats/documents.ts';
import { formatOf, HEAD_BYTES } from '../formats/kinds.ts';
import { withReadableNames } from '../formats/patch-headers.ts';
import type { Reader } from './reader.ts';
import type { Workspace } from '../branches/workspace.ts';

interface Parts {
  branches: Branches;
  workspace: Workspace;
  documents: Documents;
}

type Pair = { before?: Entry; after?: Entry };

/** A version as text. `position` is the registry's. */
interface Side {
  text: string;
  isDocument?: boolean;
  position?: RegExp;
}

const PATCH_MS = 2000;
/** The versions that one call may parse. A scan takes time, and fills no room. */
const MOST_DOCUMENTS = 50;

function patchOf({ before, after }: Pair, from: Side, to: Side): Promise<string | undefined> {
  const { position } = to;
  const comparator = position && ((a: string, b: string) => a.replace(position, '') === b.replace(position, ''));
  const [oldName, newName] = [before?.path ?? '/dev/null', after?.path ?? '/dev/null'];
  // The label keeps a patch of a document's words from being taken for one that can be applied.
  const [oldLabel, newLabel] = [from, to].map(({ isDocument }) => (isDocument ? '(its text)' : undefined));
  return new Promise((callback) => {
    const options = { callback, comparator, timeout: PATCH_MS, headerOptions: FILE_HEADERS_ONLY };
    createTwoFilesPatch(oldName, newName, from.text, to.text, oldLabel, newLabel, options);
  });
}

export class Patches {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /**
   * Unified diffs of text files and of documents' text, one for each pair, until a page's worth is made. What is binary,
   * large, damaged, no longer kept or not readable by the lease gets none. Showing one counts as reading the older side.
   */
  of(reader: Reader, branch: Branch, pairs: Pair[]): Promise<(string | undefined)[]> {
    const { branches, workspace } = this.#parts;
    return branches.queue(branch.id, () => this.from(reader, workspace.contents(branch.tree, branch), pairs));
  }

  /** The same for versions in commits, which no write can change. By default they are main's. */
  async from(reader: Reader, given: Contents | undefined, pairs: Pair[]): Promise<(string | undefined)[]> {
    const contents = given ?? this.#parts.workspace.contents(reader.lease.tree);
    const parses = { left: MOST_DOCUMENTS, asker: reader.lease.family };
    const sideOf = async (entry: Entry | undefined): Promise<Side | undefined> => {
      if (!entry) return { text: '' };
      if (entry.type !== 'file' || !reader.lease.scope.allows('read', entry.key)) return undefined;
      try {
        return await this.#sideOf(entry, contents, parses);
      } catch (error) {
        const isGone = error instanceof NasError && error.code === 'evidence_expired';
        if (isGone || problemOf(error)) return undefined;
        throw error;
      }
    };
    const patches: (string | undefined)[] = [];
    let room: number = LIMITS.pageBytes;
    for (const pair of pairs) {
      const { before, after } = pair;
      const from = room > 0 && before?.hash !== after?.hash ? await sideOf(before) : undefined;
      const to = from && (await sideOf(after));
      const patch = from && to && (await patchOf(pair, from, to));
      if (patch && before) reader.account(before, Math.min(before.size, patch.length));
      room -= patch?.length ?? 0;
      patches.push(patch && withReadableNames(patch));
    }
    return patches;
  }

  async #sideOf(entry: Entry, contents: Contents, parses: { left: number; asker: string }): Promise<Side | undefined> {
    if (entry.size > LIMITS.comparedBytes) return undefined;
    const whole = entry.size > LIMITS.pageBytes ? undefined : await contents.load(entry);
    const head = whole ?? (await buffer(await contents.open(entry, { start: 0, end: HEAD_BYTES - 1 })));
    const { kind, position } = await formatOf(entry.path, head.subarray(0, HEAD_BYTES));
    if (kind !== 'document') return whole && kind === 'text' ? decodeText(whole) : undefined;
    if (parses.left-- <= 0) return undefined;
    const { text } = await this.#parts.documents.text({
      entry,
      asker: parses.asker,
      load: async () => whole ?? contents.load(entry),
      open: (range) => contents.open(entry, range),
    });
    return text.length > LIMITS.pageBytes ? undefined : { text, isDocument: true, position };
  }
}
