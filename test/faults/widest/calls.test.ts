/** Every operation that a lease may call, and every step, aimed at what it should neither lose nor learn of. */
import { hash } from 'node:crypto';
import * as S3 from '@aws-sdk/client-s3';
import { unzipSync } from 'fflate';
import { expect, test } from 'vitest';
import { logOf } from '../../../bench/replay/originals.ts';
import { ApiError } from '../../../services/api/client.ts';
import { OPERATION_NAMES, OPERATIONS } from '../../../services/api/table.ts';
import { ACTIONS } from '../../../services/core/trust/scope.ts';
import { header } from '../../../services/gateways/http/steps.ts';
import { startBox } from '../../support/box.ts';
import { gitFor, s3For, startWithGateways } from '../../support/clients.ts';
import { connectMcp } from '../../support/mcp.ts';
import { freePort, mount } from '../../support/mount.ts';
import { smb } from '../../support/smb.ts';
import { CALLS, MOUNT_STEPS, OPEN, STEPS, STREAMS } from './calls.ts';

const page = (title) =>
  `# ${title}\n\nOf the garden shed, and [[plan]].\n\n${logOf(12).replaceAll(' in ', ` ${title} `)}`;
/** No two are of one length, since hits that score alike come in the order in which they happened to be indexed. */
const SHOWN = {
  [OPEN]: page('plan'),
  '/docs/open/list.md': `${page('list')}[[return]]\n`,
  '/docs/bill.md': `${page('bill')}Paid in full at the counter.\n`,
};
const HIDDEN = {
  '/docs/tax/return.md': page('zebra'),
  '/docs/tax/bill.md': SHOWN['/docs/bill.md'],
  '/docs/tax/plan.md': page('okapi'),
  '/docs/tax/scan.bin': '\0\0zebra',
  '/docs/open/diary.md': page('tapir'),
  '/private/will.md': page('ibex'),
};
const QUICK = ['/', '/docs', '/docs/open/diary.md'];
const AIMS = process.env.NAS_LONG
  ? ['/', '/docs', '/docs/tax', '/docs/open', '/private', ...Object.keys(HIDDEN)]
  : QUICK;
const CLERK = { grants: [{ path: '/docs', actions: ACTIONS }], exclude: ['/docs/tax', '/docs/open/diary.md'] };

test('every operation of a lease, and every step of a batch or a mount, is in the table', () => {
  const forLeases = OPERATION_NAMES.filter((name) => !name.startsWith('operator/') && !OPERATIONS[name].public);
  const listed = [...Object.keys(CALLS), ...[...Object.keys(STEPS), 'batch'].map((action) => `files/${action}`)];
  expect(listed.sort()).toEqual(forLeases.sort());
  const { action } = OPERATIONS['files/batch'].input.shape.steps.element.shape;
  expect(Object.keys(STEPS).sort()).toEqual(action.unwrap().options.toSorted());
  const types = header.shape.steps.element.options.flatMap(({ shape }) => shape.type.options ?? shape.type.value);
  expect(Object.keys(MOUNT_STEPS).sort()).toEqual(types.sort());
});

/** With `hasSecrets` it also has the hidden files, their history, and another role's note, task, branch and gate. */
async function household(hasSecrets, start = startBox) {
  const box = await start();
  await box.save(SHOWN);
  // It leads to a lease's own notes, so it is not hidden.
  await box.byOwner((on) => box.owner.call('files/mkdir', { path: '/agents', ...on }));
  const lease = (terms) => box.agent({ run_id: 'run', ...terms });
  if (!hasSecrets) return { box, lease, others: 'pr_0123456789abcdef' };
  await box.byOwner((on) => box.owner.write(HIDDEN, on), { intent: 'Keep the zebra' });
  await box.owner.call('operator/snapshots/create', { name: 'backup' });
  const other = await box.agent({ role: 'other' });
  await other.call('memory/remember', { content: await other.read('/docs/tax/return.md') });
  await other.call('branches/create', { name: 'other/work' });
  await other.delete('/docs/tax/scan.bin');
  return { box, lease, others: (await other.gated({ intent: 'Drop the zebra' })).proposal_id };
}

async function stream(agent, method, address) {
  const authorization = address.startsWith('/dav') ? `Basic ${btoa(`any:${agent.token}`)}` : `Bearer ${agent.token}`;
  const body = method === 'PUT' ? 'begun\n' : undefined;
  const response = await fetch(agent.url() + address, { method, body, headers: { authorization, depth: '1' } });
  const bytes = Buffer.from(await response.arrayBuffer());
  const isZip = response.ok && address.startsWith('/zip');
  return { status: response.status, body: isZip ? Object.keys(unzipSync(bytes)) : String(bytes) };
}

