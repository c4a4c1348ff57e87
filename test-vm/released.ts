/** The image of the last release, built from this repository's history and signed with the same key as today's. */
import { hash } from 'node:crypto';
import { readFileSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { CHECKOUT } from '../image/board.ts';
import { DEFAULT_KEYS, signerIn } from '../image/bundle.ts';
import { cached, removeTree, run } from '../image/steps.ts';

const RELEASE = '5c19a73';
const IMAGE = 'agent-nas-generic-x86-64.img';

export async function releasedImage(): Promise<string> {
  const signer = hash('sha256', readFileSync((await signerIn(DEFAULT_KEYS)).certificate)).slice(0, 16);
  const dir = await cached('released', `${RELEASE}-${signer}`, `Building the image of ${RELEASE}`, async (into) => {
    const [source, cache] = [join(into, 'source'), join(into, 'cache')];
    await run('git', ['clone', '--quiet', '--no-checkout', CHECKOUT, source]);
    await run('git', ['checkout', '--quiet', RELEASE], { cwd: source });
    // Its build would drop today's entries from a cache that they shared.
    await run('scripts/build-image', ['generic-x86-64'], { cwd: source, env: { XDG_CACHE_HOME: cache } });
    renameSync(join(source, 'out', IMAGE), join(into, IMAGE));
    for (const used of [source, cache]) await removeTree(used);
  });
  return join(dir, IMAGE);
}
