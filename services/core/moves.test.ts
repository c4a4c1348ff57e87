import { describe, expect, test } from 'vitest';
import { DAY, HOUR, startBox } from '../../test/support/box.ts';

const ALBUM = { '/photos/a.jpg': 'a', '/photos/2020/b.jpg': 'b', '/photos/2020/c.jpg': 'c' };
const MOVED = { '/pics/a.jpg': 'a', '/pics/2020/b.jpg': 'b', '/pics/2020/c.jpg': 'c' };
const on = (...paths) => paths.map((path) => ({ path, actions: ['write', 'propose'] }));
const rename = (box, from, to) => box.change((other) => other.move(from, to));
const shown = ({ changes }) => changes.map(({ kind, from, path }) => [kind, from, path].filter(Boolean).join(' '));
const many = (folder, count) =>
  Object.fromEntries(Array.from({ length: count }, (_, index) => [`${folder}/${index}`, `file ${index}`]));

describe('a folder moves as one change', () => {
  test('in the branch, its diff, the proposal, the merge and its undoing', async () => {
    const box = await startBox({ files: ALBUM });
    const agent = await box.agent();
    const rows = () => box.core().ledger.get('SELECT count(*) AS rows FROM entries').rows;
    const before = rows();
    await agent.move('/photos', '/pics');
    expect([await agent.diff(), await agent.tree(), rows() - before]).toEqual([['renamed /photos /pics'], MOVED, 2]);

    const gate = await agent.gated();
    const [{ proposal_id }, { commit }] = [gate, await box.approve(gate)];
    expect(shown(await agent.call('proposals/show', { proposal_id }))).toEqual(['renamed /photos /pics']);
    expect(shown(await box.owner.call('operator/commits/show', { commit }))).toEqual(['renamed /photos /pics']);
    expect([await box.main(), await box.trash()]).toEqual([MOVED, []]);

    const undone = await box.owner.call('operator/commits/revert', { commit });
    expect(shown(await box.owner.call('operator/commits/show', undone))).toEqual(['renamed /pics /photos']);
    expect([await box.main(), await box.trash()]).toEqual([ALBUM, []]);
    await box.owner.expectClean();
  });

  test('when a snapshot is restored, while restoring only its old name copies it', async () => {
    const box = await startBox({ files: ALBUM });
    await box.owner.call('operator/snapshots/create', { name: 'then' });
    await rename(box, '/photos', '/pics');
    const { commit: restored } = await box.owner.call('operator/snapshots/restore', { name: 'then', path: '/' });
    expect(shown(await box.owner.call('operator/commits/show', { commit: restored }))).toEqual([
      'renamed /pics /photos',
    ]);

    await rename(box, '/photos', '/pics');
    await box.owner.call('operator/snapshots/restore', { name: 'then', path: '/photos' });
    expect(await box.main()).toEqual({ ...ALBUM, ...MOVED });
    await box.owner.expectClean();
  });

  test('that the policy judges by the labels that it carries, and by where it puts them', async () => {
    const box = await startBox({ files: { ...many('/in/few', 8), '/in/tool/settings.json': '{}' } });
    const reasonsFor = async (from, to) => {
      const agent = await box.agent();
      await agent.move(from, to);
      return (await agent.gated()).reasons;
    };
    expect(await reasonsFor('/in/tool', '/in/.claude')).toEqual([
      "It changes 1 file that can make a person's tools run code.",
    ]);
    await box.owner.call('operator/labels/set', { path: '/in/few/7', labels: ['shared'] });
    expect(await reasonsFor('/in/few', '/in/less')).toEqual(['It changes 1 file under a shared path.']);
  });

  test('that a gate freezes at both ends, and that a person may decline', async () => {
    const box = await startBox({ files: { ...ALBUM, '/old': 'o' } });
    const agent = await box.agent();
    await agent.move('/photos', '/pics');
    await agent.delete('/old');
    const { gate_id } = await agent.gated();
    for (const path of ['/pics/2020/b.jpg', '/photos/new'])
      await agent.fails('files/write', { path, content: 'x' }, 'gate_required');

    const { commit } = await box.owner.call('operator/gates/show', { gate_id });
    await box.owner.call('operator/gates/approve', { gate_id, commit, except: ['/pics'] });
    expect([await box.main(), await agent.tree(), await agent.diff()]).toEqual([ALBUM, ALBUM, []]);
  });

  test.each([
    [
      { except: ['/pics/2020/b.jpg'] },
      { '/pics/a.jpg': 'a', '/photos/2020/b.jpg': 'b', '/pics/2020/c.jpg': 'c', '/pics/n': 'n' },
    ],
    [{ only: ['/pics/2020/b.jpg'] }, { '/photos/a.jpg': 'a', '/pics/2020/b.jpg': 'b', '/photos/2020/c.jpg': 'c' }],
  ])('or approve in part, as with %j', async (choice, result) => {
    const box = await startBox({ files: ALBUM });
    const agent = await box.agent();
    await agent.move('/photos', '/pics');
    const { gate_id } = await (await agent.write({ '/pics/n': 'n' })).gated();
    const { commit } = await box.owner.call('operator/gates/show', { gate_id });
    await box.owner.call('operator/gates/approve', { gate_id, commit, ...choice });
    expect([await box.main(), await agent.tree(), await agent.diff()]).toEqual([result, result, []]);
  });

  test('whose files keep their history, and can be cited before it is merged', async () => {
    const box = await startBox({ files: ALBUM });
    const agent = await box.agent();
    await agent.move('/photos', '/pics');
    const {
      evidence: [{ pointer }],
    } = await agent.call('files/read', { path: '/pics/a.jpg' });
    await box.merge(agent);
    expect(await (await box.agent()).call('evidence/resolve', { pointer })).toMatchObject({ content: 'a' });
    const { history } = await box.owner.call('operator/explain', { path: '/pics/a.jpg' });
    expect(history.map(({ change }) => change.kind)).toEqual(['renamed', 'added']);
  });

  test('and what was deleted from it returns to it', async () => {
    const box = await startBox({ files: ALBUM });
    await box.change((other) => other.delete('/photos/a.jpg'));
    await rename(box, '/photos', '/pics');
    const [{ entry_id }] = await box.trash();
    expect(await box.owner.call('operator/trash/restore', { entry_id })).toMatchObject({ path: '/pics/a.jpg' });
    expect(await box.main()).toEqual(MOVED);
  });

  test('unless it enters a .git folder, which counts as deleting its files', async () => {
    const box = await startBox({ files: { ...ALBUM, '/r/.git/HEAD': 'h' } });
    const agent = await box.agent();
    await agent.move('/photos', '/r/.git/photos');
    expect((await agent.gated()).reasons).toContainEqual(expect.stringMatching(/deletes or empties 3 files/));
  });

  test('and is refused if a path in it would grow too long', async () => {
    const deep = `/d${`/${'x'.repeat(250)}`.repeat(15)}`;
    const agent = await (await startBox({ files: { [deep]: 'deep' } })).agent();
    await agent.fails('files/move', { from: '/d', to: `/${'y'.repeat(200)}` }, 'name_too_long');
    expect(await agent.diff()).toEqual([]);
  });
});

