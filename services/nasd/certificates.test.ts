import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { scratch } from '../../test/support/box.ts';
import { issueCertificates } from './certificates.ts';

const OK = 'stdin: OK';
const outside = (kind) => expect.stringContaining(`${kind} subtree violation`);

/** A client that fetched the authority when the box was `identity`, and its verdicts once the box has changed. */
async function trusting(identity) {
  const dir = scratch();
  const { authority } = await issueCertificates(dir, identity);
  writeFileSync(join(dir, 'trusted.pem'), authority);
  const verify = async (input) =>
    (await execa('openssl', ['verify', '-CAfile', 'trusted.pem'], { cwd: dir, input, reject: false, all: true })).all;
  async function verdicts(later) {
    const { byName, byAddress } = await issueCertificates(dir, later);
    return Promise.all([...byName.values(), ...byAddress.values()].map(verify));
  }
  return { dir, authority, verdicts };
}

test('the authority vouches for its own names and addresses only, and still for the name after the address changes', async () => {
  const first = { names: ['home-box.local'], addresses: ['192.0.2.1'] };
  const { dir, authority, verdicts } = await trusting(first);
  expect(await verdicts(first)).toEqual([OK, OK]);
  expect((await issueCertificates(dir, first)).authority).toBe(authority);
  expect(await verdicts({ ...first, addresses: ['192.0.2.2'] })).toEqual([OK, outside('permitted')]);
  expect(await verdicts({ ...first, names: ['bank.example'] })).toEqual([outside('permitted'), OK]);
});

test('more names and addresses leave an authority that is already trusted good for all that it knew', async () => {
  const { verdicts } = await trusting({ names: ['home-box.local'], addresses: ['192.0.2.1'] });
  const more = { names: ['home-box.local', 'home-box.lan'], addresses: ['192.0.2.1', '2001:db8::1'] };
  expect(await verdicts(more)).toEqual([OK, outside('permitted'), OK, outside('permitted')]);
  expect(await (await trusting(more)).verdicts(more)).toEqual([OK, OK, OK, OK]);
});

test("a name that the owner added gives no power over the owner's other sites", async () => {
  const { verdicts } = await trusting({ names: ['home-box.local'], exactNames: ['example.org'], addresses: [] });
  const wider = { names: ['example.org', 'mail.example.org'], addresses: [] };
  expect(await verdicts(wider)).toEqual([OK, outside('excluded'), OK]);
});
