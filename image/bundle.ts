/** Update bundles, and the builder's own key that signs them. A box accepts only the key that its image was built with. */
import { existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { run } from './steps.ts';

export interface Signer {
  key: string;
  certificate: string;
}

export const DEFAULT_KEYS = join(process.env.XDG_CONFIG_HOME || join(homedir(), '.config'), 'agent-nas', 'signing');

/** Makes the pair if the folder has neither half. */
export async function signerIn(dir: string): Promise<Signer> {
  const [key, certificate] = [resolve(dir, 'key.pem'), resolve(dir, 'certificate.pem')];
  if (existsSync(key) !== existsSync(certificate))
    throw new Error(`${dir} must hold both key.pem and certificate.pem.`);
  if (!existsSync(key)) {
    mkdirSync(dir, { recursive: true, mode: 0o700 });
    await run('openssl', [
      'req',
      '-x509',
      '-newkey',
      'rsa:3072',
      '-nodes',
      '-days',
      '36500',
      '-subj',
      '/CN=Agent NAS updates',
      '-keyout',
      key,
      '-out',
      certificate,
    ]);
    console.error(`A new signing key is in ${dir}. Keep it: boxes with this image take no update without it.`);
  }
  return { key, certificate };
}

const compatibleOf = (board: string): string => `agent-nas-${board}`;

/** RAUC only verifies and writes. The keeper chooses the slot to start. */
export function raucSettings(board: string): string {
  const slots = ['a', 'b'].flatMap((slot, index) => [
    `[slot.root.${index}]\ndevice=/dev/agent-nas/nas-root-${slot}\ntype=raw\nbootname=${slot}`,
    `[slot.kernel.${index}]\ndevice=/dev/agent-nas/nas-kernel-${slot}\ntype=raw\nparent=root.${index}`,
  ]);
  return `[system]
compatible=${compatibleOf(board)}
bootloader=noop
activate-installed=false
bundle-formats=verity
mountprefix=/run/rauc
statusfile=/run/rauc-status

[keyring]
path=/etc/rauc/keyring.pem
# A box that has not reached a time server must still take an update.
use-bundle-signing-time=true

${slots.join('\n\n')}
`;
}

/** `slot` holds kernel.img and root.img. */
export async function makeBundle(
  file: string,
  slot: string,
  facts: { board: string; version: string },
  signer: Signer,
): Promise<void> {
  const images = ['root', 'kernel'].map((name) => `[image.${name}]\nfilename=${name}.img\n`);
  const head = `[update]\ncompatible=${compatibleOf(facts.board)}\nversion=${facts.version}\n[bundle]\nformat=verity\n`;
  writeFileSync(join(slot, 'manifest.raucm'), head + images.join(''));
  rmSync(file, { force: true });
  await run('rauc', [
    'bundle',
    `--key=${signer.key}`,
    `--cert=${signer.certificate}`,
    '--mksquashfs-args=-comp zstd -Xcompression-level 1',
    slot,
    file,
  ]);
}
