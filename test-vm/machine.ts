/** Boots an image in QEMU. Its only network is QEMU's own, which reaches nothing, with forwards from loopback. */
import { once } from 'node:events';
import { copyFileSync, existsSync, readFileSync } from 'node:fs';
import { createServer, type AddressInfo } from 'node:net';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { execa, type ResultPromise } from 'execa';
import { Shell, SHELL_CREDENTIALS } from './shell.ts';

const FIRMWARE = { code: '/usr/share/OVMF/OVMF_CODE_4M.fd', variables: '/usr/share/OVMF/OVMF_VARS_4M.fd' };

export interface Disk {
  file: string;
  serial: string;
  format?: 'raw';
}

export interface MachineSettings {
  /** A folder for its firmware variables, console log and sockets. */
  dir: string;
  /** The first is booted. They appear as SATA disks, in order. */
  disks: Disk[];
  /** Some hosts accept KVM and then hang the guest, so emulation is the default. */
  kvm?: boolean;
  /** Gives the guest a root shell on a virtual serial port, by systemd credentials. The image itself has none. */
  shell?: boolean;
  /** A second network card, on a tap device of this name. */
  tap?: { name: string; mac: string };
  clock?: Date;
}

export async function blankDisk(file: string, serial: string, size: string): Promise<Disk> {
  await execa('qemu-img', ['create', '-f', 'qcow2', file, size]);
  return { file, serial };
}

/** As good as a stick with the image written to it, and the image is left unchanged. */
export async function flashedDisk(file: string, image: string): Promise<Disk> {
  await execa('qemu-img', ['create', '-f', 'qcow2', '-b', image, '-F', 'raw', file, '8G']);
  return { file, serial: 'SYSTEM' };
}

async function freePorts(count: number): Promise<number[]> {
  const servers = Array.from({ length: count }, () => createServer().listen(0, '127.0.0.1'));
  await Promise.all(servers.map((server) => once(server, 'listening')));
  const ports = servers.map((server) => (server.address() as AddressInfo).port);
  await Promise.all(servers.map((server) => once(server.close(), 'close')));
  return ports;
}

/** QEMU's options are separated by commas. */
const escaped = (path: string): string => path.replaceAll(',', ',,');

export class Machine {
  readonly url: string;
  readonly httpsPort: number;
  readonly shell: Shell;
  readonly #dir: string;
  readonly #qemu: ResultPromise<{ reject: false }>;

  static async start(settings: MachineSettings): Promise<Machine> {
    const [http = 0, https = 0] = await freePorts(2);
    return new Machine(settings, http, https);
  }

  private constructor({ dir, disks, kvm, shell, tap, clock }: MachineSettings, http: number, https: number) {
    const file = (name: string): string => escaped(join(dir, name));
    copyFileSync(FIRMWARE.variables, join(dir, 'variables.fd'));
    const options = [
      ['-machine', 'q35', '-m', '2048', '-smp', '2', '-nodefaults', '-display', 'none', '-device', 'virtio-rng-pci'],
      kvm ? ['-accel', 'kvm', '-cpu', 'host'] : ['-accel', 'tcg,thread=multi', '-cpu', 'Nehalem'],
      [
        '-drive',
        `if=pflash,format=raw,readonly=on,file=${FIRMWARE.code}`,
        '-drive',
        `if=pflash,format=raw,file=${file('variables.fd')}`,
      ],
      ['-serial', `file:${join(dir, 'console.log')}`, '-rtc', `base=${clock?.toISOString().slice(0, 19) ?? 'utc'}`],
      ['-netdev', `user,id=n0,restrict=on,hostfwd=tcp:127.0.0.1:${http}-:80,hostfwd=tcp:127.0.0.1:${https}-:443`],
      ['-device', 'virtio-net-pci,netdev=n0,romfile='],
      tap && [
        '-netdev',
        `tap,id=n1,ifname=${tap.name},script=no,downscript=no`,
        '-device',
        `virtio-net-pci,netdev=n1,romfile=,mac=${tap.mac}`,
      ],
      ...disks.map(({ file: disk, serial, format = 'qcow2' }, index) => [
        ...['-drive', `if=none,id=d${index},format=${format},file=${escaped(disk)}`],
        ...['-device', `ide-hd,drive=d${index},bus=ide.${index},serial=${serial}${index ? '' : ',bootindex=0'}`],
      ]),
      shell && [
        ...['-chardev', `socket,id=shell,server=on,wait=off,path=${file('shell.sock')}`],
        ...['-device', 'virtio-serial-pci', '-device', 'virtserialport,chardev=shell,name=shell'],
        ...SHELL_CREDENTIALS.flatMap((value) => ['-smbios', `type=11,value=${value}`]),
      ],
    ];
    this.#qemu = execa(
      'qemu-system-x86_64',
      options.flatMap((each) => each || []),
      { reject: false },
    );
    this.#dir = dir;
    this.url = `http://127.0.0.1:${http}`;
    this.httpsPort = https;
    this.shell = new Shell(join(dir, 'shell.sock'));
  }

  /** What it has printed on its serial console. */
  get console(): string {
    const log = join(this.#dir, 'console.log');
    return existsSync(log) ? readFileSync(log, 'utf8') : '';
  }

  get ended(): Promise<{ stderr: unknown }> {
    return this.#qemu;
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
    this.#qemu.kill('SIGKILL');
    await this.#qemu;
  }
}
