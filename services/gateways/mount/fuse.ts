import type { MountFuse } from './adapter.ts';

export class NoFuse extends Error {}

/** Linux's protocol is spoken directly, which saves libfuse's threads and extra calls. Only macFUSE's library knows macFUSE's. */
export async function loadFuse(): Promise<MountFuse> {
  try {
    const { load } = await (process.platform === 'linux' ? import('./linux/mount.ts') : import('./macos.ts'));
    return await load();
  } catch (cause) {
    throw new NoFuse((cause as Error).message.split('\n')[0], { cause });
  }
}
