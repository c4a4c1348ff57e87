import { mkdtempDisposable, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { extname, join } from 'node:path';
import { NasError } from '../errors.ts';
import { decodeText, encodeText } from '../text.ts';
import { mergeJson } from './json.ts';

/** Gives the merged text, or undefined for a conflict. */
export type Merger = (base: string, main: string, branch: string) => Promise<string | undefined> | string | undefined;

export type ContentConflict = 'content' | 'binary' | 'structured';

/** Two edits that merge cleanly line by line can still break these, or change their meaning. */
const STRUCTURED = new Set(
  '.json .jsonc .geojson .ipynb .yaml .yml .toml .xml .plist .svg .db .sqlite .sqlite3 .mdb .accdb .kdbx'.split(' '),
);

const mergeLines: Merger = async (base, main, branch) => {
  const { execa } = await import('execa');
  await using dir = await mkdtempDisposable(join(tmpdir(), 'agent-nas-merge-'));
  const files = Object.entries({ main, base, branch });
  await Promise.all(files.map(([name, text]) => writeFile(join(dir.path, name), text)));
  const result = await execa('git', ['merge-file', '-p', ...files.map(([name]) => name)], {
    cwd: dir.path,
    env: { GIT_CONFIG_GLOBAL: '/dev/null', GIT_CONFIG_NOSYSTEM: '1' },
    stripFinalNewline: false,
    reject: false,
    timeout: 30_000,
  });
  if (result.code === 'ENOENT') {
    throw new NasError(
      'storage_unavailable',
      'Merging text needs git, which this box lacks. The owner must install it.',
    );
  }
  return result.exitCode === 0 ? result.stdout : undefined;
};

/** The registry of mergers for structured formats. Other text merges by line. */
export class Mergers {
  readonly #byExtension = new Map<string, Merger>();

  constructor() {
    this.register(['.json', '.jsonc'], mergeJson);
  }

  register(extensions: string[], merger: Merger): void {
    for (const extension of extensions) this.#byExtension.set(extension, merger);
  }

  /** Why a file that both sides changed would stop a merge, before its bytes are looked at. */
  conflictKind(path: string): ContentConflict {
    const extension = extname(path).toLowerCase();
    return STRUCTURED.has(extension) || this.#byExtension.has(extension) ? 'structured' : 'content';
  }

  async merge(
    path: string,
    ...versions: [base: Buffer, main: Buffer, branch: Buffer]
  ): Promise<Buffer | ContentConflict> {
    const kind = this.conflictKind(path);
    const merger = kind === 'structured' ? this.#byExtension.get(extname(path).toLowerCase()) : mergeLines;
    const [base, main, branch] = versions.map(decodeText);
    if (!merger || !base || !main || !branch) return kind === 'structured' ? kind : 'binary';
    const merged = await merger(base.text, main.text, branch.text);
    const branchKeptCharset = branch.charset.name === base.charset.name && branch.charset.bom === base.charset.bom;
    return merged === undefined ? kind : encodeText(merged, (branchKeptCharset ? main : branch).charset);
  }
}
