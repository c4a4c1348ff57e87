import { expect, test } from 'vitest';
import { startBox } from '../../../test/support/box.ts';
import { OPERATION_NAMES, OPERATIONS } from '../../api/table.ts';

/** A route is opened to members on purpose, with a case below. */
const FOR_MEMBERS = `alerts/list
  commits/authors commits/list commits/preview_revert commits/restore commits/revert commits/show commits/unasked
  explain files/find
  files/preview files/save_text
  folders/compare folders/measure folders/names folders/window gates/approve gates/claim gates/deny gates/list gates/show
  labels/set labels/show
  leases/browse leases/create leases/inspect leases/list leases/renew leases/revoke
  memory/forget
  people/password
  photos/days photos/list
  proposals/list proposals/resolve proposals/retry
  second_factor/begin second_factor/confirm
  second_factor/remove second_factor/show session/check_password session/close session/end session/first_steps session/list session/skip_first_steps
  shares/close shares/list shares/open shares/time_machines
  trash/list trash/restore
  uploads/abandon uploads/check uploads/finish uploads/resume uploads/settle`.split(/\s+/);

const password = 'a password of her own';
const on = (path) => [{ path, actions: ['write', 'propose'] }];

async function household() {
  const box = await startBox({ files: { '/ana/a': 'a', '/ana/b': 'b', '/secret/s': 's', '/secret/gone': 'g' } });
  await box.owner.call('operator/people/add', { name: ' Ana ', folders: ['/ana'], new_password: password });
  const ana = await box.signIn({ name: 'ANA', password });
  const hire = async (grants) => {
    const lease = await ana.call('operator/leases/create', { role: 'cleo', grants });
    return Object.assign(box.as(lease.token), { lease });
  };
  return { box, ana, hire };
}

test("a member has the listed routes of the operator's, and no other", async () => {
  const { ana } = await household();
  const names = OPERATION_NAMES.filter((name) => name.startsWith('operator/'));
  expect(
    names
      .filter((name) => OPERATIONS[name].members)
      .map((name) => name.slice(9))
      .sort(),
  ).toEqual(FOR_MEMBERS);
  for (const name of names.filter((each) => !OPERATIONS[each].members)) await ana.fails(name, {}, 'forbidden');
});

test('a member sees and changes nothing outside their folders, or of agents that are not theirs', async () => {
  const { box, ana } = await household();
  const { commit } = await box.change((agent) => agent.delete('/secret/gone'));
  const [{ entry_id }] = await box.trash();
  const other = await box.agent({ role: 'secret-agent' });
  const note = await other.call('memory/remember', { content: 'secret' });
  await other.read('/secret/s');
  const mixed = await (await other.write({ '/ana/a': 'A', '/secret/s': 'S' })).propose();
  await other.delete('/ana/b');
  const { gate_id, proposal_id } = await other.gated();
  await ana.fails('operator/proposals/retry', { proposal_id }, 'not_found');
  await ana.fails('operator/commits/preview_revert', { commit: mixed.commit }, 'forbidden');
  expect((await ana.call('operator/commits/unasked')).runs).toEqual([]);
  const { lease_id, branch } = other.lease;

  const refused = {
    not_found: [
      ...['show', 'approve', 'deny'].map((verb) => [`operator/gates/${verb}`, { gate_id }]),
      ...['inspect', 'browse', 'revoke'].map((verb) => [`operator/leases/${verb}`, { lease_id }]),
      ['operator/leases/renew', { lease_id, ttl: '1d' }],
      ['operator/proposals/resolve', { proposal_id, path: '/ana/b', take: 'main' }],
      ...['show', 'withdraw'].map((verb) => [`proposals/${verb}`, { proposal_id }]),
      ...['branches/diff', 'branches/discard', 'proposals/create'].map((name) => [name, { branch }]),
      ...['files/read', 'operator/explain'].map((name) => [name, { path: '/secret/s' }]),
      ['operator/commits/show', { commit }],
    ],
    forbidden: [
      ...['/', '/secret', '/agents'].map((path) => ['operator/leases/create', { role: 'x', grants: on(path) }]),
      ['leases/attenuate', { grants: on('/') }],
      ['operator/trash/restore', { entry_id, to: '/ana/stolen' }],
      ['operator/commits/restore', { commit, path: '/secret/s', to: '/ana/stolen' }],
      ['operator/commits/restore', { commit, path: '/ana/a', to: '/secret/s' }],
      ['operator/commits/revert', { commit: mixed.commit }],
      ['operator/labels/set', { path: '/', labels: [] }],
      ['operator/labels/show', { path: '/secret' }],
      ['operator/memory/forget', { path: note.path }],
    ],
  };
  for (const [code, calls] of Object.entries(refused))
    for (const [name, request] of calls) await ana.fails(name, request, code);

  const lists = ['gates', 'leases', 'proposals', 'trash', 'commits'].map((group) => ana.call(`operator/${group}/list`));
  const rest = [
    ana.call('branches/list'),
    ana.call('files/list'),
    ana.call('files/search', { query: 's' }),
    ana.call('memory/recall'),
    ana.call('operator/explain', { path: '/ana/a' }),
    ana.call('operator/commits/show', { commit: mixed.commit }),
  ];
  expect(JSON.stringify(await Promise.all([...lists, ...rest])).replaceAll('"secret-agent"', '')).not.toMatch(
    /secret|gt_/,
  );
  await box.owner.call('operator/trees/create', { name: 'work' });
  await ana.fails('branches/create', { name: 'x', tree: 'work' }, 'forbidden');
});

test("a member answers for their own agents, within their folders, and the agents' notes are apart", async () => {
  const { box, ana, hire } = await household();
  const agent = await hire(on('/ana'));
  const { path } = await agent.call('memory/remember', { content: 'Tea' });
  expect([path, (await ana.call('memory/recall')).notes.length]).toEqual([
    expect.stringMatching(/^\/agents\/ana\.cleo\//),
    1,
  ]);
  await agent.delete('/ana/b');
  const { gate_id } = await agent.gated();
  await ana.call('operator/gates/approve', {
    gate_id,
    commit: (await ana.call('operator/gates/show', { gate_id })).commit,
  });
  expect((await ana.call('operator/commits/list')).commits[0]).toMatchObject({ principal: 'ana', approved_by: 'ana' });
  await ana.call('operator/trash/restore', { path: '/ana/b' });

  const wish = (await agent.fails('leases/request', { reason: 'More', grants: on('/secret') }, 'gate_required'))
    .details;
  await ana.fails('operator/gates/approve', { gate_id: wish.gate_id }, 'forbidden');

  await agent.delete('/ana/a');
  const late = await agent.gated();
  const { commit } = await ana.call('operator/gates/show', { gate_id: late.gate_id });
  expect((await box.owner.call('operator/people/edit', { name: 'ana', folders: ['/new'] })).revoked).toEqual([
    agent.lease.lease_id,
  ]);
  await ana.fails('operator/gates/approve', { gate_id: late.gate_id, commit }, 'forbidden');

  await ana.call('operator/people/password', { password, new_password: 'a newer password' });
  await box.as().fails('session/open', { name: 'ana', password }, 'forbidden');
  await box.owner.call('operator/people/remove', { name: 'ana' });
  await ana.fails('files/list', {}, 'unauthenticated');
  await box.as().fails('session/open', { name: 'ana', password: 'a newer password' }, 'forbidden');
});
