/** Git against `git http-backend`, and S3 against `rclone serve s3`, on loopback. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempDisposableSync, rmSync } from 'node:fs';
import { createServer, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { execa } from 'execa';
import { ByteReader } from '../services/core/base/byte-reader.ts';
import { freePorts } from '../test-vm/machine.ts';
import { atMost, samplePath, sampler, speedOf, under, writeSampleTree, type Row } from './measure.ts';
import { importInto, lease, serve } from './server.ts';

const STREAM_MB = 1024;

/** The least that CGI needs. */
function httpBackend(root: string): Server {
  return createServer((request, response) => {
    const { pathname, search } = new URL(request.url ?? '', 'http://bench');
    const env = {
      PATH: process.env.PATH,
      GIT_PROJECT_ROOT: root,
      GIT_HTTP_EXPORT_ALL: '1',
      REQUEST_METHOD: request.method,
      PATH_INFO: pathname,
      QUERY_STRING: search.slice(1),
      CONTENT_TYPE: request.headers['content-type'],
      GIT_PROTOCOL: String(request.headers['git-protocol']),
    };
    const backend = spawn('git', ['http-backend'], { env });
    request.pipe(backend.stdin);
    void (async () => {
      const output = new ByteReader(backend.stdout, () => new Error('git http-backend ended early.'));
      for (let line; (line = String(await output.line(1000)).trim());)
        response.setHeader(...(line.split(': ') as [string, string]));
      for await (const chunk of output.rest()) response.write(chunk);
      response.end();
    })();
  }).listen(0, '127.0.0.1');
}

async function benchGit(dir: string): Promise<Row[]> {
  const git = (...words: string[]): Promise<unknown> => execa('git', words, { cwd: dir });
  const { sample, of } = sampler();
  await using plain = httpBackend(dir);
  await once(plain, 'listening');
  await using servers = new AsyncDisposableStack();
  const trees = [];
  for (const files of [2000, 20_000]) {
    writeSampleTree(join(dir, `files-${files}`), files);
    const server = servers.use(await serve(join(dir, `data-${files}`)));
    await importInto(server, join(dir, `files-${files}`));
    const agent = await lease(server);
    const url = `${agent.url.replace('//', `//any:${agent.headers.authorization?.slice(7)}@`)}/git/home.git`;
    await git('clone', '--mirror', url, `${files}.git`);
    const peer = `http://127.0.0.1:${(plain.address() as AddressInfo).port}/${files}.git`;
    trees.push({ files, agent, sources: { plain: peer, box: url } });
  }
  for (let round = 0; round < 7; round++) {
    for (const { files, agent, sources } of trees) {
      for (const [name, source] of Object.entries(sources)) {
        rmSync(join(dir, 'clone'), { recursive: true, force: true });
        await sample(`${name} ${files}`, () => git('clone', '--no-checkout', source, 'clone'));
      }
      await agent.call('files/write', { path: samplePath(round), content: crypto.randomUUID() });
      await sample(`fetch ${files}`, () => git('-C', 'clone', 'fetch'));
    }
  }
  return [
    atMost('A repeat clone, 20,000 files', of('box 20000'), 'git http-backend', of('plain 20000'), 1.5),
    atMost('A fetch of one change, 20,000 files', of('fetch 20000'), '2,000 files', of('fetch 2000'), 1.5),
  ];
}

async function benchS3(dir: string): Promise<Row[]> {
  await using server = await serve(join(dir, 'data'), '--s3-port', '0');
  const issued = await (await lease(server)).call('leases/s3_credentials');
  const [port] = await freePorts(1);
  mkdirSync(join(dir, 'store/bucket'), { recursive: true });
  const words = [
    'serve',
    's3',
    join(dir, 'store'),
    `--addr=127.0.0.1:${port}`,
    '--auth-key=key,secret',
    '--config=/dev/null',
  ];
  await using undo = new AsyncDisposableStack();
  const peer = execa('rclone', words, { reject: false });
  undo.defer(async () => void (peer.kill(), await peer));
  const stream = join(dir, 'stream');
  await execa('head', ['-c', `${STREAM_MB}M`, '/dev/urandom'], { stdout: { file: stream }, buffer: false });
  await setTimeout(3000);

  const targets = {
    box: [
      `${issued.endpoint}/${issued.bucket}`,
      `${issued.access_key_id}:${issued.secret_access_key}`,
      issued.session_token,
    ],
    rclone: [`http://127.0.0.1:${port}/bucket`, 'key:secret', ''],
  };
  const { sample, of } = sampler();
  const idle = server.megabytes();
  let peak = idle;
  undo.adopt(
    setInterval(() => (peak = Math.max(peak, server.megabytes())), 50),
    clearInterval,
  );
  for (let round = 0; round < 3; round++) {
    await execa('dd', [`of=${stream}`, 'conv=notrunc'], { input: String(round) });
    for (const [name, [bucket, user = '', token]] of Object.entries(targets)) {
      const signing = [
        '--aws-sigv4',
        'aws:amz:us-east-1:s3',
        '--user',
        user,
        '-H',
        'x-amz-content-sha256: UNSIGNED-PAYLOAD',
      ];
      if (token) signing.push('-H', `x-amz-security-token: ${token}`);
      const curl = (...more: string[]): Promise<unknown> =>
        execa('curl', ['-fsS', '--noproxy', '*', '-o', '/dev/null', ...signing, ...more, `${bucket}/${round}`]);
      await execa('sync');
      await sample(`${name} put`, () => curl('--upload-file', stream));
      await sample(`${name} get`, () => curl());
    }
  }
  const speed = speedOf(STREAM_MB);
  return [
    speed('S3 put of 1 GiB', of('box put'), 'rclone serve s3', of('rclone put'), 0.7),
    speed('S3 get of 1 GiB', of('box get'), 'rclone serve s3', of('rclone get'), 0.7),
    under('Memory that those add', peak - idle, 100, 'MB'),
  ];
}

export async function benchGateways(): Promise<Row[]> {
  using dir = mkdtempDisposableSync(join(tmpdir(), 'agent-nas-bench-'));
  return [...(await benchGit(dir.path)), ...(await benchS3(dir.path))];
}
