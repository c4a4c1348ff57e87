/** Turns a copy of the Debian root into the product's. */
import { hash } from 'node:crypto';
import { cpSync, globSync, mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ARCHITECTURES, CHECKOUT, type Board } from './board.ts';
import { cached, run } from './steps.ts';

/** What Debian's installation makes for one machine, and each box must make for itself or do without. */
const IDENTITY = [
  'etc/hostname',
  'etc/hostid',
  'etc/resolv.conf',
  'etc/localtime',
  'etc/ssh/ssh_host_*',
  'etc/zfs/zpool.cache',
  'etc/apt/sources.list',
  'etc/apt/sources.list.d',
];
/** There is no login, and the root is read-only and already set up. */
const MASKED = [
  'getty@.service',
  'serial-getty@.service',
  'autovt@.service',
  'console-getty.service',
  'debug-shell.service',
  'systemd-firstboot.service',
  'systemd-machine-id-commit.service',
  'systemd-update-done.service',
  'ldconfig.service',
  'systemd-sysusers.service',
  'systemd-hwdb-update.service',
  'systemd-journal-catalog-update.service',
  // The keeper starts units of its own for these, with its settings, and NFSv4 needs no helpers.
  'smbd.service',
  'nmbd.service',
  'nfs-ganesha.service',
  'wsdd2.service',
  'rpcbind.service',
  'rpcbind.socket',
  'rpc-statd.service',
  'rpc-statd-notify.service',
  'nfs-client.target',
  'ssh.service',
  'ssh.socket',
  'sshd-keygen.service',
  'smartmontools.service',
];

/** The pinned Node, or the one in an official tarball. Returns its version. */
export async function installNode(root: string, board: Board, tarball: string | undefined): Promise<string> {
  const pins = JSON.parse(readFileSync(join(CHECKOUT, 'bin/node-pins.json'), 'utf8')) as {
    npm: Record<string, { package: string; version: string; integrity: string }>;
  };
  const platform = `linux-${ARCHITECTURES[board.architecture].node}`;
  const pin = pins.npm[platform];
  if (!tarball && pin) {
    const name = `${pin.package}-${pin.version}.tgz`;
    const dir = await cached(pin.package, pin.version, `Fetching Node ${pin.version}`, async (cwd) => {
      await run('npm', ['pack', '--ignore-scripts', `${pin.package}@${pin.version}`], { cwd });
    });
    tarball = join(dir, name);
    if (`sha512-${hash('sha512', readFileSync(tarball), 'base64')}` !== pin.integrity)
      throw new Error(`${tarball} is not the pinned Node.`);
  }
  if (!tarball) throw new Error(`No Node is pinned for ${platform}. Give one with --node.`);
  await run('tar', [
    '-xf',
    tarball,
    '-C',
    join(root, 'usr/local'),
    '--no-same-owner',
    '--strip-components=1',
    '--wildcards',
    '*/bin/node',
  ]);
  const version = await run('chroot', [root, '/usr/local/bin/node', '--version']);
  if (parseInt(version.slice(1)) < 24) throw new Error(`That is Node ${version}, and the box needs 24 or later.`);
  return version;
}

export async function installProduct(root: string, board: Board): Promise<void> {
  const lock = readFileSync(join(CHECKOUT, 'package-lock.json'));
  const dependencies = await cached(
    `modules-${board.architecture}`,
    hash('sha256', lock).slice(0, 16),
    'Installing npm packages',
    async (cwd) => {
      for (const name of ['package.json', 'package-lock.json']) cpSync(join(CHECKOUT, name), join(cwd, name));
      await run(
        'npm',
        [
          'ci',
          '--omit=dev',
          '--ignore-scripts',
          '--no-audit',
          '--no-fund',
          `--cpu=${ARCHITECTURES[board.architecture].node}`,
        ],
        { cwd },
      );
    },
  );
  const home = join(root, 'opt/agent-nas');
  mkdirSync(home);
  const own = ['bin', 'dist', 'package.json', 'LICENSE'].map((name) => join(CHECKOUT, name));
  await run('cp', ['-R', join(dependencies, 'node_modules'), ...own, home]);
  // The keeper words its mail with these.
  cpSync(join(CHECKOUT, 'ui/src/lib/messages'), join(home, 'ui/src/lib/messages'), { recursive: true });
  for (const unused of globSync(['**/*.map', '**/*.d.{ts,mts,cts}'], { cwd: home })) rmSync(join(home, unused));
}

export async function configure(root: string, kernel: string, zfsModules: string): Promise<void> {
  cpSync(zfsModules, join(root, 'usr/lib/modules', kernel, 'updates'), { recursive: true });
  await run('cp', ['-R', '--no-preserve=ownership', `${join(CHECKOUT, 'rootfs-overlay')}/.`, root]);
  for (const path of globSync(IDENTITY, { cwd: root })) rmSync(join(root, path), { recursive: true, force: true });
  rmSync(join(root, 'etc/machine-id'));
  writeFileSync(join(root, 'etc/machine-id'), '');
  writeFileSync(join(root, 'etc/hosts'), '127.0.0.1 localhost\n::1 localhost\n');
  symlinkSync('../run/systemd/resolve/stub-resolv.conf', join(root, 'etc/resolv.conf'));
  symlinkSync('../run/agent-nas/localtime', join(root, 'etc/localtime'));
  // The keeper lays out NUT's settings. Its server is for the box alone, and is not announced.
  for (const path of ['etc/nut', 'etc/avahi/services/nut.service'])
    rmSync(join(root, path), { recursive: true, force: true });
  symlinkSync('../run/agent-nas-ups', join(root, 'etc/nut'));
  mkdirSync(join(root, 'srv/agent-nas'));
  // It would offer a login on sockets that the firewall does not cover.
  rmSync(join(root, 'usr/lib/systemd/system-generators/systemd-ssh-generator'), { force: true });
  for (const command of [
    ['depmod', kernel],
    ['systemd-sysusers'],
    ['usermod', '--password', '!*', 'root'],
    ['systemctl', 'preset-all'],
    ['systemctl', 'mask', ...MASKED],
    // The umask of whoever builds must not decide what nasd can read.
    ['chmod', '-R', 'u=rwX,go=rX', '/opt/agent-nas', '/etc/systemd', '/etc/avahi', '/etc/sysctl.d', '/usr/local/bin'],
  ]) {
    await run('chroot', [root, ...command]);
  }
}
