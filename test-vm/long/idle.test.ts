/** A box that is connected to, and not used, lets its disks sleep. */
import { setTimeout } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { MAIN } from '../../test/support/cli.ts';
import { eventually, guestBox, password } from '../../test/support/guest-box.ts';
import { laptop, openStdio } from '../../test/support/laptop.ts';

const MINUTE = 60_000;
/** What the control room's pages ask again and again. */
const POLLED = [
  'operator/gates/list',
  'operator/proposals/list',
  'operator/alerts/list',
  'operator/commits/unasked',
  'operator/shares/list',
  'operator/system/pool',
  'operator/system/jobs',
  'operator/backups/list',
];
const WHO = `
  date; zpool history -il nas | tail -15; tail -8 /proc/spl/kstat/zfs/nas/txgs; tail -30 /proc/spl/kstat/zfs/nas/reads
  find /srv/agent-nas \\( -newer /run/idle -o -anewer /run/idle \\) -printf '%p written %t, read %a\\n'
  journalctl --no-pager --since "@$(stat -c %Y /run/idle)" | tail -30`;

const box = guestBox();
const { owner, sh } = box;

test(
  'with a share open and an agent connected, 15 idle minutes neither read nor write the mirror',
  async () => {
    await box.boot([await box.flash(), await box.blank('LEFT'), await box.blank('RIGHT')]);
    await box.claim();
    await box.makePool(['LEFT', 'RIGHT']);
    const disks = await Promise.all(['LEFT', 'RIGHT'].map(box.disk));
    const counters = async () => {
      const lines = (await sh('cat /proc/diskstats')).split('\n').map((line) => line.trim().split(/ +/));
      return disks.map(({ name }) => {
        const [, , , reads, , readSectors, , writes, , writtenSectors, , , , , discards, , , , flushes] = lines.find(
          (line) => line[2] === name,
        );
        return { name, reads, readSectors, writes, writtenSectors, discards, flushes };
      });
    };

    await box.change(() => owner.write({ '/docs/plan.md': 'A plan\n' }));
    const { name, password: secret } = await owner.call('operator/shares/open', { person: 'owner', password });
    const inStep = async () =>
      expect((await owner.call('operator/shares/list')).shares).toMatchObject([{ state: 'in_step' }]);
    await eventually(inStep);
    await sh(`mkdir /run/share; mount -t cifs -o username=${name},password=${secret},soft //127.0.0.1/${name} /run/share
            echo before >/run/share/docs/saved.txt
            systemd-run --unit reader -p StandardInput=file:/run/share/docs/plan.md sleep infinity`);
    await eventually(async () => expect(await owner.read('/docs/saved.txt')).toBe('before\n'));
    const { env } = laptop({ NAS_URL: box.machine.url, NAS_TOKEN: (await box.hire({ ttl: '1d' })).token });
    const agent = await openStdio({ command: process.execPath, args: [MAIN, 'mcp'], env });
    expect(await agent.use('nas_write', { path: '/docs/draft.md', content: 'A draft\n' })).toMatchObject({
      isError: false,
    });
    await eventually(inStep);

    /** Ends early if a counter moves. */
    const idle = async (duration) => {
      const before = await counters();
      await sh('touch /run/idle');
      for (const end = performance.now() + duration; performance.now() < end; await setTimeout(20_000)) {
        for (const operation of POLLED) await owner.call(operation);
        await sh('ls /run/share/docs');
        const now = await counters();
        if (JSON.stringify(now) !== JSON.stringify(before))
          expect(now, (await box.machine.shell.attempt(WHO)).output).toEqual(before);
      }
    };
    await sh('echo 100 >/sys/module/zfs/parameters/zfs_read_history');
    // The branch is sealed, the index catches up, and ZFS writes out what all that freed.
    await eventually(() => idle(1.5 * MINUTE), 10 * MINUTE);
    await idle(15 * MINUTE);

    await sh('systemctl stop reader; echo after >/run/share/docs/saved.txt');
    await eventually(async () => expect(await owner.read('/docs/saved.txt')).toBe('after\n'));
    expect(await agent.use('nas_propose', { intent: 'Add a draft' })).toMatchObject({ isError: false });
    await eventually(async () => expect(await sh('cat /run/share/docs/draft.md')).toBe('A draft'));
  },
  60 * MINUTE,
);
