/** Boots an image in QEMU. Its only network is QEMU's own, which reaches nothing, with forwards from loopback. */
import { once } from 'node:events';
import { copyFileSync, readFileSync, writeFileSync } from 'node:fs';
import { connect, createServer, type AddressInfo } from 'node:net';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { execa } from 'execa';
import type { Architecture } from '../image/board.ts';
import { Shell, SHELL_CREDENTIALS } from './shell.ts';

const PLATFORMS = {
  amd64: {
    program: 'qemu-system-x86_64',
    machine: 'q35',
    // On Intel's, Linux changes page tables at every system call, which is very slow to emulate.
    cpu: 'Nehalem,vendor=AuthenticAMD',
    bus: 'sata',
    code: '/usr/share/OVMF/OVMF_CODE_4M.fd',
    variables: '/usr/share/OVMF/OVMF_VARS_4M.fd',
  },
  arm64: {
    program: 'qemu-system-aarch64',
    machine: 'virt',
    cpu: 'cortex-a72',
    bus: 'scsi',
    code: '/usr/share/AAVMF/AAVMF_CODE.fd',
    variables: '/usr/share/AAVMF/AAVMF_VARS.fd',
  },
} as const;

const PORTS = { http: 80, https: 443, smb: 445, ssh: 2222, s3: 9000, s3Https: 9443, ownerSsh: 22 };
type Ports = Record<keyof typeof PORTS, number>;

/** Where a guest finds the one port of the host that it `reaches`. */
export const HOST_ADDRESS = '10.0.2.100';

export interface Disk {
  file: string;
  serial: string;
  format?: 'raw';
  bus?: 'sata' | 'scsi' | 'usb';
  /** What it tells the guest, on SATA or SCSI. An SSD's file gives up what is trimmed. */
  medium?: 'ssd' | 'spinning';
}

export interface MachineSettings {
  /** A folder for its firmware variables, console log and sockets. */
  dir: string;
  /** The first is booted. */
  disks: Disk[];
  /** Some hosts accept KVM and then hang the guest, so emulation is the default. */
  kvm?: boolean;
  /** Gives the guest a root shell on a virtual serial port, by systemd credentials. The image itself has none. */
  shell?: boolean;
  /** A second network card, on a tap device of this name. */
  tap?: { name: string; mac: string };
  clock?: Date;
  /** Emulation gets more done in two guests of one core than in one of two. */
  cpus?: number;
  architecture?: Architecture;
  /** A port of the host's loopback. */
  reaches?: number;
  /**
   * A restart of the guest gets a new QEMU, and so cannot keep a tap. In the old one, code that was translated for the
   * earlier boot can slow the firmware down for a quarter of an hour.
   */
  coldRestarts?: boolean;
}

export async function blankDisk(file: string, serial: string, size: string): Promise<Disk> {
  await execa('qemu-img', ['create', '-f', 'qcow2', file, size]);
  return { file, serial };
}

/** As good as a stick with the image written to it, and the image is left unchanged. */
export async function flashedDisk(file: string, image: string, size = '8G'): Promise<Disk> {
  await execa('qemu-img', ['create', '-f', 'qcow2', '-b', image, '-F', 'raw', file, size]);
  return { file, serial: 'SYSTEM' };
}

export async function freePorts(count: number): Promise<number[]> {
  const servers = Array.from({ length: count }, () => createServer().listen(0, '127.0.0.1'));
  await Promise.all(servers.map((server) => once(server, 'listening')));
  const ports = servers.map((server) => (server.address() as AddressInfo).port);
  await Promise.all(servers.map((server) => once(server.close(), 'close')));
  return ports;
}

/** QEMU's options are separated by commas. */
const escaped = (path: string): string => path.replaceAll(',', ',,');

function driveOf({ file, serial, format, medium }: Disk): string {
  const discard = medium === 'ssd' ? 'unmap' : 'ignore';
  // Killing QEMU loses nothing that the guest has flushed, so the host need not sync it too.
  return `if=none,id=drive-${serial},format=${format ?? 'qcow2'},cache=unsafe,discard=${discard},file=${escaped(file)}`;
}

const MEDIA = { ssd: ',rotation_rate=1', spinning: ',rotation_rate=7200,discard_granularity=0' };

function deviceOf({ serial, bus, medium }: Disk, index = 0): string {
  const kind = { sata: `ide-hd,bus=ide.${index}`, scsi: 'scsi-hd,bus=scsi.0', usb: 'usb-storage' }[bus ?? 'scsi'];
  return `${kind},id=${serial},drive=drive-${serial},serial=${serial}${medium ? MEDIA[medium] : ''}`;
}

