/** The verbs about the disks' health, and the check of the hardware. None of them changes what is stored. */
import { z } from 'zod';

const verb = z.strictObject;

export const TEST_KINDS = ['short', 'long'] as const;
export const TEST_RESULTS = ['passed', 'failed', 'interrupted'] as const;
export const DISK_VERDICTS = ['good', 'warning', 'failing', 'unknown'] as const;
export const DISK_CAUSES = ['failing', 'test_failed', 'bad_sectors', 'worn_out', 'hot'] as const;
export const UNREADABLE = ['not_read', 'bridge', 'no_smart', 'no_answer'] as const;
export const CONNECTIONS = ['sata', 'usb', 'nvme', 'scsi', 'card', 'other'] as const;
export const DISK_ROLES = ['pool', 'system', 'other'] as const;

/** A disk that starts more often than this wears out. */
export const SHORTEST_STANDBY = 5 * 60_000;

export const HEALTH_VERBS = {
  diskHealth: verb({}),
  selfTest: verb({ disk: z.string().max(300), kind: z.enum(TEST_KINDS) }),
  setStandby: verb({ after: z.int().min(SHORTEST_STANDBY).optional() }),
  checkHardware: verb({}),
  hardware: verb({}),
};

export type TestKind = (typeof TEST_KINDS)[number];
export type DiskCause = (typeof DISK_CAUSES)[number];
export type Unreadable = (typeof UNREADABLE)[number];

export interface SelfTest {
  kind: TestKind;
  result: (typeof TEST_RESULTS)[number];
}

export interface DiskHealth {
  name: string;
  model: string;
  serial: string;
  size: number;
  connection: (typeof CONNECTIONS)[number];
  role: (typeof DISK_ROLES)[number];
  /** Its guid in the pool. */
  member?: string;
  spins: boolean;
  health: (typeof DISK_VERDICTS)[number];
  causes: DiskCause[];
  /** Why the latest try gave no reading. The figures are then those of `readAt`. */
  unreadable?: Unreadable;
  readAt?: number;
  temperature?: number;
  hours?: number;
  badSectors?: number;
  power: 'awake' | 'asleep' | 'refused';
  canTest: boolean;
  testing?: { progress?: number };
  /** It has a time if the box started it. */
  lastTest?: SelfTest & { at?: number };
}

export interface UsbLink {
  /** Vendor and product, as in 174c:55aa. */
  id: string;
  driver: string;
  megabits: number;
}

export interface CheckedDisk extends DiskHealth {
  usb?: UsbLink;
  identity: 'own' | 'shared' | 'missing';
  trims: boolean;
  /** Linux tells it to empty its cache. */
  flushed: boolean;
  /** What the disk itself says of its write cache. */
  caches?: boolean;
  /** In the kernel's log, since the box started. */
  resets: number;
  errors: number;
}

export type PoolTest =
  | { outcome: 'passed'; bytes: number; writeRate: number; readRate: number }
  | { outcome: 'no_pool' | 'no_space' | 'differs' | 'stuck' | 'error' };

export interface Hardware {
  checkedAt: number;
  board: string;
  processor: string;
  cores: number;
  memory: number;
  kernel: string;
  zfs: string;
  /** Times that the kernel has found the supply too weak. */
  powerFaults: number;
  disks: CheckedDisk[];
  /** The wired cards that have a link. */
  links: { driver: string; megabits?: number; duplex?: string }[];
  clockSynchronized: boolean;
  answersToName: boolean;
  poolTest: PoolTest;
  /** The pool's disks that are out or have given errors. A mirror hides those from the test. */
  troubledMembers: number;
}

export interface HealthOutputs {
  diskHealth: { disks: DiskHealth[]; standby?: number; trimmedAt?: number };
  /** What the latest check found, if one has ended since the box started. */
  hardware: Hardware | undefined;
}
