import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { execa } from 'execa';
import { SAMBA_FOLDERS } from '../services/keeper/shares/samba.ts';

export interface Login {
  name: string;
  password?: string;
  port?: number;
}

/** Samba as it comes, on loopback, with encryption required. It needs root. */
export async function plainSamba(dir: string, port: number): Promise<Login & AsyncDisposable> {
  const login = { name: 'root', password: crypto.randomUUID(), port };
  const [state, files, config] = [join(dir, 'state'), join(dir, 'files'), join(dir, 'smb.conf')];
  for (const folder of [state, files]) mkdirSync(folder, { recursive: true });
  const settings = [
    '[global]',
    ...SAMBA_FOLDERS.map((setting) => `${setting} = ${state}`),
    `smb ports = ${port}`,
    'interfaces = 127.0.0.1',
    'bind interfaces only = yes',
    'disable netbios = yes',
    'multicast dns register = no',
    `log file = ${state}/log`,
    `[${login.name}]`,
    `path = ${files}`,
    'read only = no',
    'server smb encrypt = required',
  ];
  writeFileSync(config, settings.join('\n'));
  await execa('pdbedit', ['-s', config, '-t', '-a', login.name], { input: `${login.password}\n`.repeat(2) });
  const smbd = execa('smbd', ['-F', '--no-process-group', '-s', config], {
    reject: false,
    stdio: 'ignore',
    detached: true,
  });
  const deadline = performance.now() + 60_000;
  for (let isUp = false; !isUp; await setTimeout(100)) {
    if (performance.now() > deadline) throw new Error('Plain Samba did not start.');
    const probe = connect(port, '127.0.0.1');
    isUp = await once(probe, 'connect').then(Boolean, () => false);
    probe.destroy();
  }
  return { ...login, [Symbol.asyncDispose]: async () => void (smbd.kill(), await smbd) };
}

/** The arguments that take smbclient or smbtorture to the share that is named as its user is. */
export function reaching({ name, password, port }: Login): string[] {
  return [`//127.0.0.1/${name}`, '-p', String(port), '-U', `${name}%${password}`, '-s', '/dev/null'];
}
