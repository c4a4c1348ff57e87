import { expect, test } from 'vitest';
import { DAY, HOUR } from '../../test/support/box.ts';
import { strangerAt } from '../core/access/guessers.ts';
import { Guesses } from './guesses.ts';

const stranger = (id) => ({ id, isKnown: false });
const browser = { id: 'a browser', isKnown: true };

function door() {
  const state = { uptime: 0, saved: {} };
  const save = (tally) => (state.saved = structuredClone(tally));
  let guesses;
  const restart = () => (guesses = new Guesses(state.saved, save, () => state.uptime));
  restart();
  const isAdmitted = (from) => {
    try {
      return (guesses.admit('password', from), true);
    } catch {
      return false;
    }
  };
  const guess = (from) => isAdmitted(from) && (guesses.wrong('password', from), true);
  return { state, restart, isAdmitted, guess, signIn: (from) => guesses.right('password', from) };
}

test('one address that never stops guessing never keeps another waiting', () => {
  const { state, guess, isAdmitted } = door();
  let [made, shutOut] = [0, 0];
  for (; state.uptime < 3 * DAY; state.uptime += 5000) {
    while (guess(stranger('guesser'))) made++;
    if (!isAdmitted(stranger('household'))) shutOut++;
  }
  expect(shutOut).toBe(0);
  expect(made).toBeLessThanOrEqual(14 + 3 * 48);
});

test('many addresses get 20 guesses and then 4 an hour, in bounded room, while a known browser gets in', () => {
  const { state, guess, isAdmitted, signIn } = door();
  let made = 0;
  for (; state.uptime <= 3 * DAY; state.uptime += 60_000) {
    while (guess(stranger(`address ${made}`))) made++;
    expect(isAdmitted(browser)).toBe(true);
    signIn(browser);
    signIn(stranger('household'));
  }
  expect(made).toBe(20 + 3 * 24 * 4);
  expect(state.saved['password strangers'].guessers.length).toBeLessThanOrEqual(100);
});

test('guessers that claim to be known are no faster', () => {
  const { guess } = door();
  const tries = Array.from({ length: 500 }, (_, index) => guess({ id: String(index), isKnown: true }));
  expect(tries.filter(Boolean)).toHaveLength(20);
});

test('a restart neither forgives a debt nor brings back one that was paid', () => {
  const { state, guess, isAdmitted, signIn, restart } = door();
  state.uptime = 100 * DAY;
  for (let index = 0; index < 20; index++) guess(stranger(String(index)));
  state.uptime = 0;
  restart();
  expect(isAdmitted(stranger('new'))).toBe(false);
  state.uptime = HOUR / 4;
  expect(isAdmitted(stranger('new'))).toBe(true);
  state.uptime = 2 * DAY;
  signIn(browser);
  state.uptime = 0;
  restart();
  expect([isAdmitted(stranger('new')), state.saved]).toEqual([true, {}]);
});

test("an IPv6 prefix is one guesser, unless it is the box's own", () => {
  const own = () => ['192.168.1.2', 'fe80::1', '2001:db8:1::2'];
  const count = (...addresses) => new Set(addresses.map((address) => strangerAt(address, own).id)).size;
  expect(count('2001:db8:2::1', '2001:db8:2:0:ffff::9')).toBe(1);
  expect(count('2001:db8:2::1', '2001:db8:3::1')).toBe(2);
  expect(count('2001:db8:1::5', '2001:db8:1::6', 'fe80::5', 'fe80::6', '192.168.1.5', '192.168.1.6')).toBe(6);
});
