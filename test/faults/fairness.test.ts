/** Who is served before whom. What that comes to in time is in the benchmark's part `fairness`. */
import { once } from 'node:events';
import { connect } from 'node:net';
import { GetObjectCommand } from '@aws-sdk/client-s3';
import { expect, onTestFinished, test, vi } from 'vitest';
import { LIMITS } from '../../services/core/base/limits.ts';
import { Ticket } from '../../services/core/trust/ticket.ts';
import { Pace } from '../../services/storage/slices.ts';
import { startBox } from '../support/box.ts';
import { dav, gitFor, s3For, startWithGateways } from '../support/clients.ts';
import { connectMcp } from '../support/mcp.ts';

const files = { '/a': 'one\n' };
const lineOf = (box, agent) => box.core().lines.lengthOf(agent.lease.lease_id);

async function childrenOf(box, parent, count) {
  const children = [];
  while (children.length < count) children.push(box.as((await parent.call('leases/start_run')).token));
  return children;
}

async function socketTo(box) {
  const socket = connect(new URL(box.url()).port, '127.0.0.1');
  onTestFinished(() => socket.destroy());
  await once(socket, 'connect');
  return socket;
}

const head = ({ token }, name, length) =>
  `POST /v1/${name} HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer ${token}\r\ncontent-length: ${length}\r\n\r\n`;
const request = (agent, name, body) => head(agent, name, JSON.stringify(body).length) + JSON.stringify(body);

/** Calls whose bodies never come. Gives what ends them. */
async function stall(box, agent, count, bytes = 2) {
  const sockets = await Promise.all(Array.from({ length: count }, () => socketTo(box)));
  for (const socket of sockets) socket.write(head(agent, 'files/list', bytes));
  return () => sockets.forEach((socket) => socket.destroy());
}

async function takeEveryPlace(box, agent) {
  const release = await stall(box, agent, LIMITS.callsAtOnce);
  await expect.poll(() => lineOf(box, agent).placed).toBe(LIMITS.callsAtOnce);
  return release;
}

test("a call that comes behind a flood from one lease's children is served among its first", async () => {
  const box = await startBox({ files });
  const [greedy, modest] = [await box.agent(), await box.agent()];
  const children = await childrenOf(box, greedy, 10);
  const [flood, single] = [await socketTo(box), await socketTo(box)];
  const served = vi.spyOn(box.core().authentication, 'admit');
  const list = (agent) => request(agent, 'files/list', {});
  single.write(list(modest));
  await once(single, 'data');
  served.mockClear();

  flood.resume().write(children.map((child) => list(child).repeat(20)).join(''));
  single.write(list(modest));
  await expect.poll(() => served.mock.calls.length).toBe(201);
  expect(served.mock.calls.findIndex(([lease]) => lease.id === modest.lease.lease_id)).toBeLessThan(4);
});

test("a person's call, on a new connection, is served among the first of a crowd's", async () => {
  const box = await startBox({ files });
  const crowd = [];
  while (crowd.length < 40) {
    const [agent, socket] = [await box.agent(), await socketTo(box)];
    const send = () => socket.write(request(agent, 'files/list', {}));
    send();
    await once(socket, 'data');
    crowd.push(send);
  }
  const served = vi.spyOn(box.core().views, 'reader');
  for (const send of crowd) send();
  (await socketTo(box)).write(request(box.owner, 'files/list', { branch: 'main' }));
  await expect.poll(() => served.mock.calls.length).toBe(41);
  expect(served.mock.calls.findIndex(([lease]) => lease.state === 'owner')).toBeLessThan(15);
});

test("a proposal waits behind one of a family's, however many that has made", async () => {
  const box = await startBox({ files });
  const [greedy, modest] = [await box.agent(), await box.agent()];
  const children = await childrenOf(box, greedy, 12);
  for (const [index, agent] of [...children, modest].entries()) await agent.write({ [`/${index}`]: 'x' });
  const { mainline, catalog } = box.core();
  const { seq } = mainline.head('home');
  const held = Promise.withResolvers();
  void mainline.queue('home', () => held.promise);
  const queued = vi.spyOn(mainline, 'queue');

  const proposals = children.map((child) => child.propose());
  await expect.poll(() => queued.mock.calls.length).toBe(12);
  proposals.push(modest.propose());
  await expect.poll(() => queued.mock.calls.length).toBe(13);
  held.resolve();
  await Promise.all(proposals);
  expect(catalog.commitAt(mainline.tree('home').layer, seq + 2).lease_id).toBe(modest.lease.lease_id);
  expect(mainline.head('home').seq).toBe(seq + 13);
});

test("a search waits behind none of a family's, which reach the index one at a time", async () => {
  const box = await startBox({ files });
  const [greedy, modest] = [await box.agent(), await box.agent()];
  const { indexer } = box.core();
  const [ask, held] = [indexer.ask, Promise.withResolvers()];
  const patterns = vi.fn(() => held.promise);
  indexer.ask = async (name, ...input) => (name === 'byPattern' && (await patterns()), ask(name, ...input));
  const searching = vi.spyOn(indexer, 'searching');

  const searches = Array.from({ length: 8 }, () => greedy.found('o.e', { match: 'regex' }));
  await expect.poll(() => searching.mock.calls.length).toBe(8);
  expect(await modest.found('one')).toEqual(['/a']);
  expect(patterns).toHaveBeenCalledOnce();
  held.resolve();
  expect(await Promise.all(searches)).toEqual(Array(8).fill(['/a']));
});

