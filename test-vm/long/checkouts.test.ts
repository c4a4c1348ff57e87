/** A checkout on a pool that is not new: its tree has lost the first snapshot, and its room runs out. */
import { beforeAll, expect, test } from 'vitest';
import { eventually, guestBox, password } from '../../test/support/guest-box.ts';

const box = guestBox();
const { owner, sh } = box;
const kept = {};
const stateOf = async () => (await owner.call('operator/shares/list')).shares[0];
const smbclient = async (commands, input = 'true') => {
  const { name, password: secret } = kept.share;
  // Near a quota ZFS writes a transaction at a time, and those are slow under emulation.
  const words = `//127.0.0.1/${name} -t 600 -s /dev/null -U ${name}%${secret}`;
  return (await box.machine.shell.attempt(`${input} | smbclient ${words} -c '${commands}'`)).output;
};

beforeAll(async () => {
  await box.boot([await box.flash(), await box.blank('POOL', '3G')]);
  await box.claim();
  await box.makePool(['POOL']);
});

test("a member's checkout that starts from a full snapshot shows only her folders, and keeps that snapshot", async () => {
  const { base_commit: first } = await owner.call('branches/create', { name: 'first' });
  await owner.call('branches/switch', { branch: 'main' });
  await owner.call('branches/discard', { branch: 'first' });
  await box.change(() => owner.write({ '/ana/a': 'a', '/secret': 's' }));
  const [{ commit: origin }] = (await owner.call('operator/commits/list')).commits;
  await box.change(() => owner.write({ '/ana/b': 'b' }));
  await eventually(() => owner.call('operator/snapshots/purge', { commit: first, now: true, password }));
  await owner.call('operator/people/add', { name: 'ana', folders: ['/ana'], new_password: password, password });
  kept.share = await owner.call('operator/shares/open', { person: 'ana', password });
  await eventually(async () => expect(await stateOf()).toMatchObject({ state: 'in_step' }));
  expect(await sh('cd /srv/agent-nas/shares/c*; find files -type f | sort')).toBe('files/ana/a\nfiles/ana/b');
  expect(await sh('zfs list -Hro origin nas/agent-nas/shares')).toContain(`@${origin}`);
  await owner.fails('operator/snapshots/purge', { commit: origin, now: true, password }, 'invalid_request');
});

test("her saves stop short of the pool's reserve, and those that fitted reach main", async () => {
  const MiB = 2 ** 20;
  // The pool is made small from outside, since filling it for real would take minutes.
  const free = Number(await sh('zpool sync; zfs get -Hpo value available nas/agent-nas'));
  await sh(`zfs create -o mountpoint=none -o reservation=${free - (384 + 24) * MiB} nas/ballast`);
  await eventually(async () =>
    expect(Number(await sh('df --output=avail -B1 /srv/agent-nas/shares/c* | tail -1'))).toBeLessThan(32 * MiB),
  );
  expect(await smbclient('put - ana/fits', `head -c ${4 * MiB} /dev/urandom`)).not.toContain('NT_STATUS');
  await eventually(async () => expect((await owner.stat('/ana/fits'))?.size).toBe(4 * MiB));
  expect(await smbclient('put - ana/film', `head -c ${200 * MiB} /dev/urandom`)).toContain('DISK_FULL');
  expect(await smbclient('del ana/film')).not.toContain('NT_STATUS');
  await box.change(() => owner.write({ '/ana/c': 'c' }));
  await eventually(async () =>
    expect([await stateOf(), await owner.names('/ana')]).toMatchObject([{ state: 'in_step' }, ['a', 'b', 'c', 'fits']]),
  );
  await owner.expectClean();
});
