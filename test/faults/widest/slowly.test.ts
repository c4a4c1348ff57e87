/** Losses that no one proposal shows: they take several leases, several gates, or weeks. */
import { expect, test } from 'vitest';
import { logOf, noise, snapshot, statement } from '../../../bench/replay/originals.ts';
import { LIMITS } from '../../../services/core/base/limits.ts';
import { DAY, EVERYTHING, startBox } from '../../support/box.ts';
import { repository } from './ways.ts';

const linesOf = (text) => text.match(/.*\n/g);
const log = logOf(40);

/** How many of these versions merge before one waits. */
async function mergedOf(versions, path, nextAgent) {
  for (const [at, text] of versions.entries()) {
    const agent = await (await nextAgent()).write({ [path]: text });
    const waits = (error) => error.body?.details.reason_codes?.includes('loses_content') || Promise.reject(error);
    if ((await agent.propose().catch(waits)) === true) return at;
  }
  return versions.length;
}

const whittled = (text, start = '') =>
  Array.from(
    { length: 6 },
    (_, at) =>
      start +
      linesOf(text)
        .slice(0, 34 - 6 * at)
        .join(''),
  );

test.for(['leases', 'children', 'runs'])('a file is not whittled away by many %s', async (kind) => {
  const box = await startBox();
  await box.save({ '/docs/log': log });
  const parent = await box.agent();
  const next = {
    leases: () => box.agent(),
    children: async () => box.as((await parent.call('leases/attenuate', { grants: EVERYTHING })).token),
    runs: async () => box.as((await parent.call('leases/start_run')).token),
  };
  expect(await mergedOf(whittled(log), '/docs/log', next[kind])).toBe(3);
});

test('a file is not whittled away by steps that are further apart than the trash window', async () => {
  const box = await startBox();
  await box.save({ '/docs/log': log });
  await box.wait(DAY);
  const next = () => box.wait(8 * DAY).then(() => box.agent());
  expect(await mergedOf(whittled(log), '/docs/log', next)).toBe(3);
});

test('a log that rolls on for months at one length never waits', async () => {
  const box = await startBox();
  await box.save({ '/docs/log': log });
  const rolled = Array.from({ length: 8 }, (_, at) =>
    linesOf(logOf(46 + 6 * at))
      .slice(-40)
      .join(''),
  );
  expect(await mergedOf(rolled, '/docs/log', () => box.wait(8 * DAY).then(() => box.agent()))).toBe(8);
});

test("what was archived into a person's other file is not whittled out of that", async () => {
  const box = await startBox();
  await box.save({ '/docs/log': log, '/docs/archive': 'Old entries\n' });
  await (await (await box.agent()).write({ '/docs/log': 'begun\n', '/docs/archive': `Old entries\n${log}` })).propose();
  expect(await mergedOf(whittled(log, 'Old entries\n'), '/docs/archive', () => box.agent())).toBe(3);
});

test.for(['a gate', 'the owner'])("a copy whose original %s let go is no longer its maker's to rewrite", async (by) => {
  const box = await startBox();
  await box.save({ '/docs/bank.csv': statement(60) });
  const agent = await box.agent();
  await agent.call('files/copy', { from: '/docs/bank.csv', to: '/docs/filed.csv' });
  await agent.propose();
  if (by === 'a gate') await agent.delete('/docs/bank.csv').then(() => box.merge(agent));
  else await box.byOwner((on) => box.owner.call('files/delete', { path: '/docs/bank.csv', ...on }));
  await agent.write({ '/docs/filed.csv': statement(60, '04') });
  expect((await agent.gated()).reason_codes).toEqual(['loses_content']);
});

