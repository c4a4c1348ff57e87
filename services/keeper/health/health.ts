/** Wires the disks' watch, TRIM and the check of the hardware to their verbs. */
import { uptime } from 'node:os';
import { join } from 'node:path';
import { repeat } from '../../plumbing/repeat.ts';
import type { Hardware, HEALTH_VERBS } from '../../protocol/health-verbs.ts';
import type { Handlers, PoolHealth, Stage, Status } from '../../protocol/verbs.ts';
import type { Alerts } from '../alerts.ts';
import { poolStatus } from '../care/pool-status.ts';
import { command } from '../command.ts';
import type { Jobs, Report } from '../jobs.ts';
import type { Pool } from '../pool.ts';
import { RecordFile } from '../record.ts';
import { Drives } from './drives.ts';
import { faultsOf, powerFaultsIn } from './kernel-log.ts';
import { answersTo, boardFacts, wiredLinks } from './machine.ts';
import { membersOn, trim } from './members.ts';
import { PoolTester, removeScratch } from './pool-test.ts';
import { isDue } from './schedule.ts';
import { runSmartctl } from './smartctl.ts';
import { DiskWatch } from './watch.ts';
import type { WatchedDisk } from './watched-disk.ts';

interface Parts {
  state: string;
  pool: Pool;
  alerts: Alerts;
  jobs: Jobs;
  status: () => Status;
}

export type HealthVerb = keyof typeof HEALTH_VERBS;

export interface Health {
  handlers: Pick<Handlers, HealthVerb>;
  /** `hour` gives the local one. */
  tend(hour: () => number): void;
}

export function openHealth({ state, pool, alerts, jobs, status }: Parts): Health {
  const isImported = (): boolean => ['online', 'locked'].includes(pool.state);
  const poolHealth = async (): Promise<PoolHealth | undefined> => (isImported() ? poolStatus(pool.name) : undefined);
  const isScanning = async (): Promise<boolean> => (await poolHealth())?.scan?.running ?? false;
  const drives = new Drives();
  const watch = new DiskWatch({
    file: join(state, 'disks.json'),
    drives,
    alerts,
    isScanning,
    smartctl: runSmartctl,
    now: Date.now,
    uptime: () => uptime() * 1000,
  });
  const trims = new RecordFile<{ triedAt?: number; trimmedAt?: number }>(join(state, 'trim.json'), {});
  const tester = new PoolTester();
  let found: Hardware | undefined;
  pool.preparations.push((name) => removeScratch(name).catch((error: Error) => console.error(error.message)));

  async function membersOf(disks: WatchedDisk[]): Promise<Map<string, string>> {
    const present = disks.map(({ drive }) => drive);
    return isImported() ? membersOn(pool.name, present) : new Map();
  }

  async function tendTrim(hour: number): Promise<void> {
    const { triedAt } = trims.value;
    if (!isImported()) return;
    if (triedAt === undefined) return trims.update({ triedAt: Date.now() });
    if (!isDue('trim', triedAt, Date.now(), hour) || (await isScanning())) return;
    trims.update({ triedAt: Date.now() });
    if (await trim(pool.name, await drives.list())) trims.update({ trimmedAt: Date.now() });
  }

  async function check(report: Report): Promise<Stage> {
    report({ stage: 'check_disks', message: 'Asking the disks' }, 0.1);
    const disks = await watch.examine();
    report({ stage: 'check_pool', message: 'Writing to the pool, and reading it back' }, 0.4);
    const poolTest =
      pool.state === 'online'
        ? await tester.test(pool.name)
        : ({ outcome: pool.state === 'suspended' ? 'stuck' : 'no_pool' } as const);
    const isStuck = poolTest.outcome === 'stuck';
    const members = isStuck ? undefined : await membersOf(disks);
    const health = isStuck ? undefined : await poolHealth();
    // Last, so that it has what the test's load brought on.
    const log = (await command('dmesg', ['--notime'])).split('\n');
    const { name, clockSynchronized } = status();
    found = {
      checkedAt: Date.now(),
      ...boardFacts(),
      powerFaults: powerFaultsIn(log),
      disks: disks.map((disk) => {
        const { name, usb, identity, trims, flushed } = disk.drive;
        const caches = disk.kept.reading?.caches;
        return {
          ...disk.describe(members?.get(name)),
          usb,
          identity,
          trims,
          flushed,
          caches,
          ...faultsOf(disk.drive, log),
        };
      }),
      links: wiredLinks(),
      clockSynchronized,
      answersToName: await answersTo(name),
      poolTest,
      troubledMembers: health?.members.filter(({ state, errors }) => state !== 'ONLINE' || errors).length ?? 0,
    };
    return { stage: 'check_done', message: 'See what it found with: nas system hardware' };
  }

  return {
    handlers: {
      async diskHealth() {
        const disks = await watch.disks();
        const members = await membersOf(disks);
        return {
          disks: disks.map((disk) => disk.describe(members.get(disk.drive.name))),
          standby: watch.standby,
          trimmedAt: trims.value.trimmedAt,
        };
      },
      selfTest: ({ disk, kind }) => watch.startTest(disk, kind),
      setStandby: ({ after }) => watch.setStandby(after),
      checkHardware() {
        jobs.requireIdle('restore');
        jobs.start('check', check);
      },
      hardware: () => found,
    },
    tend(hour) {
      // Disks that are coming back from a reset are better left in peace.
      repeat(30_000, () => (pool.state === 'suspended' ? undefined : watch.tend(hour())));
      repeat(60_000, () => tendTrim(hour()));
    },
  };
}
