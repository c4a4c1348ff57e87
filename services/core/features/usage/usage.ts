import type { Engine } from '../../../storage/engine.ts';
import type { Mainline } from '../../history/mainline.ts';
import type { Trash } from '../../history/trash.ts';
import type { Branch, Branches } from '../../branches/branches.ts';
import type { Quota } from '../../branches/quota.ts';
import type { Holdings } from '../../catalog/holdings.ts';

interface Parts {
  holdings: Holdings;
  engine: Engine;
  mainline: Mainline;
  trash: Trash;
  branches: Branches;
  quota: Quota;
}

interface TreeUsage {
  main: number;
  trash: number;
  /** Earlier versions, besides the trash. */
  snapshots: number;
  /** Largest first. */
  branches: { branch: Branch; bytes: number }[];
}

/** Where the room goes, in bytes. */
export class Usage {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  get engineKind(): Engine['kind'] {
    return this.#parts.engine.kind;
  }

  async available(): Promise<number> {
    return (await this.#parts.engine.usage()).availableBytes;
  }

  async of(tree: string): Promise<TreeUsage> {
    const { holdings, mainline, trash, branches, quota } = this.#parts;
    const held = branches
      .inState('active', 'expired', 'discarded')
      .filter((branch) => branch.tree === tree && branch.used_bytes > 0)
      .map((branch) => ({ branch, bytes: quota.held(branch) }));
    const { head, earlier } = await holdings.ofMain(mainline.head(tree));
    const inTrash = (await trash.list(tree)).reduce((sum, { bytes }) => sum + bytes, 0);
    return {
      main: head,
      trash: inTrash,
      snapshots: Math.max(0, earlier - inTrash),
      branches: held.sort((a, b) => b.bytes - a.bytes),
    };
  }
}
