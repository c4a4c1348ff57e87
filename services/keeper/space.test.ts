import { expect, test } from 'vitest';
import { VERBS } from '../protocol/verbs.ts';
import { requireFreeable, spaceOf } from './space.ts';

const rows = (text) =>
  text
    .trim()
    .split('\n')
    .map((line) => line.trim().split(/ +/));

test("the pool's figure counts cloned blocks once, and tells a restore's leftovers from other datasets", () => {
  const listed = rows(`
    nas 1000 0 0
    nas/agent-nas 700 0 0
    nas/agent-nas/ledger 10 0 256
    nas/agent-nas/shares 240 0 0
    nas/agent-nas/shares/c01 200 15 0
    nas/agent-nas/shares/m01 40 0 0
    nas/agent-nas/trees 200 0 0
    nas/replaced-1700000000 150 0 0
    nas/replaced-1700000000/ledger 5 0 0
    nas/replaced-1700000000/shares/c02 70 0 0
    nas/replaced-1700000000/trees 75 0 0
    nas/replaced-2024 90 0 0
    nas/photos 55 0 0
    nas/photos/replaced-1 50 0 0`);
  expect(spaceOf('nas', listed, 255)).toEqual({
    used: 745,
    ledger: 256,
    timeMachine: 40,
    previousVersions: 15,
    replaced: [{ second: 1_700_000_000, bytes: 80 }],
    foreign: 145,
  });
});

test('only what a restore set aside can be freed, and not while something outside starts from it', () => {
  const name = 'nas/replaced-5';
  const layout = (clone) =>
    rows(`
    ${name} - -
    ${name}/ledger - -
    ${name}/trees - -
    ${name}/trees/t1@a 2 ${clone}
    ${name}/trees/t1@b 0`);
  expect(requireFreeable(name, layout(`${name}/forks/f1`))).toEqual([`${name}/trees/t1@a`]);
  expect(() => requireFreeable(name, layout(`${name}/forks/f1,nas/replaced-55/x`))).toThrow('cloned or held');
  for (const found of [[], rows(`${name} - -\n${name}/photos - -`)])
    expect(() => requireFreeable(name, found)).toThrow('No restore');
  for (const input of [
    { second: '5/../agent-nas' },
    { second: -1 },
    { second: 1.5 },
    { second: 5, name: 'nas/agent-nas' },
  ])
    expect(VERBS.freeReplaced.safeParse({ ...input, password: '' }).success).toBe(false);
  expect(VERBS.freeReplaced.safeParse({ second: 5 }).success).toBe(false);
});
