import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect } from 'vitest';
import { scratch } from './box.ts';

/** Samba's own client, with a share's login. */
export function smb({ name, password, port }, share = name, ...flags) {
  const cwd = scratch();
  const words = [`//127.0.0.1/${share}`, '-p', String(port), '-U', `${name}%${password}`, '-s', '/dev/null', ...flags];
  const options = { cwd, reject: false, all: true, env: { LC_ALL: 'C.UTF-8' } };
  const run = async (commands) => (await execa('smbclient', [...words, '-c', commands], options)).all;
  return {
    run,
    session: () => execa('stdbuf', ['-i0', '-oL', 'smbclient', ...words], options),
    async put(path, content, after = '') {
      writeFileSync(join(cwd, 'up'), content);
      expect(await run(`put up "${path}"; ${after}`)).not.toContain('NT_STATUS');
    },
    async get(path) {
      const output = await run(`get "${path}" down`);
      return /NT_STATUS_\w+/.exec(output)?.[0] ?? readFileSync(join(cwd, 'down'), 'utf8');
    },
    local: (name, content) => writeFileSync(join(cwd, name), content),
  };
}
