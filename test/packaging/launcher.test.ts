import { execa } from 'execa';
import fs from 'node:fs';
import path from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { OLD_NODE, onPath, ROOT, scratch, SLOW } from './fixtures.ts';

const PLATFORM = `${process.platform}-${process.arch}`;
const PINS = JSON.parse(fs.readFileSync(path.join(ROOT, 'bin/node-pins.json'), 'utf8'));
const CONDA_PIN = PINS.conda['linux-x64'];

const CLI = `
  const args = process.argv.slice(2);
  if (args[0] === 'exit') process.exitCode = Number(args[1]);
  if (args[0] === 'wait') {
    process.on('SIGTERM', () => process.exit(42));
    setTimeout(() => {}, 30_000);
  }
  console.log(JSON.stringify({ version: process.versions.node, pid: process.pid, args }));
`;

/** The launcher around a CLI that reports what runs it, with an empty cache and a PATH that has no micromamba. */
function launcher() {
  const root = scratch();
  const at = (file: string) => path.join(root, file);
  const write = (file: string, text: string) => {
    fs.mkdirSync(path.dirname(at(file)), { recursive: true });
    fs.writeFileSync(at(file), text, { mode: 0o755 });
  };
  const link = (tool: string, target = onPath(tool)[0]!) => fs.symlinkSync(target, at(`tools/${tool}`));
  const pin = (npm: object) =>
    write('bin/node-pins.json', JSON.stringify({ conda: { [PLATFORM]: CONDA_PIN }, npm: { [PLATFORM]: npm } }));

  fs.cpSync(path.join(ROOT, 'bin'), at('bin'), { recursive: true });
  pin(PINS.npm[PLATFORM]);
  write('package.json', '{"type":"module"}');
  write('dist/cli/main.js', CLI);
  write('look-old.cjs', `Object.defineProperty(process.versions, 'node', { value: '20.0.0' });`);
  fs.mkdirSync(at('tools'));
  link('node', OLD_NODE ?? process.execPath);
  for (const tool of ['npm', 'tar', 'gzip']) link(tool);

  const start = (node: string, args: string[]) => {
    const child = execa(node, args, { env: { PATH: at('tools'), XDG_CACHE_HOME: at('cache') }, reject: false });
    onTestFinished(() => void child.kill());
    return child;
  };
  const lookOld = OLD_NODE ? [] : ['--require', at('look-old.cjs')];

  return {
    link,
    pin,
    cache: at('cache/agent-nas'),
    underNewNode: () => start(process.execPath, [at('bin/nas.js')]),
    underOldNode: (...args: string[]) => start(at('tools/node'), [...lookOld, at('bin/nas.js'), ...args]),

    /** A micromamba that "installs" the Node which runs the tests, and then runs `finish`. */
    mockMicromamba({ sha256 = CONDA_PIN.sha256, finish = '' } = {}) {
      write(
        'mock.cjs',
        `const fs = require('node:fs');
        const prefix = process.argv[process.argv.indexOf('--prefix') + 1];
        for (const folder of ['bin', 'conda-meta']) fs.mkdirSync(prefix + '/' + folder, { recursive: true });
        fs.symlinkSync(${JSON.stringify(process.execPath)}, prefix + '/bin/node');
        fs.writeFileSync(prefix + '/conda-meta/nodejs-${CONDA_PIN.version}-${CONDA_PIN.build}.json', '{"sha256":"${sha256}"}');
        ${finish}`,
      );
      write('tools/micromamba', `#!/bin/sh\nexec node "${at('mock.cjs')}" "$@"\n`);
    },
  };
}

test('a new enough Node runs the CLI in its own process', async () => {
  const nas = launcher();
  const child = nas.underNewNode();
  const { stdout, stderr } = await child;
  expect(JSON.parse(stdout)).toMatchObject({ version: process.versions.node, pid: child.pid });
  expect(stderr).toBe('');
  expect(fs.existsSync(nas.cache)).toBe(false);
});

