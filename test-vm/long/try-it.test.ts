import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { Client } from '../../services/api/client.ts';
import { CHECKOUT } from '../../test/support/cli.ts';
import { password } from '../../test/support/guest-box.ts';

test('scripts/vm boots the compressed image with two blank disks, and Ctrl-C deletes them', async () => {
  const vm = execa(join(CHECKOUT, 'scripts/vm'), { reject: false });
  onTestFinished(() => void vm.kill());
  const { value: url } = await vm.iterable()[Symbol.asyncIterator]().next();
  const { token } = await new Client(url).call('system/claim', { password });
  const { disks } = await new Client(url, token).call('operator/system/disks');
  expect(disks.filter(({ unusable }) => !unusable)).toHaveLength(2);
  vm.kill('SIGINT');
  const { exitCode, stderr } = await vm;
  const [, log] = /Its console is in (.+)/.exec(stderr);
  expect([exitCode, existsSync(dirname(log))]).toEqual([0, false]);
});
