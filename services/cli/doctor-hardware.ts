/** `nas doctor --hardware`: has the box check itself, measures the network from here, and shows what was found. */
import { styleText } from 'node:util';
import { measure } from '../api/hardware/speed.ts';
import type { Reply } from '../api/table.ts';
import { byteSize } from '../plumbing/byte-size.ts';
import { connect, type GlobalOptions } from './connection.ts';
import { follow } from './jobs.ts';
import { plain } from './render.ts';

type Found = Reply<'operator/system/hardware'>;

const COLOURS = { ok: 'green', warning: 'yellow', failed: 'red', unknown: 'dim' } as const;
const TITLES = { box: 'The computer', disk: 'A disk', pool: 'The pool', network: 'The network' };

function show({ checks, disks }: Found): void {
  const titleOf = ({ part, disk = 0 }: Found['checks'][number]): string => {
    const { name, model, serial, size = 0 } = disks[disk - 1] ?? {};
    return name ? `Disk ${disk}: ${[name, model, serial, byteSize(size)].filter(Boolean).join(', ')}` : TITLES[part];
  };
  for (const [title, found] of Map.groupBy(checks, titleOf)) {
    console.log(styleText('bold', plain(title)));
    for (const { status, detail, fix } of found) {
      console.log(`  ${styleText(COLOURS[status], status.padEnd(8))} ${plain(detail)}`);
      if (fix) console.log(`${' '.repeat(11)}${plain(fix)}`);
    }
    console.log();
  }
  console.log('For a report without serial numbers, to pass on: nas doctor --report > report.txt');
}

/** Returns whether nothing failed. */
export async function checkHardware(options: GlobalOptions & { report?: boolean }): Promise<boolean> {
  const client = connect(options);
  const { job } = await client.call('operator/system/check_hardware');
  if (job) await follow(client, job);
  console.error('Measuring the network.');
  const found = await client.call('operator/system/hardware', await measure(client, new URL(client.url).hostname));
  const ok = found.checks.every(({ status }) => status !== 'failed');
  if (options.json)
    console.log(JSON.stringify(options.report ? { ok, report: found.report } : { ok, ...found }, null, 2));
  else if (options.report) process.stdout.write(found.report ?? '');
  else show(found);
  return ok;
}
