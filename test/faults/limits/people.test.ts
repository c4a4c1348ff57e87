/** What a person meets: the bursts of a share that wait at a gate, and sign-ins. Their rows are in shares.md and accounts.md. */
import { randomBytes } from 'node:crypto';
import { rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { Sessions } from '../../../services/core/access/sessions.ts';
import { LIMITS } from '../../../services/core/base/limits.ts';
import { lines, startBox } from '../../support/box.ts';
import { checkoutIn } from '../../support/checkout.ts';
import { costly, lowered, times } from './trying.ts';

/** `most` files are harmed in one burst, and reach main. Once that is forgotten, one more than that do not. */
async function tryBursts(most, content, harm, reason) {
  const [few, many] = [times(most, (at) => `/few/${at}.txt`), times(most + 1, (at) => `/many/${at}.txt`)];
  const box = await startBox();
  await box.import(Object.fromEntries([...few, ...many].map((path) => [path, content(path)])));
  const share = await checkoutIn(box);
  const reasonsAfter = async (paths) => {
    for (const path of paths) harm(share, path);
    await share.pass();
    return (await box.owner.call('operator/gates/list')).gates.map(({ reason_codes }) => reason_codes[0]);
  };
  expect(await reasonsAfter(few)).toEqual([]);
  await share.expectInStep();
  const { commits } = await box.owner.call('operator/commits/list');
  await box.wait(61 * 60_000);
  expect(await reasonsAfter(many)).toEqual([reason]);
  expect((await box.owner.call('operator/commits/list')).commits[0].commit).toBe(commits[0].commit);
}

const long = (path) => lines(300, { 1: path });
const scramble = (share, path) => share.save({ [path]: randomBytes(2000) });
const cut = (share, path) => share.save({ [path]: lines(3) });
const remove = (share, path) => rmSync(share.at(path));

test('Scrambles files: a burst', () => tryBursts(LIMITS.shareScrambles - 1, long, scramble, 'scrambles'));

const tryLosses = () => tryBursts(LIMITS.shareLosses, long, cut, 'loses_content');
test('Loses content from files: a burst, with the limit lowered', () => {
  lowered('shareLosses', 5);
  return tryLosses();
});
costly('Loses content from files: a burst', tryLosses);

const tryDeletions = () => tryBursts(LIMITS.personalDeletions, String, remove, 'deletes');
test('Deletes: a burst, with the limit lowered', () => {
  lowered('personalDeletions', 12);
  return tryDeletions();
});
costly('Deletes: a burst', tryDeletions);

function startSessions() {
  const clock = { time: 0 };
  const read = () => clock.time;
  return { clock, sessions: new Sessions({ stampOf: () => 'stamp', time: { wall: read, monotonic: read } }) };
}

test("A person's sign-ins, of each kind: the browser that was used longest ago makes way, and no other", () => {
  const { clock, sessions } = startSessions();
  const open = (person) => ((clock.time += 3_600_000), sessions.open('browser', person).token);
  const bens = open('ben');
  const tokens = times(LIMITS.signIns, () => open('ana'));
  expect(sessions.of('ana', ['browser'])).toHaveLength(LIMITS.signIns);
  clock.time += 3_600_000;
  sessions.callerOf(undefined, { cookie: tokens[0], safe: true }, { address: '192.0.2.1', userAgent: '' });
  tokens.push(open('ana'));
  expect([bens, ...tokens].filter((token) => !sessions.holder('browser', token))).toEqual([tokens[1]]);
});

test("A person's sign-ins, of each kind: as many browsers are remembered", () => {
  const { sessions } = startSessions();
  const marks = times(LIMITS.signIns, () => sessions.remember(undefined, 'ana'));
  const forgotten = () => marks.filter((mark) => !sessions.knows(mark, 'ana'));
  expect(forgotten()).toEqual([]);
  marks.push(sessions.remember(undefined, 'ana'));
  expect(forgotten()).toEqual([marks[0]]);
});

test('A browser: its sign-in lasts so long, however it is used', () => {
  const { clock, sessions } = startSessions();
  const { token } = sessions.open('browser', 'ana');
  const holderAt = (time) => ((clock.time = time), sessions.holder('browser', token));
  expect([LIMITS.browserSession - 1, LIMITS.browserSession].map(holderAt)).toEqual(['ana', undefined]);
});
