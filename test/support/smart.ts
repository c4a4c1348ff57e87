/** Outputs of `smartctl --json`, written after the schema of smartmontools 7.4, and disks for them to come from. */
const coded = (value) => ({ value, string: '' });

export const attribute = (id, name, string, value = parseInt(string)) => ({ id, name, raw: { value, string } });

export const refusal = (exit_status, string) => ({ smartctl: { exit_status, messages: [{ string }] } });

/** `tests` are pairs of a type and a status, newest first. */
export function ata({ exit = 0, attributes = [], tests = [], status = 0, degrees = 35, ...more } = {}) {
  const table = tests.map(([type, result]) => ({ type: coded(type), status: coded(result), lifetime_hours: 100 }));
  return {
    smartctl: { exit_status: exit },
    device: { type: 'sat', protocol: 'ATA' },
    in_smartctl_database: true,
    rotation_rate: 5400,
    smart_support: { available: true, enabled: true },
    smart_status: { passed: true },
    write_cache: { enabled: true },
    ata_smart_data: {
      self_test: { status: { ...coded(status), ...(status >> 4 === 15 && { remaining_percent: (status & 15) * 10 }) } },
      capabilities: { self_tests_supported: true },
    },
    ata_smart_attributes: { table: [attribute(1, 'Raw_Read_Error_Rate', '90000000'), ...attributes] },
    ata_smart_self_test_log: { standard: { revision: 1, count: table.length, ...(table.length && { table }) } },
    temperature: { current: degrees },
    power_on_time: { hours: 1200 },
    ...more,
  };
}

export function nvme({ exit = 0, tests = [], running = 0, ...log } = {}) {
  return {
    smartctl: { exit_status: exit },
    device: { type: 'nvme', protocol: 'NVMe' },
    smart_support: { available: true, enabled: true },
    smart_status: { passed: !log.critical_warning },
    nvme_smart_health_information_log: { critical_warning: 0, media_errors: 0, percentage_used: 3, ...log },
    nvme_self_test_log: {
      current_self_test_operation: coded(running),
      ...(running && { current_self_test_completion_percent: 25 }),
      table: tests.map(([code, result]) => ({ self_test_code: coded(code), self_test_result: coded(result) })),
    },
    temperature: { current: 41 },
    power_on_time: { hours: 77 },
  };
}

export function scsi({ tests = [], ...more } = {}) {
  return {
    smartctl: { exit_status: 0 },
    device: { type: 'scsi', protocol: 'SCSI' },
    rotation_rate: 7200,
    smart_support: { available: true, enabled: true },
    smart_status: { passed: true },
    temperature: { current: 38, drive_trip: 65 },
    scsi_grown_defect_list: 0,
    ...Object.fromEntries(
      tests.map(([code, result], at) => [`scsi_self_test_${at}`, { code: coded(code), result: coded(result) }]),
    ),
    ...more,
  };
}

export const BRIDGE = { id: '174c:55aa', driver: 'uas', megabits: 5000 };

/** A sound disk of the pool, as the keeper describes it after a check. */
export const checkedDisk = (fields) => ({
  name: 'sda',
  model: 'WDC WD40EFRX-68N32N0',
  serial: 'WD-WCC7K1234567',
  size: 4e12,
  connection: 'sata',
  role: 'pool',
  spins: true,
  health: 'good',
  causes: [],
  readAt: Date.now() - 3 * 3_600_000,
  temperature: 36,
  hours: 12_345,
  badSectors: 0,
  power: 'awake',
  canTest: true,
  identity: 'own',
  trims: false,
  flushed: true,
  caches: true,
  resets: 0,
  errors: 0,
  ...fields,
});

export const hardware = (fields) => ({
  checkedAt: Date.now(),
  version: '1.0.0',
  ups: { state: 'none' },
  board: 'Raspberry Pi 4 Model B Rev 1.5',
  processor: 'Cortex-A72',
  cores: 4,
  memory: 4e9,
  kernel: '6.12.63+deb13-arm64',
  zfs: '2.3.9-0+deb13u1',
  powerFaults: 0,
  disks: [checkedDisk()],
  links: [{ driver: 'bcmgenet', megabits: 1000, duplex: 'full' }],
  clockSynchronized: true,
  answersToName: true,
  poolTest: { outcome: 'passed', bytes: 2 ** 28, writeRate: 110e6, readRate: 150e6 },
  troubledMembers: 0,
  ...fields,
});
