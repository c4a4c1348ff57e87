import { statfs } from 'node:fs/promises';
import type { Input, Output, Verb } from '../../protocol/verbs.ts';
import { StorageError, type Folders } from '../engine.ts';

type Ask = <Name extends Verb>(verb: Name, input: Input<Name>) => Promise<Output<Name>>;

/** Each is a dataset. */
export function zfsFolders(ask: Ask): Folders {
  return {
    clones: true,
    async make(volume, origin) {
      await ask('makeFolder', { volume, origin });
      return ask('mountFolder', { volume });
    },
    open: (volume) =>
      ask('mountFolder', { volume }).catch((error: unknown) => {
        if (error instanceof StorageError && error.fault === 'missing') return undefined;
        throw error;
      }),
    async used(volume) {
      const { blocks, bfree, bsize } = await statfs(await ask('mountFolder', { volume }));
      return (blocks - bfree) * bsize;
    },
    limit: (volume, quota) => ask('limitFolder', { volume, quota }),
    destroy: (volume) => ask('destroyFolder', { volume }),
    versions: {
      list: (volume) => ask('versions', { volume }),
      keep: (volume, second) => ask('keepVersion', { volume, second }),
      drop: (volume, second) => ask('dropVersion', { volume, second }),
    },
  };
}
