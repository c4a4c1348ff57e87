/** nas doctor */
import fs from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { checkName } from '../../services/cli/doctor-network.ts';
import { issueCertificates } from '../../services/nasd/certificates.ts';
import { DAY, HOUR, scratch, startBox } from '../support/box.ts';
import { forward, laptop, serve } from '../support/laptop.ts';

/** Each check that is not ok, as a line. */
async function problems(url, token, variables = {}) {
  const { stdout, exitCode } = await laptop({ NAS_TOKEN: token, ...variables }).nas(['doctor', '--json', '--url', url]);
  const { ok, checks } = JSON.parse(stdout);
  expect(exitCode).toBe(ok ? 0 : 1);
  expect(ok).toBe(checks.every(({ status }) => status !== 'failed'));
  const found = checks.filter(({ status }) => status !== 'ok');
  return found.map(({ status, check, detail, fix }) => `${status} ${check}: ${detail} -> ${fix}`).join('\n');
}

async function expectProblems(...cases) {
  const found = await Promise.all(cases.map(([, ...given]) => problems(...given)));
  expect(found).toEqual(cases.map(([pattern]) => expect.stringMatching(pattern)));
}

test('passes a good connection step by step, and tells tokens apart', async () => {
  const box = await startBox();
  const [good, expired, revoked] = [await box.agent(), await box.agent({ ttl: '1h' }), await box.agent()];
  await box.owner.call('operator/leases/revoke', { lease_id: revoked.lease.lease_id });
  await box.wait(2 * HOUR);
  const { stdout, exitCode } = await laptop({ NAS_URL: box.url(), NAS_TOKEN: good.token }).nas(['doctor']);
  expect([exitCode, ...stdout.split('\n').map((line) => /^ok +(\w+)/.exec(line)?.[1])]).toEqual([
    0,
    'settings',
    'name',
    'port',
    'box',
    'clock',
    'state',
    'token',
    'mcp',
  ]);
  await expectProblems(
    [/^failed token: No token.* -> Run nas connect/, box.url()],
    [/^failed token: This box does not know/, box.url(), 'nas_lease_x'],
    [/^failed token: The lease has expired.* -> Run nas connect/, box.url(), expired.token],
    [/^failed token: The owner revoked/, box.url(), revoked.token],
    [/^warning token: .*operator's.*$/, box.url(), box.owner.token],
  );
});

test('finds what is wrong on the way to the box', async () => {
  const box = await startBox();
  const { token } = await box.agent();
  const front = (handler) => serve(http.createServer(handler));
  const except = (route, status, body) =>
    front((request, response) =>
      request.url === route ? response.writeHead(status).end(body) : forward(box)(request, response),
    );
  const unclaimed = JSON.stringify({ name: 'home-box', version: '1', state: 'unclaimed' });
  const date = new Date(Date.now() - DAY).toUTCString();
  const closed = http.createServer();
  const nowhere = await serve(closed);
  const cases = [
    [/^failed settings: .*not a box's address/, 'two words'],
    [/^failed port: Nothing listens/, nowhere],
    [/^failed box: .*not an Agent NAS box/, await front((_request, response) => response.end('<html>'))],
    [/^failed box: .*Host.* -> .*--allow-host/, await front(forward(box, { sent: { host: 'other.example' } }))],
    [/^failed clock: .*1440 minutes behind.*$/, await front(forward(box, { answered: { date } })), token],
    [/^failed state: .* -> .*nas setup/, await except('/v1/box/status', 200, unclaimed)],
    [/^failed mcp: /, await except('/mcp', 404), token],
  ];
  closed.close();
  await expectProblems(...cases);
});

test('a .local name that does not resolve', async () => {
  // The system's resolver would ask the network.
  const resolver = () => Promise.reject(Object.assign(new Error(), { code: 'ENOTFOUND' }));
  expect(await checkName(new URL('http://home-box.local'), resolver)).toEqual({
    status: 'failed',
    detail: 'The name home-box.local does not resolve (ENOTFOUND).',
    fix: expect.stringMatching(/containers, WSL and VPNs.*IP address/),
  });
});

test('tells certificates apart', async () => {
  const box = await startBox();
  const { token } = await box.agent();
  const cwd = scratch();
  const issued = await issueCertificates(cwd, {
    names: ['home-box.local'],
    addresses: ['127.0.0.1'],
  });
  const [key, byName, byAddress] = [issued.key, issued.byName.get('home-box.local'), issued.byAddress.get('127.0.0.1')];
  // Of openssl's commands, only `ca` takes dates in every version.
  fs.writeFileSync(join(cwd, 'index'), '');
  fs.writeFileSync(
    join(cwd, 'ca.conf'),
    '[ca]\ndefault_ca=c\n[c]\ndatabase=index\nserial=serial\npolicy=p\n[p]\nO=supplied\n',
  );
  await execa({ cwd })`openssl req -new -key server.key -subj /O=old -out old.csr`;
  await execa({
    cwd,
  })`openssl ca -batch -config ca.conf -cert authority.pem -keyfile authority.key -in old.csr -md sha256
      -outdir . -create_serial -notext -startdate 20200101000000Z -enddate 20210101000000Z -out old.pem`;
  const front = (cert) => serve(https.createServer({ key, cert }, forward(box)));
  const trusting = { NODE_EXTRA_CA_CERTS: join(cwd, 'authority.pem') };
  await expectProblems(
    [/^$/, await front(byAddress), token, trusting],
    [/^failed certificate: .*does not trust.* -> .*NODE_EXTRA_CA_CERTS/, await front(byAddress), token],
    [/^failed certificate: .*is for DNS:home-box\.local, not for 127/, await front(byName), token, trusting],
    [
      /^failed certificate: .*has expired.*2021.*clock/,
      await front(fs.readFileSync(join(cwd, 'old.pem'))),
      token,
      trusting,
    ],
    [/^failed certificate: .*does not speak TLS/, box.url().replace('http', 'https')],
  );
});
