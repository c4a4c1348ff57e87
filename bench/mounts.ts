/** Mounts against their peers, on loopback. It needs root. */
import { chmodSync, mkdirSync, mkdtempDisposableSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { execa } from 'execa';
import { sharesDirOf } from '../services/nasd/sharing.ts';
import { freePorts } from '../test-vm/machine.ts';
import { atMost, faster, sampler, speedOf, writeSampleTree, type Row } from './measure.ts';
import { lease, NAS, serve } from './server.ts';

/** Small files take twice as long when a program and its file system land on two cores, so the quick mounts get more. */
const ROUNDS = { all: 3, quick: 5 };
const STREAM_MB = 512;
const SMALL_FILES = 2000;

const sh = (script: string): Promise<unknown> => execa('bash', ['-ec', script]);

const speed = speedOf(STREAM_MB);

export async function benchMounts(): Promise<Row[]> {
  using dir = mkdtempDisposableSync(join(tmpdir(), 'agent-nas-bench-'));
  chmodSync(dir.path, 0o755);
  const at = (name: string): string => (mkdirSync(join(dir.path, name), { recursive: true }), join(dir.path, name));
  const [smbPort, sftpPort] = await freePorts(2);
  await using server = await serve(at('data'), '--smb-port', String(smbPort));
  await using undo = new AsyncDisposableStack();
  const background = (program: string, words: string[], env = {}): void => {
    const child = execa(program, words, { env, reject: false, stdio: 'ignore', detached: true });
    undo.defer(async () => void (child.kill(), await child));
  };
  const [stream, small] = [join(dir.path, 'stream'), join(dir.path, 'small.tar')];
  writeSampleTree(at('small'), SMALL_FILES);
  await sh(`head -c ${STREAM_MB}M /dev/urandom >${stream}; tar -C ${at('small')} -cf ${small} .`);

  const agent = await lease(server);
  const forBox = await server.client.call('operator/shares/open', {
    lease_id: (await (await lease(server)).call('leases/show')).lease_id,
  });
  const boxMount = join(sharesDirOf(at('data')), 'mounts', String(forBox.share_id), 'files');
  background('rclone', [
    'serve',
    'sftp',
    at('rclone-store'),
    '--addr',
    `127.0.0.1:${sftpPort}`,
    '--no-auth',
    '--config',
    '/dev/null',
    '--cache-dir',
    at('cache'),
  ]);
  writeFileSync(join(dir.path, 'sftp'), '#!/bin/sh\nexec /usr/lib/openssh/sftp-server\n', { mode: 0o755 });
  await setTimeout(3000);
  background(process.execPath, [NAS, 'mount', at('nas'), '--spool', at('spool')], {
    NAS_URL: agent.url,
    NAS_TOKEN: agent.headers.authorization?.slice(7),
  });
  background('bindfs', ['-f', at('bindfs-store'), at('bindfs')]);
  background('sshfs', ['-f', '-o', `ssh_command=${join(dir.path, 'sftp')}`, `local:${at('sshfs-store')}`, at('sshfs')]);
  const remote = `:sftp,host=127.0.0.1,port=${sftpPort},user=bench,pass=${(await execa('rclone', ['obscure', 'none'])).stdout}:`;
  background('rclone', [
    'mount',
    remote,
    at('rclone'),
    '--vfs-cache-mode',
    'writes',
    '--config',
    '/dev/null',
    '--cache-dir',
    at('cache'),
  ]);
  await setTimeout(5000);
  const mounts = {
    box: boxMount,
    nas: at('nas'),
    bindfs: at('bindfs'),
    sshfs: at('sshfs'),
    rclone: at('rclone'),
  };
  for (const mount of Object.values(mounts)) await execa('mountpoint', [mount]);

  const { sample, of } = sampler();
  for (let round = 0; round < ROUNDS.quick; round++) {
    // No two rounds store the same bytes.
    await sh(`echo ${round} | dd of=${stream} conv=notrunc status=none`);
    for (const [name, mount] of Object.entries(mounts)) {
      if (name === 'rclone' && round >= ROUNDS.all) continue;
      const work = `mkdir ${mount}/${round}; tar -C ${mount}/${round} --no-same-owner -xf ${small}; sync ${mount}/${round}; tar -C ${mount}/${round} -c . | wc -c`;
      await execa('sync');
      await sample(`${name} small`, () => sh(work));
      if (round >= ROUNDS.all || !['box', 'bindfs'].includes(name)) continue;
      await sample(`${name} write`, () => sh(`dd if=${stream} of=${mount}/s${round} bs=1M conv=fsync status=none`));
      await sample(`${name} read`, () => sh(`dd if=${mount}/s${round} of=/dev/null bs=1M status=none`));
    }
  }
  return [
    speed("The box's mount, writing a stream", of('box write'), 'bindfs', of('bindfs write'), 0.5),
    speed("The box's mount, reading a stream", of('box read'), 'bindfs', of('bindfs read'), 0.5),
    atMost("The box's mount, small files", of('box small'), 'bindfs', of('bindfs small'), 4),
    faster('nas mount, small files', of('nas small'), 'sshfs', of('sshfs small'), 1),
    faster('nas mount, small files', of('nas small'), 'rclone mount', of('rclone small'), 1),
    atMost('nas mount, small files', of('nas small'), 'bindfs', of('bindfs small'), 3),
  ];
}
