import { setTimeout } from 'node:timers/promises';
import { start } from '../command.ts';

const SECTIONS: Parameters<typeof start>[] = [
  ['nas', ['--version']],
  ['zfs', ['version']],
  ['zpool', ['status']],
  ['zpool', ['list', '-v']],
  ['zfs', ['list', '-o', 'name,used,available,encryption']],
  ['lsblk', ['--output', 'NAME,SIZE,MODEL,FSTYPE,PARTLABEL,MOUNTPOINTS']],
  ['networkctl', ['list']],
  ['systemctl', ['--failed']],
  ['journalctl', ['--no-pager', '--lines=3000']],
];

/** A suspended pool hangs those that ask ZFS, just when a bundle is most wanted. */
const PATIENCE_MS = 30_000;
const NO_ANSWER = { stdout: '', stderr: 'It did not answer.' };

/** Nothing should log these. This is for what does anyway. */
const SECRETS = [
  /(?<=\bnas_[a-z]+_)[\w-]{20,}/g,
  /(?<=agent-nas:(?:key|backup)=)\S+/g,
  /(?<=:\/\/)[^\s/]+(?=@)/g,
  /(?<=https?:\/\/[^\s?]*\?)\S+/g,
  /\b[\dA-Z]{4}(?:-[\dA-Z]{4}){4,}\b/g,
];

export function withoutSecrets(text: string): string {
  return SECRETS.reduce((rest, pattern) => rest.replace(pattern, '[removed]'), text);
}

/** One text, which the owner can read before passing it on. No file of the keeper's or of the pool goes into it. */
export async function supportBundle(facts: object): Promise<string> {
  const sections = [`# Agent NAS\n${JSON.stringify(facts, null, 2)}`];
  for (const [program, args] of SECTIONS) {
    const { stdout, stderr } = await Promise.race([start(program, args), setTimeout(PATIENCE_MS, NO_ANSWER)]);
    sections.push(`# ${program} ${args.join(' ')}\n${stdout}${stderr}`);
  }
  return withoutSecrets(`${sections.join('\n\n')}\n`);
}
