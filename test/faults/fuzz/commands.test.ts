/** What comes from a command line: the values of flags, a mount's kept patch, and Git's command over SSH. */
import { hash } from 'node:crypto';
import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { InvalidArgumentError } from 'commander';
import { expect, test } from 'vitest';
import { OPERATIONS } from '../../../services/api/table.ts';
import { flagsOf } from '../../../services/cli/flags.ts';
import { NasError } from '../../../services/core/base/errors.ts';
import { greetingIn, requestIn } from '../../../services/gateways/git/ssh.ts';
import { applyKeptPatch } from '../../../services/cli/undelivered.ts';
import { scratch } from '../../support/box.ts';
import { gitFor, startWithGateways } from '../../support/clients.ts';
import { fuzz, fuzzEach, KiB, mangled, options, swollen, unless } from './mangling.ts';

/** Flags that take the same kind of value are tried once. */
const FLAGS = new Map(
  Object.values(OPERATIONS)
    .flatMap(({ input }) => flagsOf(input))
    .filter(({ option }) => option.parseArg)
    .map(({ option }) => [/<(.*)>/.exec(option.flags)[1], option]),
);
const LIST = '["/a", "b"]';
const VALUES = {
  number: ['20'],
  octal: ['644'],
  json: ['{"a":[1,{"b":null}],"c":2}'],
  'a,b': ['name, size mtime', '[{"a":1}]'],
  path: ['/docs/a, [b].md', LIST],
  words: ['erase sda (1.0 GB), which holds ext4 "a"', LIST],
  pointer: ['/a.md#L1-L2', LIST],
  'path:actions': ['/a:b:Write, propose+read', '{"path":"/a","actions":["read"]}'],
  'path:take': ['/a:b.md:main'],
};

test('each kind of flag has samples', () => expect([...FLAGS.keys()].sort()).toEqual(Object.keys(VALUES).sort()));

const flagRow = (samples, option) => ({
  samples,
  refusal: InvalidArgumentError,
  size: 16 * KiB,
  runs: 100,
  parse: (text) =>
    JSON.stringify(option.parseArg(text), (_, value) => {
      if (typeof value === 'number' && !Number.isFinite(value)) throw new Error('It would be sent as null.');
      return value;
    }),
});

fuzzEach({
  ...Object.fromEntries([...FLAGS].map(([kind, option]) => [`a flag's <${kind}>`, flagRow(VALUES[kind], option)])),
  "Git's first line over SSH names one of its two services, and one tree": {
    samples: ["git-upload-pack '/git/home.git/'", "git receive-pack 'home'"].map((command) =>
      JSON.stringify({ key: 'k', command, protocol: 'version=2' }),
    ),
    refusal: NasError,
    size: 8000,
    parse(line) {
      const { service, tree } = requestIn(greetingIn(Buffer.from(line)).command);
      expect(`${service} ${tree}`).toMatch(/^git-(upload|receive)-pack [^'/]+$/);
      return tree;
    },
  },
});

test('a number that cannot be sent as typed is refused, and a path that looks like JSON gets advice', () => {
  expect(FLAGS.get('number').parseArg('9007199254740991')).toBe(Number.MAX_SAFE_INTEGER);
  expect(() => FLAGS.get('number').parseArg('9007199254740993')).toThrow('too large');
  expect(() => FLAGS.get('json').parseArg('{"a":1e999}')).toThrow(InvalidArgumentError);
  expect(() => FLAGS.get('path').parseArg('[2024] Trip')).toThrow('begin it with /');
  expect(FLAGS.get('path').parseArg('/[2024] Trip')).toEqual(['/[2024] Trip']);
});

test('a command over SSH that is too long to read is refused in words', async () => {
  const git = await gitFor(await (await startWithGateways()).agent(), 'ssh');
  expect(await git.fails('ls-remote', git.url.replace('home', 'a'.repeat(9000)))).toContain('only fetches from');
});

const EARLIER = 'one two three';
const PATCH = `{"size":14,"base":"${hash('sha256', EARLIER)}","kept":13,"ranges":[[0,3],[12,2]]}\nONEes`;

/** Whatever happens, the earlier file stays as it was, and a refusal leaves nothing. */
async function applied(patch) {
  const dir = scratch();
  const [patchFile, earlier] = [join(dir, 'a.nas-patch'), join(dir, 'earlier')];
  writeFileSync(patchFile, patch);
  writeFileSync(earlier, EARLIER);
  const refusal = /is not a whole patch|is not the version that was changed|^EFBIG/;
  const file = await unless(NasError, () => unless(refusal, () => applyKeptPatch(patchFile, earlier, false)));
  expect([readFileSync(earlier, 'utf8'), readdirSync(dir).length]).toEqual([EARLIER, file ? 3 : 2]);
  return file;
}

test('a kept patch makes a file of its size from all its bytes, or nothing', options, async () => {
  expect(readFileSync(await applied(PATCH), 'utf8')).toBe('ONE two threes');
  const check = async (patch) => {
    const file = await applied(patch);
    if (!file) return;
    const end = patch.indexOf('\n');
    const { size, ranges } = JSON.parse(patch.slice(0, end));
    const sent = ranges.reduce((sum, [, length]) => sum + length, 0);
    expect([statSync(file).size, Buffer.byteLength(patch.slice(end + 1))]).toEqual([size, sent]);
  };
  await fuzz(mangled(PATCH), check, 100);
  await fuzz(swollen(128 * KiB, PATCH), check, 3);
});

test('a kept patch with bytes to spare, or that keeps more than there was, makes no file', async () => {
  for (const patch of [PATCH.replace('ONE', 'ONE\r\n'), PATCH.replace('"kept":13', '"kept":14')])
    expect(await applied(patch)).toBeUndefined();
});
