import type { Trouble } from '../alerts.ts';
import { start } from '../command.ts';
import { physicalDisks } from '../disks.ts';

interface Printed {
  smart_status?: { passed: boolean };
  ata_smart_attributes?: { table: { id: number; raw: { value: number } }[] };
  nvme_smart_health_information_log?: { media_errors: number; percentage_used: number };
  scsi_grown_defect_list?: number;
}

/** Reallocated, uncorrectable and pending sectors. A disk fails by these long before its own verdict changes. */
const TELLING_ATTRIBUTES = [5, 187, 197, 198];

/** What is wrong, from the output of `smartctl --json`. A disk without SMART has nothing wrong. */
export function smartWarning(json: string): string | undefined {
  const report = JSON.parse(json) as Printed;
  const nvme = report.nvme_smart_health_information_log;
  const bad = (report.ata_smart_attributes?.table ?? [])
    .filter(({ id }) => TELLING_ATTRIBUTES.includes(id))
    .reduce((sum, { raw }) => sum + (raw.value % 2 ** 16), nvme?.media_errors ?? report.scsi_grown_defect_list ?? 0);
  if (report.smart_status?.passed === false) return 'expects to fail';
  if (bad > 0) return `has ${bad} bad ${bad === 1 ? 'sector' : 'sectors'}`;
  return nvme && nvme.percentage_used >= 100 ? 'has had all the writes that it was made for' : undefined;
}

export async function smartTroubles(): Promise<Trouble[]> {
  const troubles: Trouble[] = [];
  for (const { name, model, serial } of await physicalDisks()) {
    // Its exit status is a set of flags, which the report repeats.
    const { stdout } = await start('smartctl', ['--json', '--health', '--attributes', `/dev/${name}`]);
    const warning = smartWarning(stdout || '{}');
    const subject = `${model ?? name} ${serial ?? ''}`.trim();
    if (warning)
      troubles.push({ kind: 'disk_worn', subject, message: `The disk ${subject} ${warning}. Replace it soon.` });
  }
  return troubles;
}