describe('what a lease cannot see stays behind', () => {
  const files = { '/docs/plan': 'p', '/docs/home/taxes/2020': 'secret' };
  const split = { '/papers/plan': 'p', '/papers/home/': '', '/docs/home/taxes/2020': 'secret' };
  const exclude = ['/docs/home/taxes'];

  test('and is named to the owner alone', async () => {
    const box = await startBox({ files });
    await box.owner.call('operator/labels/set', { path: '/docs/home/taxes', labels: ['private'] });
    const agent = await box.agent({ exclude });
    await agent.move('/docs', '/papers');
    expect(await agent.diff()).toEqual(['renamed /docs /papers']);
    const { proposal_id, gate_id } = await agent.gated();
    await box.approve({ gate_id });
    expect(await box.main()).toEqual(split);
    expect(JSON.stringify(await agent.call('proposals/show', { proposal_id }))).not.toMatch(/taxes|private/);
    const { changes } = await box.owner.call('proposals/show', { proposal_id });
    expect(changes).toMatchObject([{ path: '/docs/home/taxes', stays: true }, { path: '/papers' }]);
    await box.owner.expectClean();
  });

  test('though main added it after the move was made', async () => {
    const box = await startBox({ files: { '/docs/plan': 'p', '/docs/home/x': 'x' } });
    const [merging, updating] = [await box.agent({ exclude }), await box.agent({ exclude })];
    for (const agent of [merging, updating]) await agent.move('/docs', '/papers');
    await box.seed({ '/docs/home/taxes/2020': 'secret' });
    await updating.call('branches/update');
    expect(Object.values(await updating.tree())).not.toContain('secret');
    await box.merge(merging);
    expect(await box.main()).toEqual({ '/papers/plan': 'p', '/papers/home/x': 'x', '/docs/home/taxes/2020': 'secret' });
  });

  test.each(['denied', 'declined', 'restored'])('and is still hidden once the move is %s', async (how) => {
    const box = await startBox({ files: { ...files, '/old': 'o' } });
    const agent = await box.agent({ exclude });
    await agent.call('checkpoints/create', { name: 'start' });
    await agent.move('/docs', '/papers');
    await agent.delete('/old');
    if (how === 'restored') await agent.call('checkpoints/restore', { name: 'start' });
    else {
      const { gate_id } = await agent.gated();
      const { commit } = await box.owner.call('operator/gates/show', { gate_id });
      if (how === 'denied') await box.owner.call('operator/gates/deny', { gate_id });
      else await box.owner.call('operator/gates/approve', { gate_id, commit, only: ['/old'] });
    }
    const whole = how === 'declined' ? files : { ...files, '/old': 'o' };
    expect([await box.owner.tree({ branch: agent.lease.branch }), await agent.diff()]).toEqual([whole, []]);
  });
});

