/** Figures for Prometheus. They hold no name of a file, a person or an agent. */
import { Gauge, Registry } from 'prom-client';
import type { DiskHealth } from '../protocol/health-verbs.ts';
import type { Call } from './call.ts';

export async function metricsFor(
  { box, host }: Call,
  token: string | undefined,
): Promise<{ type: string; text: string }> {
  box.metricsToken.require(token);
  const registry = new Registry();
  const gauge = (name: string, help: string, values: number | [Record<string, string>, number][]): void => {
    const rows: [Record<string, string>, number][] = typeof values === 'number' ? [[{}, values]] : values;
    const made = new Gauge({ name: `nas_${name}`, help, labelNames: Object.keys(rows[0]?.[0] ?? {}), registers: [] });
    for (const [labels, value] of rows) made.set(labels, value);
    if (rows.length) registry.registerMetric(made);
  };
  const { mainline, gates, branches, usage } = box;
  gauge('info', 'The version that is running', [[{ version: host.status().version, engine: usage.engineKind }, 1]]);
  gauge('available_bytes', 'Room that is left for files', await usage.available());
  gauge('gates_pending', 'Gates that wait for a person', gates.list('pending').length);
  gauge('branches', 'Live branches', branches.inState('active').length);
  gauge(
    'merges',
    "Merges into each tree's main",
    mainline.trees().map(({ id }) => [{ tree: id }, mainline.head(id).seq]),
  );
  gauge('memory_bytes', "The server's resident memory", process.memoryUsage.rss());

  const { system } = host;
  if (system) {
    const { health, members, usedShare, damaged } = await system.keeper.ask('poolHealth', {});
    gauge('pool_healthy', '1 while every disk is working', Number(health === 'ONLINE'));
    gauge('pool_used_ratio', 'How full the pool is', usedShare);
    gauge('pool_data_errors', 'Blocks that no disk holds intact', damaged);
    gauge(
      'disk_errors',
      'Read, write and checksum errors',
      members.map(({ label, errors }) => [{ disk: label }, errors]),
    );
    gauge('alerts', 'Alerts that stand', system.status().alerts.length);
  }
  if (system?.status().appliance) {
    const { disks } = await system.keeper.ask('diskHealth', {});
    const byDisk = (name: string, help: string, figure: (disk: DiskHealth) => number | undefined): void => {
      const rows = disks.flatMap((disk): [Record<string, string>, number][] => {
        const [value, { name: device, model, serial }] = [figure(disk), disk];
        return value === undefined ? [] : [[{ device, model, serial }, value]];
      });
      gauge(`disk_${name}`, help, rows);
    };
    byDisk('smart_healthy', 'Absent while it is unknown', ({ health }) =>
      health === 'unknown' ? undefined : Number(health === 'good'),
    );
    byDisk('temperature_celsius', 'As last read', ({ temperature }) => temperature);
    byDisk('power_on_hours', 'As last read', ({ hours }) => hours);
    byDisk('bad_sectors', 'Replaced or unreadable', ({ badSectors }) => badSectors);
    byDisk('read_timestamp_seconds', 'When SMART was last read', ({ readAt }) => readAt && readAt / 1000);
    const { backups } = await system.keeper.ask('backups', {});
    const times = backups.map(({ id, goodAt = 0 }): [Record<string, string>, number] => [
      { backup: id },
      goodAt / 1000,
    ]);
    gauge('backup_success_timestamp_seconds', 'When each backup last succeeded', times);
  }
  return { type: registry.contentType, text: await registry.metrics() };
}