test("ten long calls of one family get no more slices than another's one", async () => {
  const { lines } = (await startBox()).core();
  const order = [];
  const work = async (family) => {
    using ticket = new Ticket(lines, { kind: 'lease', lease: { family } });
    await ticket.waiting;
    await ticket.run(async () => {
      const pace = new Pace();
      for (let slice = 0; slice < 20; slice++) await pace.rest().then(() => order.push(family));
    });
  };
  await Promise.all([...Array(10).fill('greedy'), 'modest'].map(work));
  expect(order).toHaveLength(220);
  expect(order.lastIndexOf('modest')).toBeLessThan(60);
});

test('a family that has used its places waits on every interface, and nobody else does', async () => {
  const box = await startWithGateways({ files });
  const [greedy, modest] = [await box.agent(), await box.agent()];
  const [s3, mcp] = [await s3For(greedy), await connectMcp(box.url(), greedy.token)];
  onTestFinished(() => mcp.client.close());
  const gits = [await gitFor(greedy), await gitFor(greedy, 'ssh')];
  const release = await takeEveryPlace(box, greedy);

  const calls = [
    greedy.read('/a'),
    greedy.bytes('/a').then(String),
    mcp.use('nas_read', { path: '/a' }).then(({ content }) => content),
    s3(GetObjectCommand, { Key: 'a' }).then(({ Body }) => Body.transformToString()),
    dav(greedy, 'main/a').then((response) => response.text()),
    ...gits.map((git) => git.clone().then(() => git.read('a').toString())),
  ];
  await expect.poll(() => lineOf(box, greedy).waiting).toBe(calls.length);
  expect([await modest.read('/a'), await box.owner.read('/a', { branch: 'main' })]).toEqual(['one\n', 'one\n']);
  release();
  expect(await Promise.all(calls)).toEqual(calls.map(() => 'one\n'));
  await expect.poll(() => lineOf(box, greedy)).toEqual({ placed: 0, waiting: 0 });
});

test("a proposal that waits for a mount leaves its place to the mount's delivery", async () => {
  const box = await startBox({ files });
  const agent = await box.agent();
  await agent.write({ '/early': 'x' });
  const { mount_id } = await agent.call('mounts/open');
  const { mounts, leases } = box.core();
  const presence = mounts.presence(mounts.get(leases.get(agent.lease.lease_id), mount_id));
  presence.polls++;
  await stall(box, agent, LIMITS.callsAtOnce - 1);
  await expect.poll(() => lineOf(box, agent).placed).toBe(LIMITS.callsAtOnce - 1);

  const proposal = agent.propose();
  await expect.poll(() => presence.asked).toBe(1);
  await agent.write({ '/late': 'x' });
  await agent.call('mounts/report', { mount_id, settled: 1 });
  await proposal;
  const { mainline, catalog } = box.core();
  expect(catalog.stateAt(mainline.head('home')).get('/late')).toBeDefined();
});

test('a call whose lease is revoked while it waits reads nothing', async () => {
  const box = await startWithGateways({ files });
  const agent = await box.agent();
  const s3 = await s3For(agent);
  const release = await takeEveryPlace(box, agent);
  const calls = Promise.allSettled([agent.read('/a'), s3(GetObjectCommand, { Key: 'a' })]);
  await expect.poll(() => lineOf(box, agent).waiting).toBe(2);
  await box.owner.call('operator/leases/revoke', { lease_id: agent.lease.lease_id });
  release();
  expect((await calls).map(({ reason }) => reason.body?.code ?? reason.name)).toEqual([
    'lease_revoked',
    'AccessDenied',
  ]);
});

test('a call past the longest line is told to try again, and one whose client has left is dropped', async () => {
  const box = await startBox({ files });
  const agent = await box.agent();
  const release = await takeEveryPlace(box, agent);
  const leave = await stall(box, agent, 1);
  await expect.poll(() => lineOf(box, agent).waiting).toBe(1);
  const flood = await socketTo(box);
  flood.write(request(agent, 'files/list', {}).repeat(LIMITS.waitingCalls - 1));
  await expect.poll(() => lineOf(box, agent).waiting).toBe(LIMITS.waitingCalls);
  expect(await agent.fails('files/list', {}, 'rate_limited')).toMatchObject({ retryable: true });
  leave();
  await expect.poll(() => lineOf(box, agent).waiting).toBe(LIMITS.waitingCalls - 1);
  flood.destroy();
  await expect.poll(() => lineOf(box, agent).waiting).toBe(0);
  release();
  await expect.poll(() => lineOf(box, agent)).toEqual({ placed: 0, waiting: 0 });
  expect(await agent.names('/')).toEqual(['a']);
});

test('large bodies wait unread for room, in a family and in the box, and small ones pass them', async () => {
  const box = await startBox({ files });
  const releases = [];
  while (releases.length < LIMITS.bodyBytesAtOnce / LIMITS.bodyBytes) {
    const agent = await box.agent();
    releases.push(await stall(box, agent, 2, LIMITS.bodyBytes));
    await expect.poll(() => lineOf(box, agent)).toEqual({ placed: 1, waiting: 1 });
  }
  const [large, small] = [await box.agent(), await box.agent()];
  const writing = large.write({ '/large': 'x'.repeat(1e6) });
  await expect.poll(() => lineOf(box, large).waiting).toBe(1);
  await small.write({ '/small': 'x' });
  releases[0]();
  await writing;
  expect((await large.stat('/large')).size).toBe(1e6);
});
