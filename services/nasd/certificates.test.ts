import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { scratch } from '../../test/support/box.ts';
import { issueCertificates } from './certificates.ts';

test('the authority vouches for its own names and addresses only, and still for the name after the address changes', async () => {
  const dir = scratch();
  const issue = (name, address) => issueCertificates(dir, { names: [name], addresses: [address] });
  const first = await issue('home-box.local', '192.0.2.1');
  writeFileSync(join(dir, 'trusted.pem'), first.authority);
  const verify = async (input) =>
    (await execa('openssl', ['verify', '-CAfile', 'trusted.pem'], { cwd: dir, input, reject: false, all: true })).all;
  expect([await verify(first.byName), await verify(first.byAddress)]).toEqual(['stdin: OK', 'stdin: OK']);
  expect((await issue('home-box.local', '192.0.2.1')).authority).toBe(first.authority);
  const moved = await issue('home-box.local', '192.0.2.2');
  expect(await verify(moved.byName)).toBe('stdin: OK');
  expect(await verify(moved.byAddress)).toContain('permitted subtree violation');
  expect(await verify((await issue('bank.example', '192.0.2.1')).byName)).toContain('permitted subtree violation');
});
