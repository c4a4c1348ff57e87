/**
 * The proof for a data folder whose server was killed in the middle of two merges and three writes. Each merge renames
 * /a to /b and adds /a/new, and each write renames /a to /c. A lease's role says how far its work had come in storage.
 */
import { expect } from 'vitest';

const [ONE, TWO] = ['From /a/one', 'From /a/sub/two'];
const BEFORE = { '/a/one': ONE, '/a/sub/two': TWO, '/keep': 'From /keep' };
const MERGED = { '/a/new': 'New', '/b/one': ONE, '/b/sub/two': TWO, '/keep': 'From /keep' };

async function mainOf(agent) {
  const files = {};
  for (const folders = ['/']; folders.length;)
    for (const { path, type } of (await agent.call('files/list', { path: folders.pop(), branch: 'main' })).entries)
      if (type === 'directory') folders.push(path);
      else files[path] = await agent.read(path, { branch: 'main' });
  return files;
}

export async function expectSettled({ owner, as }, { tokens }) {
  const [sealed, unsealed] = [as(tokens.sealed), as(tokens.unsealed)];
  await owner.expectClean();
  expect([await mainOf(sealed), await sealed.diff()]).toEqual([MERGED, []]);
  expect(await mainOf(unsealed)).toEqual(BEFORE);
  const { gate_id } = await unsealed.gated();
  const { commit } = await owner.call('operator/gates/show', { gate_id });
  await owner.call('operator/gates/approve', { gate_id, commit });
  expect(await mainOf(unsealed)).toEqual(MERGED);

  expect(await as(tokens.unwritten).tree()).toEqual(BEFORE);
  expect(await as(tokens.written).tree()).toEqual({ '/c/one': ONE, '/c/sub/two': TWO, '/keep': 'From /keep' });
  expect(await as(tokens.half).tree()).toEqual({ '/c/one': ONE, '/a/sub/two': TWO, '/keep': 'From /keep' });
  await owner.expectClean();
}
