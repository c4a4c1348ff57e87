/** What the output of `smartctl --json` means, for ATA, NVMe and SCSI disks. */
import type { SelfTest } from '../../protocol/health-verbs.ts';

interface Coded {
  value: number;
}

export interface Printed {
  smartctl?: { exit_status?: number; messages?: { string: string }[] };
  device?: { protocol?: string };
  in_smartctl_database?: boolean;
  rotation_rate?: number;
  smart_support?: { available?: boolean; enabled?: boolean };
  smart_status?: { passed?: boolean };
  temperature?: { current?: number };
  power_on_time?: { hours?: number };
  write_cache?: { enabled?: boolean };
  ata_smart_data?: {
    self_test?: { status?: Coded & { remaining_percent?: number } };
    capabilities?: { self_tests_supported?: boolean };
  };
  ata_smart_attributes?: { table?: { name: string; raw: { string: string } }[] };
  ata_smart_self_test_log?: { standard?: { table?: { type: Coded; status: Coded }[] } };
  nvme_smart_health_information_log?: { critical_warning: number; media_errors: number; percentage_used: number };
  nvme_self_test_log?: {
    current_self_test_operation?: Coded;
    current_self_test_completion_percent?: number;
    table?: ({ self_test_code: Coded; self_test_result: Coded } | null)[];
  };
  scsi_grown_defect_list?: number;
  scsi_percentage_used_endurance_indicator?: number;
  [test: `scsi_self_test_${number}`]: { code: Coded; result: Coded } | undefined;
}

export interface Reading {
  /** By the disk's own judgement. */
  failing: boolean;
  badSectors: number;
  wornOut: boolean;
  temperature?: number;
  /** By the disk's own limit. */
  overheated: boolean;
  hours?: number;
  spins?: boolean;
  caches?: boolean;
  canTest: boolean;
  testing?: { progress?: number };
  /** Absent if the log of self-tests could not be read. A failure stands until a later long test passes. */
  tests?: { last?: SelfTest; failed: boolean };
}

/** The bits of smartctl's exit status. The higher ones tell of the past, or repeat the logs. */
export const EXIT = { usage: 1, unopened: 2, commandFailed: 4, failing: 8, pastThreshold: 16 };

const NVME_TOO_HOT = 2;
const RUNNING = 15;

/**
 * Makers use one id for different things: 198 is the gigabytes read on some SSDs. smartctl names each after its database.
 * A disk fails by these long before its own verdict changes.
 */
const REPLACED = ['Reallocated_Sector_Ct', 'Reallocate_NAND_Blk_Cnt', 'Reallocated_Block_Count', 'Retired_Block_Count'];
const REPORTED = ['Reported_Uncorrect', 'Uncorrectable_Error_Cnt'];
const UNREAD = ['Current_Pending_Sector', 'Pending_Sector_Count', 'Offline_Uncorrectable', 'Uncorrectable_Sector_Ct'];

function badAtaSectors({ ata_smart_attributes, rotation_rate, in_smartctl_database }: Printed): number {
  // `raw.value` is all 48 bits. The string begins with the part of them that is the count.
  const most = (names: string[]): number =>
    Math.max(
      0,
      ...(ata_smart_attributes?.table ?? []).map(
        ({ name, raw }) => (names.includes(name) && parseInt(raw.string)) || 0,
      ),
    );
  // An SSD that the database lacks is given a hard disk's names.
  const isGuessed = rotation_rate === 0 && !in_smartctl_database;
  // One sector that cannot be read shows in several attributes.
  return most(REPLACED) + most(isGuessed ? REPORTED : [...REPORTED, ...UNREAD]);
}

function testOf(isLong: boolean, code: number, firstFailure: number, lastFailure: number): SelfTest {
  const failed = code >= firstFailure && code <= lastFailure;
  return { kind: isLong ? 'long' : 'short', result: code === 0 ? 'passed' : failed ? 'failed' : 'interrupted' };
}

/** Those that have ended, newest first. */
function loggedTests(printed: Printed): SelfTest[] | undefined {
  const { ata_smart_self_test_log: ata, nvme_self_test_log: nvme } = printed;
  if (ata?.standard)
    return (ata.standard.table ?? [])
      .filter(({ type, status }) => type.value !== 0 && status.value >> 4 !== RUNNING)
      .map(({ type, status }) => testOf((type.value & 0x7f) === 2, status.value >> 4, 3, 8));
  if (nvme)
    return (nvme.table ?? []).flatMap((row) =>
      row ? testOf(row.self_test_code.value === 2, row.self_test_result.value, 5, 7) : [],
    );
  if (!printed.scsi_self_test_0) return undefined;
  return Array.from({ length: 20 }, (_, at) => printed[`scsi_self_test_${at}`]).flatMap((row) =>
    row && row.result.value !== RUNNING ? testOf([2, 6].includes(row.code.value), row.result.value, 3, 7) : [],
  );
}

function runningTest({ ata_smart_data, nvme_self_test_log: nvme, scsi_self_test_0 }: Printed): Reading['testing'] {
  const ata = ata_smart_data?.self_test?.status;
  if (ata && ata.value >> 4 === RUNNING) return { progress: 1 - (ata.remaining_percent ?? 100) / 100 };
  if (nvme?.current_self_test_operation?.value)
    return { progress: (nvme.current_self_test_completion_percent ?? 0) / 100 };
  return scsi_self_test_0?.result.value === RUNNING ? {} : undefined;
}

/** Undefined unless the disk gave enough to be called healthy, or said that it is not. */
export function readingOf(printed: Printed): Reading | undefined {
  const { smartctl, device, smart_support, smart_status, nvme_smart_health_information_log: nvme } = printed;
  const status = smartctl?.exit_status ?? EXIT.usage;
  if (status & (EXIT.usage | EXIT.unopened)) return undefined;
  const failing = nvme
    ? (nvme.critical_warning & ~NVME_TOO_HOT) !== 0
    : smart_status?.passed === false || (status & (EXIT.failing | EXIT.pastThreshold)) !== 0;
  // Many USB bridges fail one command and pass the rest, so `commandFailed` alone condemns no reading.
  const isWhole =
    device?.protocol === 'SCSI'
      ? smart_support?.enabled && smart_status
      : (nvme ?? printed.ata_smart_attributes?.table?.length);
  if (!failing && !isWhole) return undefined;

  const tests = loggedTests(printed);
  const decisive = tests?.find(({ kind, result }) => result === 'failed' || (kind === 'long' && result === 'passed'));
  return {
    failing,
    badSectors: nvme?.media_errors ?? printed.scsi_grown_defect_list ?? badAtaSectors(printed),
    wornOut: (nvme?.percentage_used ?? printed.scsi_percentage_used_endurance_indicator ?? 0) >= 100,
    // A disk with no sensor says 0.
    temperature: printed.temperature?.current || undefined,
    overheated: ((nvme?.critical_warning ?? 0) & NVME_TOO_HOT) !== 0,
    hours: printed.power_on_time?.hours,
    spins: nvme ? false : printed.rotation_rate === undefined ? undefined : printed.rotation_rate > 0,
    caches: printed.write_cache?.enabled,
    canTest: printed.ata_smart_data?.capabilities?.self_tests_supported ?? (!!tests || device?.protocol === 'SCSI'),
    testing: runningTest(printed),
    tests: tests && { last: tests[0], failed: decisive?.result === 'failed' },
  };
}