function optionsOf(
  { dir, disks, kvm, shell, tap, clock, architecture = 'amd64', reaches, cpus = 2, coldRestarts }: MachineSettings,
  ports: Ports,
): string[] {
  const file = (name: string): string => escaped(join(dir, name));
  const { machine, cpu, code, bus } = PLATFORMS[architecture];
  const forwards = Object.entries(PORTS).map(
    ([name, port]) => `hostfwd=tcp:127.0.0.1:${ports[name as keyof Ports]}-:${port}`,
  );
  if (reaches) forwards.push(`guestfwd=tcp:${HOST_ADDRESS}:${reaches}-cmd:socat - TCP:127.0.0.1:${reaches}`);
  const options = [
    ['-machine', machine, '-m', '2048', '-smp', String(cpus), '-nodefaults', '-display', 'none'],
    kvm ? ['-accel', 'kvm', '-cpu', 'host'] : ['-accel', 'tcg,thread=multi', '-cpu', cpu],
    ['-drive', `if=pflash,format=raw,readonly=on,file=${code}`],
    ['-drive', `if=pflash,format=raw,file=${file('variables.fd')}`],
    [
      '-chardev',
      `socket,id=console,server=on,wait=off,path=${file('console.sock')},logappend=on,logfile=${file('console.log')}`,
    ],
    ['-serial', 'chardev:console', '-monitor', `unix:${file('monitor.sock')},server=on,wait=off`],
    ['-rtc', `base=${clock?.toISOString().slice(0, 19) ?? 'utc'}`],
    ['-netdev', `user,id=n0,restrict=on,${forwards.join(',')}`, '-device', 'virtio-net-pci,netdev=n0,romfile='],
    tap && ['-netdev', `tap,id=n1,ifname=${tap.name},script=no,downscript=no`],
    tap && ['-device', `virtio-net-pci,netdev=n1,romfile=,mac=${tap.mac}`],
    ['virtio-rng-pci', 'virtio-scsi-pci,id=scsi', 'qemu-xhci'].flatMap((device) => ['-device', device]),
    ...disks.map((disk, index) => [
      '-drive',
      driveOf(disk),
      '-device',
      deviceOf({ bus, ...disk }, index) + (index ? '' : ',bootindex=0'),
    ]),
    coldRestarts && ['-no-reboot'],
    shell && [
      '-chardev',
      `socket,id=shell,server=on,wait=off,path=${file('shell.sock')}`,
      '-device',
      'virtio-serial-pci',
      '-device',
      'virtserialport,chardev=shell,name=shell',
      ...SHELL_CREDENTIALS.flatMap((value) => ['-smbios', `type=11,value=${value}`]),
    ],
  ];
  return options.flatMap((each) => each || []);
}

export class Machine {
  readonly url: string;
  readonly ports: Ports;
  readonly shell: Shell;
  readonly ended: Promise<{ stderr: unknown }>;
  readonly #dir: string;
  readonly #power = new AbortController();
  #disks: Disk[];

  static async start(settings: MachineSettings): Promise<Machine> {
    const free = await freePorts(Object.keys(PORTS).length);
    return new Machine(settings, Object.fromEntries(Object.keys(PORTS).map((name, at) => [name, free[at]])) as Ports);
  }

  private constructor(settings: MachineSettings, ports: Ports) {
    this.#dir = settings.dir;
    this.#disks = settings.disks;
    this.ports = ports;
    this.url = `http://127.0.0.1:${ports.http}`;
    this.shell = new Shell(join(this.#dir, 'shell.sock'));
    this.ended = this.#run(settings);
  }

  async #run(settings: MachineSettings): Promise<{ stderr: unknown }> {
    const { program, variables } = PLATFORMS[settings.architecture ?? 'amd64'];
    copyFileSync(variables, join(this.#dir, 'variables.fd'));
    writeFileSync(join(this.#dir, 'console.log'), '');
    for (;;) {
      const result = await execa(program, optionsOf({ ...settings, disks: this.#disks }, this.ports), {
        reject: false,
        cancelSignal: this.#power.signal,
        killSignal: 'SIGKILL',
      });
      if (result.failed || !/reboot: Restarting system\s*$/.test(this.console)) return result;
    }
  }

  async plug(disk: Disk): Promise<void> {
    await this.#send('monitor', `drive_add 0 ${driveOf(disk)}\ndevice_add ${deviceOf(disk)}\n`);
    this.#disks = [...this.#disks.filter(({ serial }) => serial !== disk.serial), { bus: 'scsi', ...disk }];
  }

  /** A SATA disk cannot be pulled. */
  async pull({ serial }: Disk): Promise<void> {
    await this.#send('monitor', `device_del ${serial}\n`);
    this.#disks = this.#disks.filter((disk) => disk.serial !== serial);
  }

  /** At its serial console. */
  async type(line: string): Promise<void> {
    await this.#send('console', `${line}\r`);
  }

  async #send(socket: string, text: string): Promise<void> {
    const connection = connect(join(this.#dir, `${socket}.sock`)).resume();
    connection.write(text);
    await setTimeout(2000);
    connection.destroy();
  }

  /** What it has printed on its serial console. */
  get console(): string {
    return readFileSync(join(this.#dir, 'console.log'), 'utf8');
  }

  /** The box's status, once it answers. */
  async answering(limit = 15 * 60_000): Promise<{ name: string; state: string }> {
    let stopped: unknown;
    void this.ended.then(({ stderr }) => (stopped = stderr ?? ''));
    for (
      const start = performance.now();
      stopped === undefined && performance.now() - start < limit;
      await setTimeout(1000)
    ) {
      this.shell.open();
      const response = await fetch(`${this.url}/v1/box/status`, {
        method: 'POST',
        signal: AbortSignal.timeout(5000),
      }).catch(() => undefined);
      if (response?.ok) return (await response.json()) as { name: string; state: string };
    }
    throw new Error(
      `The box did not come up. QEMU: ${JSON.stringify(stopped)}. Its console ends:\n${this.console.slice(-3000)}`,
    );
  }

  /** The guest's memory, and all that it has not sent to its disks, is lost. */
  async cutPower(): Promise<void> {
    this.shell.close();
    this.#power.abort();
    await this.ended;
  }
}
