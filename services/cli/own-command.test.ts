import fs from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { execa } from 'execa';
import { afterEach, expect, test, vi } from 'vitest';
import { scratch } from '../../test/support/box.ts';
import { CLIENTS } from '../gateways/discovery/clients.ts';
import { ownCommand } from './own-command.ts';
import { settingsFile } from './settings-file.ts';

afterEach(() => void vi.unstubAllEnvs().unstubAllGlobals());

function pretend(facts, variables) {
  vi.stubGlobal('process', { ...process, ...facts });
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
}

function computer() {
  const home = join(fs.realpathSync(scratch()), "Zoë's [home]");
  const at = (path) => join(home, path);
  const put = (path, text = '') => {
    fs.mkdirSync(dirname(at(path)), { recursive: true });
    fs.writeFileSync(at(path), text, { mode: 0o755 });
    return at(path);
  };
  const link = (path, target) => {
    fs.mkdirSync(dirname(at(path)), { recursive: true });
    fs.symlinkSync(at(target), at(path));
  };
  /** It says its version, and then passes on an argument and its input. */
  const node = (path, version) =>
    put(path, `#!/bin/sh\necho v${version}\n[ "$1" = --version ] && exit\nshift\nread -r line\necho "$1 $line"\n`);
  return { at, put, link, node };
}

const start = ({ command, args }) =>
  execa(command, args, { env: { PATH: '' }, extendEnv: false, input: 'hello\n', reject: false });

test.each([
  ['Homebrew', 'Cellar/node/VERSION_1/bin/node'],
  ['nvm', '.nvm/versions/node/vVERSION/bin/node'],
  ['fnm', 'fnm/node-versions/vVERSION/installation/bin/node'],
  ['Volta', '.volta/tools/image/node/VERSION/bin/node'],
  ['mise', 'mise/installs/node/VERSION/bin/node'],
])('the command outlives an upgrade by %s', async (_manager, layout) => {
  const { node } = computer();
  const install = (version) => node(layout.replace('VERSION', version), version);
  const execPath = install('24.1.0');
  pretend({ execPath }, { PATH: dirname(execPath) });
  const saved = ownCommand(['a $word']);
  for (const version of ['8.17.0', '26.0.0']) install(version);
  expect((await start(saved)).stdout).toBe('v24.1.0\na $word hello');
  // Homebrew may leave the old program, without the libraries that it needs.
  fs.writeFileSync(execPath, '#!/bin/sh\nexit 134\n');
  expect((await start(saved)).stdout).toBe('v26.0.0\na $word hello');
  fs.rmSync(dirname(execPath), { recursive: true });
  expect((await start(saved)).stdout).toBe('v26.0.0\na $word hello');
});

test("the command falls back on the shell's Node, and with none says what to do", async () => {
  const { node } = computer();
  const [execPath, shells] = [node('store/a1b2/bin/node', '24.1.0'), node('profile/bin/node', '26.0.0')];
  pretend({ execPath }, { PATH: dirname(shells) });
  const saved = ownCommand(['mcp']);
  fs.rmSync(execPath);
  expect((await start(saved)).stdout).toBe('v26.0.0\nmcp hello');
  fs.rmSync(shells);
  expect(await start(saved)).toMatchObject({
    exitCode: 127,
    stdout: '',
    stderr: expect.stringContaining('nas connect'),
  });
});

test("on Windows the command is the installer's fixed path", () => {
  const { at, put, link } = computer();
  const execPath = put('fnm/node-versions/v24.1.0/installation/node.exe');
  for (const path of ['fnm_multishells/12_34', 'fnm/aliases/default', 'nvm4w/nodejs'])
    link(path, 'fnm/node-versions/v24.1.0/installation');
  for (const path of ['Volta/tools/image/node/24.1.0/node.exe', 'Volta/node.exe']) put(path);
  const commandWith = (...folders) => {
    pretend({ execPath, platform: 'win32' }, { PATH: folders.map(at).join(delimiter) });
    return ownCommand([]).command;
  };
  expect(commandWith('nvm4w/nodejs')).toBe(at('nvm4w/nodejs/node.exe'));
  expect(commandWith('fnm_multishells/12_34')).toBe(at('fnm/aliases/default/node.exe'));
  expect(commandWith('Volta/tools/image/node/24.1.0', 'Volta')).toBe(at('Volta/node.exe'));
  expect(commandWith('nothing')).toBe(execPath);
});

test('on Windows, Claude Desktop gets the file that its build reads', () => {
  const { at, put } = computer();
  pretend({ platform: 'win32' }, { APPDATA: at('Roaming'), LOCALAPPDATA: at('Local') });
  const chosen = () => settingsFile(CLIENTS['claude-desktop']);
  const usual = 'Roaming/Claude/claude_desktop_config.json';
  const packaged = `Local/Packages/Claude_pzs8sxrjxfjjc/LocalCache/${usual}`;
  expect(chosen()).toBe(at(usual));
  put('Local/Packages/Claude_pzs8sxrjxfjjc/Settings/settings.dat');
  expect(chosen()).toBe(at(packaged));
  put(usual);
  expect(chosen()).toBe(at(usual));
  put(packaged);
  expect(chosen()).toBe(at(packaged));
});
