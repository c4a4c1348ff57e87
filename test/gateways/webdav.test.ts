import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { scratch, startBox } from '../support/box.ts';
import { dav, davNames, runClient } from '../support/clients.ts';

const grants = [{ path: '/docs', actions: ['write', 'propose'] }];

async function busyBox() {
  const box = await startBox({ files: { '/docs/a é.md': 'a', '/docs/old': 'old', '/secret/s': 's' } });
  const agent = await box.agent({ grants });
  await (await agent.write({ '/docs/merged': 'merged' })).propose({ intent: 'Add one' });
  await (await agent.write({ '/docs/new': 'new' })).delete('/docs/old');
  await agent.gated({ intent: 'Tidy\nChanges: none' });
  return { box, agent };
}

test('rclone reads main, a pending proposal and a run, with their summaries', async () => {
  const { box, agent } = await busyBox();
  const env = {
    RCLONE_WEBDAV_URL: `${box.url()}/dav`,
    RCLONE_WEBDAV_USER: 'any',
    RCLONE_WEBDAV_PASS: (await runClient('rclone', ['obscure', agent.token])).stdout,
  };
  const rclone = async (...words) => (await runClient('rclone', words, env)).stdout;
  const paths = (await rclone('lsf', '-R', '--files-only', ':webdav:')).split('\n');
  expect(paths.map((path) => path.replace(/cleo [^/]+/, 'cleo')).sort()).toEqual([
    'main/docs/a é.md',
    'main/docs/merged',
    'main/docs/old',
    'proposals/cleo/Summary.txt',
    'proposals/cleo/files/docs/new',
    'runs/cleo/Summary.txt',
    'runs/cleo/merged/docs/merged',
    'runs/cleo/unmerged/docs/new',
  ]);
  const cat = (pattern) => rclone('cat', `:webdav:${paths.find((path) => pattern.test(path))}`);
  expect(await cat(/^proposals.*Summary/)).toMatch(
    /cleo asks to merge[^]*Tidy.Changes: none[^]*^Changes: 1 deleted, 1 added/m,
  );
  expect(await cat(/^runs.*Summary/)).toMatch(/by itself[^]*Add one[^]*Not merged/);
  expect([await cat(/files\/docs\/new/), await cat(/a é/)]).toEqual(['new', 'a']);
});

test('cadaver lists and reads, and cannot write', async () => {
  const { box, agent } = await busyBox();
  const HOME = scratch();
  writeFileSync(join(HOME, '.netrc'), `machine 127.0.0.1 login any password ${agent.token}\n`);
  const { all } = await runClient(
    'cadaver',
    [`${box.url()}/dav/`],
    { HOME, PAGER: 'cat' },
    'ls\ncd main/docs\nls\ncat old\nmkcol x\nquit\n',
  );
  expect(all).toMatch(/Coll: +main[^]*Coll: +runs[^]*merged +6[^]*old[^]*403/);
});

test('every write method gets 403, and a stranger 401', async () => {
  const { box, agent } = await busyBox();
  for (const method of ['PUT', 'POST', 'PATCH', 'DELETE', 'MKCOL', 'COPY', 'MOVE', 'PROPPATCH', 'LOCK', 'UNLOCK'])
    expect((await dav(agent, 'main/docs/old', { method })).status, method).toBe(403);
  const refused = await fetch(`${box.url()}/dav/`, { method: 'PROPFIND' });
  expect([refused.status, refused.headers.get('www-authenticate')]).toEqual([401, expect.stringContaining('Basic')]);
  expect((await dav(agent, 'main', { method: 'PROPFIND', headers: { depth: '1' }, body: '<propfind' })).status).toBe(
    400,
  );
});

test("the server's root answers Explorer's probes, and tells a stranger nothing", async () => {
  const { box, agent } = await busyBox();
  const probe = (method, headers) =>
    fetch(`${box.url()}/`, { method, headers: { 'user-agent': 'Microsoft-WebDAV-MiniRedir/10.0.22621', ...headers } });
  const offer = await probe('OPTIONS');
  expect([offer.status, Object.fromEntries(offer.headers), await offer.text()]).toEqual([
    200,
    expect.objectContaining({ dav: '1', 'ms-author-via': 'DAV', allow: expect.stringContaining('PROPFIND') }),
    '',
  ]);
  const login = (token) => ({ authorization: `Basic ${btoa(`any:${token}`)}` });
  for (const headers of [{}, login(`nas_lease_${'a'.repeat(43)}`)]) {
    const refused = await probe('PROPFIND', { depth: '1', ...headers });
    expect([refused.status, refused.headers.get('www-authenticate')]).toEqual([401, expect.stringContaining('Basic')]);
    expect(await refused.text()).not.toContain('href');
  }
  for (const [depth, folders] of [
    ['0', ['/']],
    ['1', ['/', '/dav/']],
  ]) {
    const listing = await probe('PROPFIND', { depth, ...login(agent.token) });
    const found = [...(await listing.text()).matchAll(/<D:href>(.*?)<.*?<D:collection/gs)].map(([, href]) => href);
    expect([listing.status, found]).toEqual([207, folders]);
  }
});

test('a lease sees only its own, and the owner everything', async () => {
  const { box } = await busyBox();
  const other = await box.agent({ role: 'nosy', grants });
  expect([await davNames(other, 'main'), await davNames(other, 'proposals')]).toEqual([['docs'], []]);
  expect(await davNames(other, 'runs')).toEqual([expect.stringMatching(/^nosy /)]);
  expect((await dav(other, 'main/secret/s')).status).toBe(404);
  expect(await davNames(box.owner, 'main')).toEqual(['docs', 'secret']);
  expect(await davNames(box.owner, 'proposals')).toHaveLength(1);
});

test('a folder that takes several slices is listed whole', async () => {
  const names = Array.from({ length: 450 }, (_, index) => `file ${index}`).sort();
  const box = await startBox({ files: Object.fromEntries(names.map((name) => [`/docs/${name}`, name])) });
  expect((await davNames(await box.agent({ grants }), 'main/docs')).sort()).toEqual(names);
});