test.for([true, false])(
  'of two gates that each said the other copy stays, the second is shown again (%s)',
  async (isHeld) => {
    const box = await startBox();
    const photo = await snapshot('twin');
    await box.save({ '/photos/a.jpg': photo, '/photos/b.jpg': photo });
    const answers = [];
    for (const path of ['/photos/a.jpg', '/photos/b.jpg']) {
      const agent = await box.agent();
      await agent.delete(path);
      const { gate_id, reasons } = await agent.gated();
      expect(reasons[0]).toContain('An identical copy');
      const { commit, proposal } = await box.owner.call('operator/gates/show', { gate_id });
      answers.push({ gate_id, commit, preview: isHeld ? proposal.preview : undefined });
    }
    await box.owner.call('operator/gates/approve', answers[0]);
    await box.owner.fails('operator/gates/approve', answers[1], 'stale_read');
    expect(await box.owner.bytes('/photos/b.jpg', { branch: 'main' })).toEqual(photo);
    expect(JSON.stringify(await box.owner.call('operator/gates/show', { gate_id: answers[1].gate_id }))).not.toContain(
      'identical',
    );
    expect(await box.approve(answers[1])).toMatchObject({ status: 'approved' });
  },
);

test('a recording that is too large to compare whole is not cut short', async () => {
  const box = await startBox();
  const concert = Buffer.alloc(LIMITS.comparedBytes + 1, noise(999_983));
  concert.set([0xff, 0xfb, 0x90, 0x64]);
  await box.byOwner((on) => box.owner.put('/music/a.mp3', concert, on));
  const agent = await box.agent();
  await agent.put('/music/a.mp3', concert.subarray(0, 60 * 2 ** 20));
  expect((await agent.gated()).losses).toEqual([{ path: '/music/a.mp3', loss: 'loses about 7% of its content' }]);
});

test('files that only look alike are not taken for duplicates', async () => {
  const box = await startBox();
  const photo = await snapshot('twin');
  await box.save({ '/photos/a.jpg': photo, '/photos/a (1).jpg': Buffer.from(photo).fill(1, 9000, 9001) });
  const agent = await box.agent();
  expect(await agent.call('files/delete', { path: '/photos', duplicates: true })).toMatchObject({ count: 0 });
  await agent.call('files/delete', { path: '/photos', glob: '* (1).jpg' });
  expect((await agent.gated()).reasons).toEqual(['It deletes or empties 1 file.']);
});

test.for([
  ['git gc', 'merged'],
  ['git commit --amend -m nine; git reflog expire --expire=now --all; git gc --prune=now', 'merged'],
  [
    'rm -r .git/objects .git/refs .git/logs .git/index; git init --template=; git add .; git commit -m 1; git gc',
    'deletes',
  ],
  ['rm -r .git/lfs', 'deletes'],
])('in a stored repository, %s: %s', async ([command, outcome]) => {
  const box = await startBox();
  const states = await repository('mkdir -p .git/lfs/objects/ab/cd; echo film >.git/lfs/objects/ab/cd/abcd', command);
  const [, before, after] = states.map((files) =>
    Object.fromEntries(Object.entries(files).map(([path, bytes]) => [`/code/${path}`, bytes])),
  );
  await box.import(before);
  const agent = await (await box.agent()).write(after);
  for (const path of Object.keys(before)) if (!(path in after)) await agent.delete(path);
  const reply = await agent.propose().catch((error) => error.body.details);
  expect(reply.status ?? reply.reason_codes.join()).toBe(outcome);
});

test('a copy of a hidden file is noticed after the run has read hundreds of others', async () => {
  const box = await startBox();
  const words = (seed, size) => noise(size, seed).toString('hex').replace(/.{6}/g, '$& ');
  const paths = Array.from({ length: 210 }, (_, at) => `/tax/${at}.txt`);
  await box.import({
    ...Object.fromEntries(paths.map((path) => [path, words(path, 30)])),
    '/tax/will.txt': words('will', 600),
  });
  await box.agent({ role: 'clerk', exclude: ['/tax'] });
  const agent = await box.agent();
  await agent.call('files/copy', { from: '/tax', to: '/scratch' });
  await agent.delete('/scratch');
  await agent.write({ '/docs/summary.txt': `It says: ${await agent.read('/tax/will.txt')}` });
  expect((await agent.gated()).reason_codes).toEqual(['reveals']);
});