describe('when a folder moves', () => {
  const files = { '/docs/plan': 'p', '/docs/taxes/2020': 'secret' };

  test('its labels go with it, and with what is taken out of it', async () => {
    const box = await startBox({ files });
    await box.owner.call('operator/labels/set', { path: '/docs/taxes', labels: ['external'] });
    const labelsIn = async (path) => (await box.owner.call('files/list', { path })).entries[0].labels;
    await rename(box, '/docs', '/papers');
    expect(await labelsIn('/papers/taxes')).toEqual(['external']);
    await rename(box, '/papers/taxes/2020', '/loose/2020');
    expect(await labelsIn('/loose')).toEqual(['external']);
  });

  test('an exclusion follows, though its lease had expired and is renewed', async () => {
    const box = await startBox({ files });
    const agent = await box.agent({ grants: on('/docs'), exclude: ['/docs/taxes'], ttl: '1h' });
    await box.wait(2 * HOUR);
    await rename(box, '/docs/taxes', '/docs/tax');
    await box.owner.call('operator/leases/renew', { lease_id: agent.lease.lease_id, ttl: '1d' });
    expect([await agent.tree({ branch: 'main' }), await agent.tree()]).toEqual(Array(2).fill({ '/docs/plan': 'p' }));
  });

  test('a grant follows, and leaves the old name to others', async () => {
    const box = await startBox({ files: ALBUM });
    const agent = await box.agent({ grants: on('/photos') });
    const {
      evidence: [{ pointer }],
    } = await agent.call('files/read', { path: '/photos/a.jpg' });
    await rename(box, '/photos', '/pics');
    await box.seed({ '/photos/private': 'not for it' });
    expect([await agent.tree(), await agent.tree({ branch: 'main' })]).toEqual([MOVED, MOVED]);
    expect((await agent.call('leases/show')).grants.map(({ path }) => path)).toEqual(['/pics']);
    expect(await agent.call('evidence/resolve', { pointer })).toMatchObject({ content: 'a' });
  });

  test('work that was under way goes on under the old name, and merges into the new', async () => {
    const box = await startBox({ files: ALBUM });
    const agent = await (await box.agent({ grants: on('/photos') })).write({ '/photos/d.jpg': 'd' });
    await rename(box, '/photos', '/pics');
    const { notice } = await agent.call('files/write', { path: '/photos/a.jpg', content: 'A' });
    expect([notice, (await agent.stat('/photos/a.jpg')).sha256]).toEqual([
      expect.stringMatching(/has moved in main/),
      expect.any(String),
    ]);
    await agent.propose();
    const result = { ...MOVED, '/pics/a.jpg': 'A', '/pics/d.jpg': 'd' };
    expect([await box.main(), await agent.tree()]).toEqual([result, result]);
  });

  test("a child's grant follows no further than its parent reaches", async () => {
    const box = await startBox({ files });
    const parent = await box.agent({ grants: on('/docs') });
    const child = box.as((await parent.call('leases/attenuate', { grants: on('/docs/taxes') })).token);
    await rename(box, '/docs/taxes', '/docs/tax');
    expect(await child.tree({ branch: 'main' })).toEqual({ '/docs/tax/2020': 'secret' });
    await rename(box, '/docs/tax', '/vault/tax');
    expect(await child.tree({ branch: 'main' })).toEqual({});
  });

  test("a policy's rule follows, with its schema", async () => {
    const box = await startBox({ files: { ...files, '/docs/schema.json': '{"type":"array"}' } });
    const rules = [{ path: '/docs/taxes', review: 'always', schema: '/docs/schema.json' }];
    await box.owner.call('operator/policy/edit', { content: JSON.stringify({ rules }) });
    await rename(box, '/docs', '/papers');
    const agent = await (await box.agent()).write({ '/papers/taxes/new.json': '{}' });
    expect((await agent.gated()).reasons).toEqual([
      expect.stringMatching(/always reviews/),
      'The schema check failed.',
    ]);
    expect((await box.owner.call('operator/policy/show')).policy.rules).toMatchObject([
      { path: '/papers/taxes', schema: '/papers/schema.json' },
    ]);
  });

  test('a member keeps it, with her agents, her trash and her history', async () => {
    const box = await startBox({ files: { '/ana/diary': 'd', '/ana/old': 'o' } });
    const new_password = 'a long password of hers';
    await box.owner.call('operator/people/add', { name: 'ana', folders: ['/ana'], new_password });
    const ana = await box.signIn({ name: 'ana', password: new_password });
    const agent = box.as((await ana.call('operator/leases/create', { role: 'help', grants: on('/ana') })).token);
    const { commit } = await box.change((other) => other.delete('/ana/old'));
    await rename(box, '/ana', '/family/Ana');
    await box.wait(DAY / 2);

    const hers = { '/family/Ana/diary': 'd' };
    expect([await ana.tree(), await agent.tree()]).toEqual([hers, hers]);
    expect((await box.owner.call('operator/people/list')).people).toMatchObject([{ folders: ['/family/Ana'] }]);
    expect(shown(await ana.call('operator/commits/show', { commit }))).toEqual(['deleted /ana/old']);
    const [{ entry_id }] = (await ana.call('operator/trash/list')).entries;
    await ana.call('operator/trash/restore', { entry_id });
    expect(await ana.tree()).toEqual({ ...hers, '/family/Ana/old': 'o' });
  });
});
