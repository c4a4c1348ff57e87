/** Every way in to one lease's branch, for the host's server and for a guest's. */
import { randomBytes } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { GetObjectCommand, PutObjectCommand } from '@aws-sdk/client-s3';
import { execa } from 'execa';
import { expect, onTestFinished, vi } from 'vitest';
import { scratch } from './box.ts';
import { dav, davNames, gitFor, s3For } from './clients.ts';
import { connectMcp } from './mcp.ts';
import { mount } from './mount.ts';

/** Each reads, and may write, a file in /docs by its name. */
export async function interfacesOf(agent, ports, ca) {
  const local = join(scratch(), 'file');
  const { client, use } = await connectMcp(agent.url(), agent.token);
  onTestFinished(() => client.close());
  const tool = async (name, input) => {
    const reply = await use(name, { ...input, encoding: 'base64' });
    expect(reply.isError, JSON.stringify(reply)).toBe(false);
    return reply;
  };
  const overGit = async (transport) => {
    const git = await (await gitFor(agent, transport, ports.ssh)).clone();
    return {
      read: (name) => git('pull', '--ff-only').then(() => git.read(`docs/${name}`)),
      async write(name, bytes) {
        await git('pull', '--ff-only');
        await git.commit({ [`docs/${name}`]: bytes });
        await git('push');
      },
    };
  };
  const overS3 = (s3) => ({
    read: async (name) =>
      Buffer.from(await (await s3(GetObjectCommand, { Key: `docs/${name}` })).Body.transformToByteArray()),
    write: (name, Body) => s3(PutObjectCommand, { Key: `docs/${name}`, Body }),
  });
  const byCopying = (get, put) => ({
    read: (name) => get(name).then(() => readFileSync(local)),
    write: (name, bytes) => (writeFileSync(local, bytes), put(name)),
  });
  const folder = await mount(agent);
  const share = await agent.call('leases/share');
  const smb = (command) =>
    execa('smbclient', [
      `//127.0.0.1/${share.name}`,
      '-s',
      '/dev/null',
      '-p',
      String(ports.smb),
      '-U',
      `${share.name}%${share.password}`,
      '-c',
      command,
    ]);
  const run = (await davNames(agent, 'runs')).find((name) => name.includes(agent.lease.run_id));

  return {
    json: {
      read: async (name) => Buffer.from(await agent.read(`/docs/${name}`, { encoding: 'base64' }), 'base64'),
      write: (name, bytes) => agent.write({ [`/docs/${name}`]: bytes }),
    },
    data: { read: (name) => agent.bytes(`/docs/${name}`), write: (name, bytes) => agent.put(`/docs/${name}`, bytes) },
    mcp: {
      read: async (name) => Buffer.from((await tool('nas_read', { path: `/docs/${name}` })).content, 'base64'),
      write: (name, bytes) => tool('nas_write', { path: `/docs/${name}`, content: bytes.toString('base64') }),
    },
    'git-http': await overGit('http'),
    'git-ssh': await overGit('ssh'),
    s3: overS3(await s3For(agent, { port: ports.s3 })),
    's3-https': overS3(await s3For(agent, { port: ports.s3Https, ca })),
    mount: byCopying(
      (name) => folder.sh(`cat docs/${name} >${local}`),
      (name) => folder.sh(`cp ${local} docs/${name}; sync docs/${name}`),
    ),
    smb: byCopying(
      (name) => smb(`get docs/${name} ${local}`),
      (name) => smb(`put ${local} docs/${name}`),
    ),
    webdav: {
      async read(name) {
        const response = await dav(agent, `runs/${run}/unmerged/docs/${name}`);
        expect(response.status).toBe(200);
        return Buffer.from(await response.arrayBuffer());
      },
    },
  };
}

/** A mount learns of another's write a moment later. */
const soon = (check) => vi.waitFor(check, { timeout: 60_000, interval: 250 });

export async function expectSameBytesEverywhere(interfaces) {
  const files = {};
  for (const [name, { write }] of Object.entries(interfaces)) {
    if (!write) continue;
    await write(name, (files[name] = randomBytes(3000)));
    await soon(async () => expect(await interfaces.data.read(name)).toEqual(files[name]));
  }
  expect(Object.keys(files)).toHaveLength(9);
  for (const [reader, { read }] of Object.entries(interfaces))
    for (const [name, bytes] of Object.entries(files))
      await soon(async () => expect(await read(name), `${name} through ${reader}`).toEqual(bytes));
}

export async function expectRefusedEverywhere(interfaces) {
  for (const [name, { read, write }] of Object.entries(interfaces)) {
    if (write) await expect(write('late', Buffer.from('late')), `a write through ${name}`).rejects.toThrow();
    await soon(() => expect(read('json'), `a read through ${name}`).rejects.toThrow());
  }
}
