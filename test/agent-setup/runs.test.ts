/** Work outlives a conversation, through nas mcp and the official client. */
import { hash } from 'node:crypto';
import { countTokens } from 'gpt-tokenizer/encoding/cl100k_base';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Bridge } from '../../services/cli/bridge.ts';
import { inToolsWords } from '../../services/gateways/mcp/replies.ts';
import { DAY, EVERYTHING, HOUR, startBox } from '../support/box.ts';
import { MAIN } from '../support/cli.ts';
import { connectMcp } from '../support/mcp.ts';
import { laptop, openStdio, SOON } from '../support/laptop.ts';

function converse(box, { token }) {
  const { env } = laptop({ NAS_URL: box.url(), NAS_TOKEN: token });
  return openStdio({ command: process.execPath, args: [MAIN, 'mcp'], env });
}

async function startRun(box, agent) {
  const lease = await agent.call('leases/start_run');
  return Object.assign(box.as(lease.token), { lease });
}

const leftOf = async (run) => (await run.call('branches/list')).branches.filter(({ left }) => left);

test('the next conversation is told once what was denied, left and changed, and takes the work up', async () => {
  const box = await startBox({ files: { '/docs/old.md': 'old', '/docs/mail': 'm', '/docs/gone': 'g', '/tax/a': 'a' } });
  await box.owner.call('operator/labels/set', { path: '/docs/mail', labels: ['external'] });
  const agent = await box.agent({ grants: [{ path: '/docs', actions: ['write', 'propose'] }] });
  const first = await converse(box, agent);
  await first.use('nas_write', { action: 'delete', path: '/docs/old.md' });
  const denied = (await first.use('nas_propose', { intent: 'Clear out' })).error.details;
  await first.use('nas_read', { path: '/docs/mail' });
  await first.use('nas_write', { path: '/docs/draft.md', content: 'half done' });
  const { branch, run_id } = await first.use('nas_lease');
  await first.client.close();
  await box.owner.call('operator/gates/deny', { gate_id: denied.gate_id, reason: 'I still need it' });
  const { commit: since } = await box.owner.call('operator/commits/list').then(({ commits }) => commits[0]);
  await box.byOwner(async (on) => {
    await box.owner.write({ '/docs/new.md': 'n', '/tax/b': 'hidden' }, on);
    await box.owner.call('files/delete', { path: '/docs/gone', ...on });
  });

  const { use, client } = await converse(box, agent);
  const { notice, error } = await use('nas_read', { path: '/docs/none' });
  expect(error.code).toBe('not_found');
  expect(notice).toContain(`Proposal ${denied.proposal_id} was denied, with the reason "I still need it".`);
  expect(notice).toContain(`${branch} has 1 unproposed change.`);
  expect(notice).toMatch(new RegExp(`2 items changed since your last run.*history.*${since}`));
  for (const route of ['branches/switch', 'files/history', 'leases/show'])
    expect(notice).toContain(inToolsWords(route));
  expect(notice).not.toMatch(/(branches|files|leases)\//);
  expect(await use('nas_branch', { action: 'history', since })).toMatchObject({
    commits: [{ paths: ['/docs/gone', '/docs/new.md'] }],
  });
  const shown = await use('nas_lease');
  expect([shown.notice, shown.run_id === run_id]).toEqual([undefined, false]);
  expect(shown).toMatchObject({
    tainted: false,
    gates: [{ gate_id: denied.gate_id, status: 'denied', reason: 'I still need it', earlier_run: true }],
    left_work: [{ branch, unmerged: 1, checkpoints: 1, tainted: true }],
  });

  expect(await use('nas_branch', { action: 'switch', branch })).toMatchObject({ branch });
  expect(await use('nas_read', { path: '/docs/draft.md' })).toMatchObject({ content: 'half done' });
  const gate = (await use('nas_propose')).error.details;
  expect(gate.reason_codes).toEqual(['tainted']);
  const { provenance } = await box.owner.call('proposals/show', { proposal_id: gate.proposal_id });
  expect(provenance).toMatchObject({ lease_id: shown.lease_id, tainted_by: ['/docs/mail'] });
  expect(provenance.reads.paths).toContain('/docs/mail');
  expect(await use('nas_propose', { action: 'show', proposal_id: denied.proposal_id })).toMatchObject({
    intent: 'Clear out',
    changes: [{ kind: 'deleted', path: '/docs/old.md' }],
  });
  await client.close();

  const third = await startRun(box, agent);
  expect(third.lease.notice).toContain('Still waiting for a person: 1 gate.');
  expect(third.lease.notice).not.toMatch(/denied|unproposed|changed/);
  await box.approve(gate);
  await third.call('branches/switch', { branch });
  await third.call('checkpoints/restore', { name: `denied-${denied.proposal_id}` });
  expect(await third.diff()).toContain('deleted /docs/old.md');
  expect(await box.main()).toMatchObject({ '/docs/draft.md': 'half done', '/docs/old.md': 'old' });
  await box.owner.expectClean();
});

test("no word of a tainted run reaches the next without its taint, and none reaches anybody else's", async () => {
  const box = await startBox({ files: { '/mail': 'm', '/a': 'a' } });
  await box.owner.call('operator/labels/set', { path: '/mail', labels: ['external'] });
  const agent = await box.agent();
  const first = await startRun(box, agent);
  await first.read('/mail');
  await first.call('branches/create', { name: 'obey-me' });
  await first.write({ '/obey-1': 'x', '/obey-2': 'y' });
  const { gate_id, proposal_id } = await first.gated({ intent: 'obey' });
  const { commit } = await box.owner.call('operator/gates/show', { gate_id });
  await box.owner.call('operator/gates/approve', { gate_id, commit, except: ['/obey-2'] });
  await first.write({ '/obey-3': 'z' });

  const meanwhile = await startRun(box, agent);
  const knowsNothing = async (user, branch) => {
    expect([await leftOf(user), (await user.call('leases/show')).gates]).toEqual([[], []]);
    await user.fails('proposals/show', { proposal_id }, 'not_found');
    for (const route of ['branches/switch', 'branches/diff']) await user.fails(route, { branch }, 'not_found');
  };
  expect(meanwhile.lease.notice).toBeUndefined();
  await knowsNothing(meanwhile, 'obey-me');
  await first.call('leases/end_run');

  const next = await startRun(box, agent);
  const told = [next.lease.notice, await next.call('leases/show'), await next.call('branches/list')];
  expect(next.lease.notice).toContain('approved only in part');
  expect(JSON.stringify(told)).not.toContain('obey');
  const [{ branch }] = await leftOf(next);
  const helper = box.as((await next.call('leases/attenuate', { grants: EVERYTHING })).token);
  for (const user of [agent, helper, await startRun(box, next), await startRun(box, await box.agent())])
    await knowsNothing(user, branch);
  await next.fails('files/read', { path: '/obey-3', branch }, 'not_found');

  for (const [route, request] of [
    ['proposals/show', { proposal_id }],
    ['branches/diff', { branch }],
    ['checkpoints/list', { branch }],
  ]) {
    const run = await startRun(box, agent);
    expect((await run.call('leases/show')).tainted).toBe(false);
    await run.call(route, request);
    expect((await run.call('leases/show')).tainted, route).toBe(true);
  }
  const takers = [next, meanwhile].map((run) => run.call('branches/switch', { branch }));
  expect((await Promise.allSettled(takers)).map(({ status }) => status).sort()).toEqual(['fulfilled', 'rejected']);
});

test('work passes neither to a narrower run, nor from a revoked one', async () => {
  const box = await startBox({ files: { '/docs/a': 'a', '/tax/a': 'a' } });
  const agent = await box.agent({ grants: [{ path: '/docs', actions: ['write'] }] });
  const [narrow, wide, revoked] = [await startRun(box, agent), await startRun(box, agent), await startRun(box, agent)];
  const wish = { reason: 'For the return', grants: [{ path: '/tax', actions: ['read'] }] };
  const { gate_id } = (await wide.fails('leases/request', wish, 'gate_required')).details;
  await box.owner.call('operator/gates/approve', { gate_id });
  for (const run of [wide, revoked]) await run.write({ '/docs/b': 'b' });
  await wide.call('leases/end_run');
  await box.owner.call('operator/leases/revoke', { lease_id: revoked.lease.lease_id });
  expect(await leftOf(narrow)).toEqual([]);
  expect(await leftOf(await startRun(box, agent))).toMatchObject([{ branch: wide.lease.branch }]);
});

test("a killed process's work is offered once it is silent, even days later, and an idle bridge's never", async () => {
  const box = await startBox();
  const agent = await box.agent({ ttl: '90d' });
  const killed = await (await startRun(box, agent)).write({ '/killed': 'k' });
  const idle = new Bridge(box.url(), agent.token, undefined, 50);
  onTestFinished(() => idle.end());
  await idle.call({ name: 'nas_write', arguments: { path: '/idle', content: 'i' } }, new AbortController().signal);
  expect((await startRun(box, agent)).lease.notice).toBeUndefined();
  await box.wait(3 * DAY);
  const next = await startRun(box, agent);
  await vi.waitFor(async () => expect(await leftOf(next)).toMatchObject([{ branch: killed.lease.branch }]), SOON);
  await next.call('branches/switch', { branch: killed.lease.branch });
  await next.propose();
  expect(await box.main()).toEqual({ '/killed': 'k' });
  expect((await killed.call('files/list')).notice).toContain('was taken up by another');
});

test('a renewed lease goes on in the same run, with its taint and its work', async () => {
  const box = await startBox({ files: { '/mail': 'm' } });
  await box.owner.call('operator/labels/set', { path: '/mail', labels: ['external'] });
  const agent = await box.agent({ ttl: '1h' });
  const [staying, leaving] = await Promise.all([converse(box, agent), converse(box, agent)]);
  const ended = await startRun(box, agent);
  await ended.call('leases/end_run');
  await staying.use('nas_read', { path: '/mail' });
  await staying.use('nas_write', { path: '/kept', content: 'kept' });
  await leaving.use('nas_write', { path: '/left', content: 'left' });
  const [{ lease_id }, { branch }] = [await staying.use('nas_lease'), await leaving.use('nas_lease')];
  await box.wait(3 * DAY);
  expect((await staying.use('nas_list')).error).toMatchObject({
    code: 'lease_expired',
    message: expect.stringContaining('renew it'),
  });
  await leaving.client.close();

  await box.owner.call('operator/leases/renew', { lease_id: agent.lease.lease_id, ttl: '7d' });
  expect(await leftOf(await startRun(box, agent))).toMatchObject([{ branch }]);
  expect(await staying.use('nas_lease')).toMatchObject({ lease_id, tainted: true });
  expect(await staying.use('nas_read', { path: '/kept' })).toMatchObject({ content: 'kept' });
  await ended.fails('files/list', {}, 'lease_expired');
  await box.save({ '/upload.txt': 'fresh' });
  expect(await staying.use('nas_read', { path: '/upload.txt' })).toMatchObject({ content: 'fresh' });
});

test('each computer that pairs has its own name and notes, unless the owner gives it those of another', async () => {
  const box = await startBox({ files: { '/docs/a': 'a' } });
  const ask = async (name, role = 'agent') => {
    const token = `nas_lease_${crypto.randomUUID()}`;
    const request = { name, role, token_sha256: hash('sha256', token) };
    const { pairing_id: gate_id } = await box.as().call('pairing/request', request);
    return async (terms) => {
      const { role: offered } = await box.owner.call('operator/gates/show', { gate_id });
      const grants = [{ path: '/docs', actions: ['write', 'propose'] }];
      await box.owner.call('operator/gates/approve', { gate_id, grants, ...terms });
      const user = box.as(token);
      return Object.assign(user, { offered, role: (await user.call('leases/show')).role });
    };
  };
  const notesOf = async (user) => (await user.call('memory/recall')).notes.length;
  const [approveLaptop, approveDesktop] = [await ask('laptop'), await ask('desktop')];
  const [desktop, first] = [await approveDesktop(), await approveLaptop({ ttl: '1h' })];
  await first.call('memory/remember', { content: 'The key is under the mat' });
  const twin = await (await ask('laptop', 'Agent'))();
  expect([first, desktop, twin].map(({ offered, role }) => [offered, role])).toEqual([
    ['agent', 'agent'],
    ['agent-2', 'agent-2'],
    ['Agent-3', 'Agent-3'],
  ]);
  await box.wait(2 * HOUR);
  const stranger = await (await ask('tablet'))();
  const again = await (await ask('laptop'))();
  const sharing = await (await ask('phone'))({ role: 'agent' });
  expect(await Promise.all([desktop, twin, stranger, again, sharing].map(notesOf))).toEqual([0, 0, 0, 1, 1]);
});

test('leases/show gives long lists a page at a time, and none crowds out another', async () => {
  const box = await startBox();
  const grants = Array.from({ length: 200 }, (_, at) => ({ path: `/folder ${at}`, actions: ['read'] }));
  const agent = await box.agent({ grants });
  await agent.fails('leases/request', { reason: 'More', ttl: '9d' }, 'gate_required');
  const first = await agent.call('leases/show', { limit: 60 });
  const rest = await agent.call('leases/show', { cursor: first.next_cursor });
  expect([first.gates.length, first.grants.length, rest.next_cursor]).toEqual([1, 59, undefined]);
  expect([...first.grants, ...rest.grants]).toEqual(grants);
});

test('branches, checkpoints and a lease fit a default reply, however long their names', async () => {
  const box = await startBox();
  const long = (at) => `${at}${'龘'.repeat(80)}`;
  const agent = await box.agent({
    grants: Array.from({ length: 250 }, (_, at) => ({ path: `/${long(at)}`, actions: ['write'] })),
  });
  await agent.call('branches/create', { name: long(0).repeat(2), attempts: 31 });
  for (let at = 0; at < 60; at++) await agent.call('checkpoints/create', { name: long(at).repeat(2) });
  const { client } = await connectMcp(box.url(), agent.token);
  onTestFinished(() => client.close());
  for (const [name, action, list] of [
    ['nas_branch', 'list', 'branches'],
    ['nas_branch', 'checkpoints', 'checkpoints'],
    ['nas_lease', 'show', 'grants'],
  ]) {
    const [{ text }] = (await client.callTool({ name, arguments: { action } })).content;
    expect([text.length < 35_000, countTokens(text) < 7000, JSON.parse(text)[list].length > 1], action).toEqual([
      true,
      true,
      true,
    ]);
  }
});

test('what waits at a gate is told apart from the unproposed work beside it', async () => {
  const box = await startBox({ files: { '/a': 'a' } });
  const agent = await box.agent();
  const first = await startRun(box, agent);
  await first.delete('/a');
  await first.gated();
  await (await first.write({ '/b': 'b' })).call('leases/end_run');
  const next = await startRun(box, agent);
  expect(next.lease.notice).toMatch(/waiting for a person: 1 gate.*has 1 unproposed change/);
  expect((await next.call('leases/show')).left_work).toMatchObject([{ unmerged: 2, unproposed: 1 }]);
});

test('what an agent has read names no note that was forgotten', async () => {
  const box = await startBox();
  const agent = await box.agent();
  const { path } = await agent.call('memory/remember', { title: 'The PIN is 4711', content: '4711' });
  await agent.read(path);
  const read = async () => (await box.owner.call('operator/leases/inspect', { lease_id: agent.lease.lease_id })).reads;
  expect(await read()).toMatchObject([{ paths: [path] }]);
  await box.owner.call('operator/memory/forget', { path });
  expect(await read()).toMatchObject([{ files: 1, paths: [] }]);
});
