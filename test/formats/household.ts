/**
 * What every fixture holds, and the proof that it opened whole. A new format gets a fixture from `fill`: a stopped
 * data folder as a tarball, and `zfs send -R` of POOL/agent-nas, each with the facts that `fill` returned.
 */
import { expect } from 'vitest';

const MAIN = { '/docs/mail/in.txt': 'Dear all\n', '/docs/plan.md': '# Plan\nSail to Cádiz.\n' };

/** `box` has `owner`, `change` and `hire`. */
export async function fill({ owner, change, hire }) {
  await change((user) => user.write({ ...MAIN, '/docs/old.md': 'Large enough for a file of its own.\n'.repeat(2000) }));
  await owner.call('operator/snapshots/create', { name: 'first' });
  await change((user) => user.delete('/docs/old.md'));
  await owner.call('operator/labels/set', { path: '/docs/mail', labels: ['external'] });
  const agent = await hire({ grants: [{ path: '/docs', actions: ['write', 'propose'] }], memory: false });
  const [{ pointer }] = (await agent.call('files/read', { path: '/docs/mail/in.txt' })).evidence;
  await (await agent.write({ '/docs/reply.md': 'Thank you\n' })).gated();
  await agent.write({ '/docs/draft.md': 'Buy marmalade\n' });
  return { time: Date.now(), token: agent.token, pointer };
}

export async function expectWhole({ owner, as }, { token, pointer }, password) {
  const agent = as(token);
  const main = () => owner.tree({ branch: 'main' });
  await owner.expectClean();
  expect(await main()).toEqual(MAIN);
  expect(await agent.call('leases/show')).toMatchObject({ tainted: true, grants: [{ path: '/docs' }] });
  expect([await agent.found('cadiz'), await agent.found('marmalade')]).toEqual([['/docs/plan.md'], ['/docs/draft.md']]);
  expect(await agent.call('evidence/resolve', { pointer })).toMatchObject({ verified: true });
  await agent.fails('memory/remember', { content: 'Its lease is no wider than it was' }, 'forbidden');
  const [{ gate_id, commit }] = (await owner.call('operator/gates/list')).gates;
  await owner.call('operator/gates/approve', { gate_id, commit, password });
  expect((await owner.call('operator/explain', { path: '/docs/reply.md' })).history).toMatchObject([
    { tainted_by: [{ path: '/docs/mail/in.txt' }] },
  ]);
  await agent.propose();
  await owner.call('operator/trash/restore', { path: '/docs/old.md' });
  expect(Object.keys(await main())).toHaveLength(5);
  await owner.expectClean();
}
