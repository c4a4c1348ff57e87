/** A real folder, the image's own kernel drivers, is imported and renamed on ZFS. */
import { beforeAll, expect, test } from 'vitest';
import { lines } from '../../test/support/box.ts';
import { cli } from '../../test/support/cli.ts';
import { guestBox, password } from '../../test/support/guest-box.ts';
import { connectMcp } from '../../test/support/mcp.ts';
import { keepWorking } from '../../test/support/working.ts';

const box = guestBox();
const { owner, sh } = box;

beforeAll(async () => {
  await box.boot([await box.flash(), await box.blank('POOL', '3G')]);
  await box.claim();
  await box.makePool(['POOL']);
  await box.change(() => owner.write({ '/docs/a.md': lines(20) }));
});

test('an imported folder of thousands of files is renamed through MCP and merged, while a second agent works', async () => {
  const hashesIn = (folder) => sh(`cd ${folder}; find . -type f -print0 | sort -z | xargs -0 md5sum`);
  const main = '/srv/agent-nas/trees/*/files';
  await sh('zfs create -o mountpoint=/run/old nas/old; cp -R /usr/lib/modules/*/kernel/drivers/. /run/old');
  const hashes = await hashesIn('/run/old');
  const count = hashes.split('\n').length;
  expect(count).toBeGreaterThan(2000);
  expect(await box.done('operator/system/import', { dataset: 'nas/old', into: '/drivers', password })).toContain(
    `Files copied: ${count}.`,
  );

  const second = keepWorking(await box.hire({ grants: [{ path: '/docs', actions: ['write', 'propose'] }] }));
  await second.mergesAgain();
  const { use, client } = await connectMcp(box.machine.url, (await box.hire()).token);
  expect(await use('nas_write', { action: 'move', from: '/drivers', to: '/Controladores' })).toMatchObject({
    isError: false,
  });
  const { changes } = await use('nas_branch', { action: 'diff' });
  expect(changes).toMatchObject([{ kind: 'renamed', type: 'directory', from: '/drivers', path: '/Controladores' }]);
  const { error } = await use('nas_propose', { intent: 'Rename the drivers' });
  expect(error).toMatchObject({ code: 'gate_required' });
  await client.close();
  await second.mergesAgain();
  expect(await owner.names('/')).toContain('drivers');

  const { gate_id } = error.details;
  const { commit } = await owner.call('operator/gates/show', { gate_id });
  await owner.call('operator/gates/approve', { gate_id, commit, password });
  await second.mergesAgain();
  const notes = await second.stop();

  expect(await hashesIn(`${main}/Controladores`)).toBe(hashes);
  for (const names of [await owner.names('/'), (await sh(`ls ${main}`)).split('\n')])
    expect(names.filter((name) => ['drivers', 'Controladores'].includes(name))).toEqual(['Controladores']);
  expect(await owner.tree({}, '/docs/notes')).toEqual(notes);
  expect(await cli(box.machine.url, owner.token).json('fsck')).toMatchObject({ clean: true, problems: [] });
});
