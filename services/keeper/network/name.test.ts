/** The rules, against a model of Avahi and a clock that the test moves. The real one is in test-vm/long/network.test.ts. */
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { scratch } from '../../../test/support/box.ts';
import { RecordFile } from '../record.ts';
import { BoxName } from './name.ts';

const STEP_MS = 3000;

function home() {
  const boxes = [];
  /** What else answers, by name. */
  const others = new Map();
  let now = 0;

  function start({ hasOwner = true, dir = scratch() } = {}) {
    const box = { dir, addresses: [`192.0.2.${boxes.length + 10}`], alerts: [], saved: [], daemon: 1, isSettled: true };
    const answer = (name) => others.get(name) ?? boxes.find((each) => each !== box && each.has === name)?.addresses[0];
    box.has = `nas-${boxes.length}`;
    box.collide = () => (box.has = box.has.replace(/(-\d+)?$/, (_, number = '-1') => `-${1 - Number(number)}`));
    const avahi = {
      look: async () => ({ name: box.has, isSettled: box.isSettled, daemon: String(box.daemon) }),
      async tryName(name) {
        Object.assign(box, { has: name, claims: undefined });
        if (box.collides) box.collide();
        while (answer(box.has)) box.collide();
        return true;
      },
      publish: async (_look, claim) => void (box.claims = claim),
      resolve: async (name) => box.cached ?? answer(name),
      isClaimed: async (name) => boxes.some(({ claims }) => claims === name),
      restart: async () => void Object.assign(box, { has: 'nas-0', daemon: box.daemon + 1, isSettled: true }),
    };
    box.identity = new RecordFile(join(dir, 'identity.json'), { name: 'home-box' });
    box.name = new BoxName({
      avahi,
      identity: box.identity,
      alerts: { set: (_source, troubles) => (box.alerts = troubles) },
      hasOwner: () => hasOwner,
      addresses: () => box.addresses,
      now: () => now,
    });
    boxes.push(box);
    return box;
  }

  async function pass(seconds) {
    for (const end = now + seconds * 1000; now < end; now += STEP_MS)
      for (const box of boxes) {
        await box.name.tend();
        await box.name.giveWay();
        if (box.saved.at(-1) !== box.identity.value.name) box.saved.push(box.identity.value.name);
      }
  }
  return { start, pass, others, powerCut: () => boxes.splice(0) };
}

async function established() {
  const network = home();
  const box = network.start();
  await network.pass(10);
  expect(box.name.held).toBe('home-box');
  return { ...network, box };
}

test('a box that collides with itself takes its name back at once, every time', async () => {
  const { box, pass } = await established();
  for (let count = 0; count < 50; count++) {
    box.collide();
    await pass(6);
    expect(box.has).toBe('home-box');
  }
  expect([box.saved, box.alerts]).toEqual([['home-box'], []]);
});

test('an hour of collisions that nobody answers for saves nothing, and the name in its place is known', async () => {
  const { box, pass } = await established();
  box.collides = true;
  box.collide();
  await pass(3600);
  expect([box.name.held, box.name.passing]).toEqual([undefined, 'home-box-2']);
  box.collides = false;
  await pass(40);
  expect([box.name.held, box.name.passing, box.saved, box.alerts]).toEqual(['home-box', undefined, ['home-box'], []]);
});

test.each([
  ['its other card', 3600, ['192.0.2.10', '2001:db8::5']],
  ['an address that it has just lost', 500, ['192.0.2.10']],
])('an echo of %s is not another host', async (_what, seconds, addresses) => {
  const { box, pass, others } = await established();
  box.addresses.push('2001:db8::5');
  await pass(3);
  box.addresses = addresses;
  others.set('home-box', '2001:db8::5');
  box.collide();
  await pass(seconds);
  others.clear();
  await pass(40);
  expect([box.has, box.saved]).toEqual(['home-box', ['home-box']]);
});

test('a proxy that answers for two minutes with the address from before a restart does not rename the box', async () => {
  const { start, pass, others } = home();
  others.set('home-box', '192.0.2.99');
  const box = start();
  await pass(120);
  others.clear();
  await pass(40);
  expect([box.has, box.saved]).toEqual(['home-box', ['home-box']]);
});

test('a host that has left, and lives on in the cache, does not rename it', async () => {
  const { box, pass, others } = await established();
  others.set('home-box', (box.cached = '192.0.2.99'));
  box.collide();
  await pass(140);
  others.clear();
  await pass(120);
  expect([box.has, box.saved]).toEqual(['home-box', ['home-box']]);
});

test('a host that goes on answering makes it take another name for good, and the owner is told', async () => {
  const { box, pass, others } = await established();
  others.set('home-box', '192.0.2.99');
  box.collide();
  await pass(240);
  expect(box.alerts).toEqual([
    { kind: 'name_changed', subject: 'home-box-2.local', message: expect.stringContaining('192.0.2.99') },
  ]);
  others.clear();
  await pass(600);
  expect([box.name.held, box.saved]).toEqual(['home-box-2', ['home-box', 'home-box-2']]);
  await box.name.rename('home-box');
  await pass(10);
  expect([box.name.held, box.alerts]).toEqual(['home-box', []]);
});

test('two boxes keep their names whichever starts first', async () => {
  const { box, start, pass, powerCut } = await established();
  const second = start({ hasOwner: false });
  await pass(30);
  expect([box.name.held, second.name.held, second.alerts]).toEqual(['home-box', 'home-box-2', []]);
  powerCut();
  const early = start({ hasOwner: false, dir: second.dir });
  await pass(30);
  const late = start({ dir: box.dir });
  await pass(30);
  expect([late.saved, early.saved]).toEqual([['home-box'], ['home-box-2']]);
});

test('a new box that started first gives the name back to the one that has an owner', async () => {
  const { start, pass } = home();
  const newcomer = start({ hasOwner: false });
  await pass(30);
  expect(newcomer.name.held).toBe('home-box');
  const box = start();
  await pass(300);
  expect([box.name.held, box.saved, box.alerts]).toEqual(['home-box', ['home-box'], []]);
  expect(newcomer.name.held).toMatch(/^home-box-\d$/);
});

test('a name that is taken is refused, and changes nothing', async () => {
  const { box, others } = await established();
  others.set('attic', '192.0.2.99');
  await expect(box.name.rename('attic')).rejects.toMatchObject({ details: { problem: 'box_name_taken' } });
  expect(box.identity.value.name).toBe('home-box');
});

test('an Avahi that never ends its probing is restarted, and given the name again', async () => {
  const { box, pass } = await established();
  box.isSettled = false;
  await pass(60);
  expect(box.daemon).toBe(1);
  await pass(60);
  expect([box.daemon, box.has, box.saved]).toEqual([2, 'home-box', ['home-box']]);
});