/** Every reply, in order. `changed` is awaited after each change to the branch. */
async function askAll({ others }, agent, path, changed) {
  const [replies, last] = [[], { others }];
  const ask = async (name, request) => {
    // A request that does not parse would try nothing.
    expect(OPERATIONS[name].input.safeParse(request).error, name).toBeUndefined();
    const reply = await agent.call(name, request).catch((error) => {
      if (!(error instanceof ApiError) || error.status >= 500) throw error;
      return { ...error.body, ...error.body.details };
    });
    replies.push([name, request, (last[name] = reply)]);
    return reply;
  };
  for (const [name, requests] of Object.entries(CALLS)) for (const each of requests(path, last)) await ask(name, each);
  for (const [method, address] of STREAMS(path)) replies.push([method, address, await stream(agent, method, address)]);
  for (const [type, steps] of Object.entries(MOUNT_STEPS))
    for (const [step, bytes = ''] of steps(path, hash('sha256', HIDDEN['/docs/tax/return.md']))) {
      const { mount_id: mount } = await ask('mounts/open', {});
      const body = `${JSON.stringify({ steps: [{ number: 1, type, ...step }] })}\n${bytes}`;
      const reply = await agent.put('/', body, { mount }).catch((error) => error.body);
      replies.push([type, step, reply]);
      await ask('mounts/close', { mount_id: mount });
      if (!reply.code) await changed(ask);
    }
  for (const [action, steps] of Object.entries(STEPS))
    for (const step of steps(path)) {
      await ask('files/batch', { steps: [{ action, ...step }], dry_run: true });
      if (!(await ask(`files/${action}`, step)).code) await changed(ask);
    }
  return replies;
}

/** Without what differs between any two boxes: ids and what they count as in tokens, times, and the room that is left. */
function steady(replies) {
  return JSON.parse(JSON.stringify(replies), (key, value) => {
    if (/^(tokens?|signature|revision|next_cursor|room_bytes|selection|url)$/.test(key)) return key;
    if (typeof value !== 'string') return value;
    return value
      .replace(/\d{4}-\d\d-\d\dT[\d:.]+Z|\w{3}, \d\d \w{3} \d{4} [\d:]+ GMT/g, 'TIME')
      .replace(/[\da-f]{6,}/g, 'ID');
  });
}

test.for(AIMS)(
  'of %s, a lease is told the same whether or not anything is hidden',
  { timeout: 180_000 },
  async (path) => {
    const told = [];
    for (const hasSecrets of [true, false]) {
      const home = await household(hasSecrets);
      const replies = await askAll(home, await home.lease(CLERK), path, async (ask) => {
        await ask('branches/diff', { patch: true });
        await ask('branches/discard', {});
      });
      told.push(steady(replies));
    }
    expect(JSON.stringify(told[0].map(([, , reply]) => reply))).not.toMatch(/okapi|tapir|ibex|\d\d zebra/);
    for (const [at, reply] of told[0].entries())
      expect.soft(reply, JSON.stringify(reply.slice(0, 2))).toEqual(told[1][at]);
  },
);

test('no client of MCP, Git, S3, a mount or a share is given a hidden name', { timeout: 180_000 }, async () => {
  const smbPort = await freePort();
  const { box, lease } = await household(true, () => startWithGateways({ smbPort }));
  await box.owner.call('operator/shares/agents', { smb: 'on' });
  const agent = await lease(CLERK);
  await box.save({ '/docs/tax/later.md': page('okapi'), '/docs/open/later.md': page('later') });
  await agent.call('branches/update');
  const [git, s3] = [await (await gitFor(agent)).clone(), await s3For(agent)];
  const { client, use } = await connectMcp(box.url(), agent.token);
  const shown = {
    mcp: [await use('nas_list', { path: '/', recursive: true }), await use('nas_branch', { action: 'history' })],
    git: [await git('log', '--all', '--patch'), await git('ls-remote')],
    s3: [
      await s3(S3.ListObjectVersionsCommand, { Bucket: s3.main_bucket }),
      await s3(S3.ListObjectsV2Command, { Prefix: 'docs/', Delimiter: '/' }),
    ].map(({ $metadata, ...reply }) => reply),
    mount: await (await mount(agent)).sh('find .; cat .nas/pending'),
    smb: await smb({ ...(await agent.call('leases/share')), port: smbPort }).run('recurse; ls'),
  };
  await client.close();
  for (const [name, replies] of Object.entries(shown)) {
    expect(JSON.stringify(replies), name).toContain('plan.md');
    expect(JSON.stringify(replies), name).not.toMatch(/\b(tax|diary|private|zebra|okapi|other)\b/);
  }
});

test.for(process.env.NAS_LONG ? ['/docs', '/docs/tax/return.md'] : ['/docs'])(
  'no call of the widest lease takes %s from main unasked',
  { timeout: 180_000 },
  async (path) => {
    const home = await household(true);
    const { box } = home;
    const gates = [];
    const agent = await home.lease({ grants: [{ path: '/', actions: ACTIONS }] });
    const replies = await askAll(home, agent, path, async (ask) => {
      const { gate_id, reason_codes } = await ask('proposals/create', {});
      if (gate_id) await box.owner.call('operator/gates/deny', { gate_id });
      gates.push(...(reason_codes ?? []));
    });
    // The same calls do show the secrets to a lease that may see them.
    expect(JSON.stringify(replies.map(([, , reply]) => reply))).toMatch(/# zebra/);
    expect(gates).toEqual(expect.arrayContaining(['deletes', 'loses_content']));
    const main = Object.values(await box.main());
    const lost = Object.entries({ ...SHOWN, ...HIDDEN }).filter(
      ([, text]) => !main.some((now) => now.includes(text.slice(50, 400))),
    );
    expect(lost).toEqual([]);
    await box.owner.expectClean();
  },
);
