/** Real clients of the box's Git, S3 and WebDAV. */
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { Agent } from 'node:https';
import { dirname, join } from 'node:path';
import { S3Client } from '@aws-sdk/client-s3';
import { execa } from 'execa';
import { expect } from 'vitest';
import { scratch, startBox } from './box.ts';
import { freePort } from './mount.ts';

export async function startWithGateways(settings = {}) {
  const [s3Port, s3HttpsPort, sshPort, httpsPort] = await Promise.all([0, 0, 0, 0].map(freePort));
  const ports = { s3Port, s3HttpsPort, sshPort, httpsPort };
  return Object.assign(await startBox({ ...settings, keepsPort: true, ports }), { ports });
}

/** An empty folder in which git reaches the box as `agent`. For a guest, `port` is where its SSH is forwarded. */
export async function gitFor(agent, transport = 'http', port = undefined) {
  const home = scratch();
  const dir = join(home, 'work');
  const env = { HOME: home, GIT_CONFIG_NOSYSTEM: '1', GIT_TERMINAL_PROMPT: '0', LC_ALL: 'C.UTF-8' };
  writeFileSync(
    join(home, '.gitconfig'),
    '[user]\nname = cleo\nemail = cleo@example.invalid\n[core]\nquotePath = false\n',
  );
  let url = `${agent.url().replace('//', `//any:${agent.token}@`)}/git/home.git`;
  if (transport === 'ssh') {
    await execa('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-f', join(home, 'key')]);
    const added = await agent.call('leases/add_key', { public_key: readFileSync(join(home, 'key.pub'), 'utf8') });
    const forwarded = (text) => (port ? text.replace(/:\d+/, `:${port}`) : text);
    writeFileSync(join(home, 'hosts'), forwarded(added.known_hosts));
    env.GIT_SSH_COMMAND = `ssh -F none -i ${home}/key -o IdentitiesOnly=yes -o BatchMode=yes -o UserKnownHostsFile=${home}/hosts`;
    url = forwarded(added.url);
  }
  mkdirSync(dir);
  const attempt = (...words) => execa('git', words, { cwd: dir, env, reject: false, all: true });
  const git = async (...words) => {
    const { failed, all, stdout } = await attempt(...words);
    expect(failed, `git ${words.join(' ')}: ${all}`).toBe(false);
    return stdout;
  };
  return Object.assign(git, {
    dir,
    url,
    env,
    clone: () => git('clone', '--branch', agent.lease.branch, url, '.').then(() => git),
    read: (path) => readFileSync(join(dir, path)),
    /** What it printed. */
    async fails(...words) {
      const { failed, all } = await attempt(...words);
      expect(failed, `git ${words.join(' ')}: ${all}`).toBe(true);
      return all;
    },
    async commit(files, message = 'Change') {
      for (const [path, content] of Object.entries(files)) {
        mkdirSync(dirname(join(dir, path)), { recursive: true });
        writeFileSync(join(dir, path), content);
      }
      await git('add', '--all');
      await git('commit', '-m', message);
    },
  });
}

/** The AWS SDK, with its default checksums. With `ca` it uses HTTPS. */
export async function s3For(agent, { ca, port, ...settings } = {}) {
  const issued = await agent.call('leases/s3_credentials');
  const endpoint = (ca ? issued.https_endpoint : issued.endpoint).replace(/\d+$/, (own) => port ?? own);
  const client = new S3Client({
    endpoint,
    region: issued.region,
    forcePathStyle: true,
    maxAttempts: 1,
    credentials: {
      accessKeyId: issued.access_key_id,
      secretAccessKey: issued.secret_access_key,
      sessionToken: issued.session_token,
    },
    requestHandler: ca ? { httpsAgent: new Agent({ ca, servername: 'home-box.local' }) } : undefined,
    ...settings,
  });
  const send = (Command, input = {}) => client.send(new Command({ Bucket: issued.bucket, ...input }));
  const env = {
    AWS_ACCESS_KEY_ID: issued.access_key_id,
    AWS_SECRET_ACCESS_KEY: issued.secret_access_key,
    AWS_SESSION_TOKEN: issued.session_token,
    RCLONE_S3_PROVIDER: 'Other',
    RCLONE_S3_ENV_AUTH: 'true',
    RCLONE_S3_ENDPOINT: endpoint,
  };
  return Object.assign(send, { ...issued, endpoint, client, env });
}

/** With none of this machine's settings. */
export function runClient(program, words, env = {}, input = '') {
  const home = scratch();
  return execa(program, words, {
    env: { PATH: process.env.PATH, HOME: home, LC_ALL: 'C.UTF-8', ...env },
    extendEnv: false,
    cwd: home,
    input,
    all: true,
  });
}

export function dav(agent, path, request = {}) {
  const authorization = `Basic ${btoa(`${agent.name ?? 'any'}:${agent.token}`)}`;
  return fetch(`${agent.url()}/dav/${path.split('/').map(encodeURIComponent).join('/')}`, {
    ...request,
    headers: { authorization, ...request.headers },
  });
}

export async function davNames(agent, path) {
  const listing = await (await dav(agent, path, { method: 'PROPFIND', headers: { depth: '1' } })).text();
  return [...listing.matchAll(/href>[^<]*?([^/<]+)\/?</g)].slice(1).map(([, name]) => decodeURIComponent(name));
}
