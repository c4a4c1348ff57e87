/** The same few changes, made through each interface that can write, by its real client. */
import { writeFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import { buffer } from 'node:stream/consumers';
import * as S3 from '@aws-sdk/client-s3';
import tar from 'tar-stream';
import { expect, onTestFinished } from 'vitest';
import { scratch } from '../../support/box.ts';
import { gitFor, s3For } from '../../support/clients.ts';
import { connectMcp } from '../../support/mcp.ts';
import { mount, shellIn } from '../../support/mount.ts';
import { smb } from '../../support/smb.ts';

function byAction(act) {
  return {
    write: (path, bytes) => act('write', { path, content: Buffer.from(bytes).toString('base64'), encoding: 'base64' }),
    remove: (path) => act('delete', { path, recursive: true }),
    move: (from, to) => act('move', { from, to, if_taken: 'replace' }),
    copy: (from, to) => act('copy', { from, to, if_taken: 'replace' }),
  };
}

function inShell({ sh }, before = async () => undefined, after = async () => undefined) {
  const local = join(scratch(), 'bytes');
  const run = (script) =>
    before()
      .then(() => sh(script))
      .then(after);
  const withBytes = (bytes, script) => (writeFileSync(local, bytes), run(script));
  return {
    write: (path, bytes) => withBytes(bytes, `mkdir -p '.${posix.dirname(path)}'; cat ${local} >'.${path}'`),
    patch: (path, at, bytes) => withBytes(bytes, `dd if=${local} of='.${path}' seek=${at}B conv=notrunc status=none`),
    truncate: (path, size) => run(`truncate -s ${size} '.${path}'`),
    remove: (path) => run(`rm -r '.${path}'`),
    move: (from, to) => run(`mv -fT '.${from}' '.${to}'`),
    copy: (from, to) => run(`cp '.${from}' '.${to}'`),
    link: (path, target) => run(`ln -s '${target}' '.${path}'`),
  };
}

function byTar(agent) {
  const send = async (header, bytes = '') => {
    const pack = tar.pack();
    pack.entry(header, Buffer.from(bytes));
    pack.finalize();
    return agent.put('/', await buffer(pack), { format: 'tar' });
  };
  return {
    write: (name, bytes) => send({ name }, bytes),
    link: (name, linkname) => send({ name, linkname, type: 'symlink' }),
  };
}

const OWN = {
  json: (agent) => byAction((action, fields) => agent.call(`files/${action}`, fields)),
  batch: (agent) => byAction((action, fields) => agent.call('files/batch', { steps: [{ action, ...fields }] })),
  data: (agent) => ({ write: (path, bytes) => agent.put(path, bytes) }),
  tar: byTar,
  async mcp(agent) {
    const { client, use } = await connectMcp(agent.url(), agent.token);
    onTestFinished(() => client.close());
    return byAction(async (action, fields) =>
      expect(await use('nas_write', { action, ...fields })).toMatchObject({ isError: false }),
    );
  },
  async git(agent) {
    const git = await (await gitFor(agent)).clone();
    const update = () => git('fetch').then(() => git('reset', '--hard', '@{upstream}'));
    return inShell(shellIn(git.dir), update, () => git.commit({}).then(() => git('push')));
  },
  async s3(agent) {
    const s3 = await s3For(agent);
    const copy = (from, to) =>
      s3(S3.CopyObjectCommand, { Key: to.slice(1), CopySource: encodeURI(`${s3.bucket}${from}`) });
    return {
      write: (path, Body) => s3(S3.PutObjectCommand, { Key: path.slice(1), Body }),
      async remove(path) {
        const { Contents } = await s3(S3.ListObjectsV2Command, { Prefix: path.slice(1) });
        await s3(S3.DeleteObjectsCommand, { Delete: { Objects: Contents.map(({ Key }) => ({ Key })) } });
      },
      move: (from, to) => copy(from, to).then(() => s3(S3.DeleteObjectCommand, { Key: from.slice(1) })),
      copy,
    };
  },
  mount: async (agent) => inShell(await mount(agent)),
  async smb(agent, { smbPort }) {
    const share = smb({ ...(await agent.call('leases/share')), port: smbPort });
    const run = async (commands) => expect(await share.run(commands)).not.toContain('NT_STATUS');
    const isFolder = async (path) => (await agent.stat(path))?.type === 'directory';
    return {
      async write(path, bytes) {
        if (!(await isFolder(posix.dirname(path)))) await run(`mkdir "${posix.dirname(path)}"`);
        await share.put(path, bytes);
      },
      remove: async (path) => run(`${(await isFolder(path)) ? 'deltree' : 'del'} "${path}"`),
      move: (from, to) => run(`rename "${from}" "${to}" -f`),
      copy: (from, to) => run(`get "${from}" copy; put copy "${to}"`),
    };
  },
};

export const INTERFACES = Object.keys(OWN);

/** What an interface cannot do by itself, an agent does by other means. */
export async function handsOf(name, agent, ports) {
  const hands = {
    ...OWN.json(agent),
    link: byTar(agent).link,
    truncate: async (path, size) => hands.write(path, (await agent.bytes(path)).subarray(0, size)),
    patch: async (path, at, bytes) => hands.write(path, (await agent.bytes(path)).fill(bytes, at, at + bytes.length)),
    ...(await OWN[name](agent, ports)),
  };
  /** A diff waits for what a mount still holds. */
  const settled = ([verb, work]) => [verb, (...given) => work(...given).then(() => agent.diff())];
  return Object.fromEntries(Object.entries(hands).map(settled));
}