test("an old Node fetches conda-forge's build, says so, and is quiet from then on", SLOW, async () => {
  const nas = launcher();
  const real = PLATFORM in PINS.conda && onPath('micromamba').length > 0;
  if (real) nas.link('micromamba');
  else nas.mockMicromamba();

  const first = await nas.underOldNode('two words');
  expect(first.stderr).toMatch(/needs Node 24.*\n.*with micromamba/);
  const version = real ? CONDA_PIN.version : process.versions.node;
  expect(JSON.parse(first.stdout)).toMatchObject({ version, args: ['two words'] });
  expect(await nas.underOldNode()).toMatchObject({ exitCode: 0, stderr: '' });
});

test('without micromamba an old Node fetches the npm package', SLOW, async () => {
  const nas = launcher();
  const first = await nas.underOldNode();
  expect(first.stderr).toMatch(/needs Node 24.*\n.*with npm/);
  expect(JSON.parse(first.stdout)).toMatchObject({ version: PINS.npm[PLATFORM].version });
  expect(await nas.underOldNode()).toMatchObject({ exitCode: 0, stderr: '' });
});

test('when micromamba fails, the npm package is used', SLOW, async () => {
  const nas = launcher();
  nas.mockMicromamba({ finish: 'process.exit(1)' });
  const { stdout, stderr } = await nas.underOldNode();
  expect(stderr).toMatch(/micromamba failed.*\n.*with npm/);
  expect(JSON.parse(stdout)).toMatchObject({ version: PINS.npm[PLATFORM].version });
});

test('a wrong hash is refused on both routes, and nothing is kept', SLOW, async () => {
  const nas = launcher();
  nas.mockMicromamba({ sha256: '0'.repeat(64) });
  nas.pin({ ...PINS.npm[PLATFORM], integrity: 'sha512-wrong' });
  const result = await nas.underOldNode();
  expect(result).toMatchObject({ exitCode: 1, stdout: '' });
  expect(result.stderr).toMatch(/refused nodejs=.*refused node-.*Install it/s);
  expect(fs.readdirSync(nas.cache)).toEqual([]);
});

test('concurrent fetches all succeed, and leave one copy', async () => {
  const nas = launcher();
  nas.mockMicromamba({ finish: 'setTimeout(() => {}, 1000)' });
  const results = await Promise.all([nas.underOldNode(), nas.underOldNode(), nas.underOldNode()]);
  expect(results.map(({ exitCode }) => exitCode)).toEqual([0, 0, 0]);
  expect(fs.readdirSync(nas.cache, { withFileTypes: true }).filter((entry) => entry.isDirectory())).toHaveLength(1);
});

test('what an interrupted fetch left is never used, and is removed once it is old', async () => {
  const nas = launcher();
  nas.mockMicromamba({ finish: `process.kill(process.ppid, 'SIGKILL')` });
  expect((await nas.underOldNode()).signal).toBe('SIGKILL');
  const leftover = path.join(nas.cache, fs.readdirSync(nas.cache)[0]!);
  fs.utimesSync(leftover, 0, 0);

  nas.mockMicromamba();
  expect(await nas.underOldNode()).toMatchObject({ exitCode: 0, stderr: expect.stringContaining('fetching') });
  expect(fs.existsSync(leftover)).toBe(false);
});

test('a cached Node whose files were removed is fetched again', async () => {
  const nas = launcher();
  nas.mockMicromamba();
  await nas.underOldNode();
  const files = fs.readdirSync(nas.cache, { withFileTypes: true }).find((entry) => entry.isDirectory())!;
  fs.rmSync(path.join(nas.cache, files.name), { recursive: true });

  const { exitCode, stderr } = await nas.underOldNode();
  expect(exitCode).toBe(0);
  expect(stderr).not.toContain('with npm');
});

test('signals reach the CLI, and its end is passed back', async () => {
  const nas = launcher();
  nas.mockMicromamba();
  expect((await nas.underOldNode('exit', '7')).exitCode).toBe(7);

  const signalled = (signal: NodeJS.Signals) => {
    const child = nas.underOldNode('wait');
    child.stdout.once('data', () => child.kill(signal));
    return child;
  };
  expect((await signalled('SIGTERM')).exitCode).toBe(42);
  expect((await signalled('SIGINT')).signal).toBe('SIGINT');
});
