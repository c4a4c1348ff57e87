/**
 * Two real clients of the owner's share. `save` writes a file in place, or under a temporary name that it then renames over it.
 * `sums` reads every file beneath a folder.
 */
import { hash } from 'node:crypto';
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { createInterface } from 'node:readline';
import { expect, onTestFinished } from 'vitest';
import { scratch } from '../box.ts';
import { smb } from '../smb.ts';

/** One connection of smbclient's, which must outlast every kill. */
export async function sambaClient(login) {
  const dir = scratch();
  const session = smb(login).session();
  onTestFinished(() => void session.kill());
  const lines = createInterface({ input: session.stdout })[Symbol.asyncIterator]();
  /** It says nothing when a command is done, so each is followed by one that does. */
  async function run(...commands) {
    session.stdin.write([...commands, 'pwd', ''].join('\n'));
    for (;;) {
      const { value: line = 'NT_STATUS: smbclient has ended' } = await lines.next();
      if (line.startsWith('Current directory')) return;
      if (!/COLLISION making remote directory/.test(line)) expect(line).not.toContain('NT_STATUS');
    }
  }
  const make = (folder) => (folder === '/' ? [] : [...make(dirname(folder)), `mkdir ${folder}`]);
  await run('recurse', 'prompt');
  return {
    async save({ path, content, temporary }) {
      writeFileSync(join(dir, 'up'), content);
      const rename = temporary ? [`rename ${temporary} ${path} -f`] : [];
      await run(...make(dirname(path)), `put ${join(dir, 'up')} ${temporary ?? path}`, ...rename);
    },
    async sums(folder) {
      const down = mkdtempSync(join(dir, 'down-'));
      await run(...make(folder || '/'), `lcd ${down}`, `cd ${folder}/`, 'mget *', 'cd /', `lcd ${dir}`);
      const files = readdirSync(down, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
      const sums = files
        .map(({ parentPath, name }) => join(parentPath, name))
        .map((file) => [folder + file.slice(down.length), hash('sha256', readFileSync(file))]);
      rmSync(down, { recursive: true });
      return Object.fromEntries(sums);
    },
  };
}

/** The guest's own kernel, which flushes each save, since only that outlasts a power cut. `mount` it after each boot. */
export function kernelClient(box, { name, password }) {
  const top = '/run/saving';
  const sh = (script) =>
    Promise.race([
      box.sh(script),
      box.machine.ended.then(() => Promise.reject(new TypeError('The guest has lost its power.'))),
    ]);
  return {
    // With a file kept open as a cache, it would delete it before renaming another over it.
    mount: () =>
      sh(`mkdir -p ${top}
        mount -t cifs -o ip=127.0.0.1,username=${name},password=${password},soft,nolease,actimeo=0 //127.0.0.1/${name} ${top}`),
    unmount: () => sh(`umount --lazy ${top}`),
    save({ path, content, temporary }) {
      const rename = `mv -f '${top}${temporary}' ${top}${path}; dd if=/dev/null of=${top}${path} conv=notrunc,fsync`;
      return sh(`mkdir -p ${top}${dirname(path)}
        printf %s '${content}' | dd of='${top}${temporary ?? path}' bs=64K conv=fsync; ${temporary ? rename : ''}`);
    },
    async sums(folder) {
      const said = await sh(`mkdir -p ${top}${folder}; find ${top}${folder} -type f -exec sha256sum {} +`);
      return Object.fromEntries(
        [...said.matchAll(/^(\w+) {2}(.*)$/gm)].map(([, sum, file]) => [file.slice(top.length), sum]),
      );
    },
  };
}
