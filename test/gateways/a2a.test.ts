import { once } from 'node:events';
import { createServer } from 'node:http';
import { Role, Task, TaskState } from '@a2a-js/sdk';
import { DefaultAgentCardResolver } from '@a2a-js/sdk/client';
import { expect, onTestFinished, test } from 'vitest';
import { startBox } from '../support/box.ts';

const grants = ['/docs', '/agents/cleo'].map((path) => ({ path, actions: ['write', 'propose'] }));
const task = {
  id: 'task-1',
  contextId: 'c',
  status: { state: 'TASK_STATE_SUBMITTED' },
  history: [{ messageId: 'm', role: 'ROLE_USER', parts: [{ text: 'Sum the bills' }] }],
};
const stored = async (user, path) => Task.fromJSON(JSON.parse(await user.read(path)));

test('the SDK reads a task from the inbox, which taints its reader, and a deliverable from the outbox', async () => {
  const box = await startBox();
  const { path, merged } = await box.owner.call('tasks/submit', { role: 'cleo', task });
  expect([path, merged]).toEqual(['/agents/cleo/inbox/task-1.json', true]);
  const agent = await box.agent({ grants });
  expect((await agent.call('files/list', { path: '/agents/cleo/inbox' })).entries).toMatchObject([
    { labels: ['external'] },
  ]);
  const read = await stored(agent, path);
  expect(read).toMatchObject({
    status: { state: TaskState.TASK_STATE_SUBMITTED },
    history: [{ role: Role.ROLE_USER, parts: [{ content: { value: 'Sum the bills' } }] }],
  });

  const { artifacts } = Task.fromJSON({ artifacts: [{ artifactId: 'sum', parts: [{ data: { total: 3 } }] }] });
  const done = Task.toJSON({ ...read, artifacts, status: { state: TaskState.TASK_STATE_COMPLETED } });
  const delivered = await agent.call('tasks/deliver', { task: done });
  await box.approve(await agent.gated());
  expect((await stored(box.owner, delivered.path)).artifacts).toEqual(artifacts);
});

test('what is not a task is refused by field, and an id never becomes a path', async () => {
  const { owner } = await startBox();
  const submit = (fields) => ({ role: 'cleo', task: { ...task, ...fields } });
  expect(
    (await owner.fails('tasks/submit', submit({ status: { state: 'submitted' } }), 'invalid_request')).message,
  ).toContain('task.status.state');
  expect((await owner.call('tasks/submit', submit({ id: '../../x' }))).path).toMatch(/^\/agents\/cleo\/inbox\/[\w.]+$/);
  await owner.call('tasks/submit', submit({}));
  await owner.call('tasks/submit', submit({}));
  await owner.fails('tasks/submit', submit({ contextId: 'other' }), 'already_exists');
});

test('a handoff carries notes, pointers and a child lease, and stores no token', async () => {
  const box = await startBox({ files: { '/docs/plan': 'plan', '/docs/private': 'p' } });
  const agent = await box.agent({ grants });
  const pointerTo = async (path) => (await agent.call('files/read', { path })).evidence[0].pointer;
  const request = { role: 'editor', notes: 'Check it', grants: [{ path: '/docs/plan', actions: ['read'] }] };
  await agent.fails('tasks/handoff', { ...request, pointers: [await pointerTo('/docs/private')] }, 'invalid_request');
  const pointer = await pointerTo('/docs/plan');
  const { token, path } = await agent.call('tasks/handoff', { ...request, pointers: [pointer] });
  expect((await stored(agent, path)).history[0].parts.map(({ content }) => content.value)).toMatchObject([
    'Check it',
    { pointers: [pointer] },
  ]);
  expect(await agent.read(path)).not.toContain(token);
  expect(await box.as(token).call('evidence/resolve', { pointer })).toMatchObject({ verified: true, content: 'plan' });
  await box.owner.call('operator/leases/revoke', { lease_id: agent.lease.lease_id });
  await box.as(token).fails('files/list', {}, 'lease_revoked');
});

test("the SDK resolves a role's card from the runtime that publishes it", async () => {
  const box = await startBox();
  const agent = await box.agent({ grants });
  await box.owner.call('operator/roles/describe', {
    role: 'cleo',
    skills: [{ id: 'bills', name: 'Bills', description: 'Sums bills' }],
  });
  const { card } = await agent.call('roles/card', { endpoint: 'https://cleo.example/a2a' });
  const runtime = createServer((_request, response) => response.end(JSON.stringify(card))).listen(0, '127.0.0.1');
  onTestFinished(() => void runtime.close());
  await once(runtime, 'listening');
  const resolved = await new DefaultAgentCardResolver().resolve(`http://127.0.0.1:${runtime.address().port}`);
  expect(resolved).toMatchObject({
    name: 'cleo',
    skills: [{ id: 'bills' }],
    supportedInterfaces: [{ url: 'https://cleo.example/a2a', protocolVersion: '1.0' }],
  });
  expect(JSON.stringify(resolved.capabilities.extensions)).toContain('/docs');
  await agent.fails('roles/card', { endpoint: 'https://cleo.example', role: 'other' }, 'forbidden');
});
