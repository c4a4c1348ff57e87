import * as fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { startBox } from '../../../test/support/box.ts';
import { pdf } from '../../../test/support/documents.ts';
import { connectMcp } from '../../../test/support/mcp.ts';
import { TOOLS } from './tools.ts';

/** Every name and every content outside the lease holds this word, and nothing inside does. */
const MARK = 'qzhidden';

test('no reply of any tool holds a name or a byte from outside the lease', { timeout: 120_000 }, async () => {
  const secret = `garden plan ${MARK}-bytes\n`;
  const hidden = [
    `/${MARK}.md`,
    `/docs/${MARK}/a.md`,
    `/docs/sub/${MARK}.md`,
    `/docs${MARK}/b.md`,
    `/deep/${MARK}/c.md`,
  ];
  const box = await startBox({
    files: {
      ...Object.fromEntries(hidden.map((path) => [path, secret])),
      '/docs/a.md': 'garden plan\n',
      '/docs/sub/b.md': 'plan b\n',
      '/docs/leaving.md': 'plan c\n',
      '/deep/in/c.json': '{}',
      '/listed/d.md': secret,
      [`/${MARK}.pdf`]: await pdf(secret),
      [`/${MARK}.json`]: JSON.stringify({ required: [MARK] }),
    },
  });
  const policy = { checks: ['links', 'secrets'], rules: [{ path: '/docs', schema: `/${MARK}.json` }] };
  await box.owner.call('operator/policy/edit', { policy });
  await box.owner.call('operator/labels/set', { path: hidden[0], labels: ['external'] });
  const [colleague, stranger] = [await box.agent(), await box.agent({ role: MARK })];
  await colleague.call('memory/remember', { content: 'garden plan', sources: ['/listed/d.md', '/docs/a.md'] });
  await stranger.call('memory/remember', { content: secret });
  await stranger.write({ '/docs/a.md': secret });
  const cite = async (user, path) => (await user.call('files/read', { path })).evidence[0].pointer;
  const pointers = [
    await cite(stranger, '/docs/a.md'),
    await cite(box.owner, hidden[1]),
    await cite(box.owner, '/listed/d.md'),
  ];

  // The lease is a child of one that sees everything, and that was tainted by a hidden file.
  const parent = await box.agent();
  await parent.read(hidden[0]);
  const writable = ['write', 'propose'];
  const grants = [
    { path: '/docs', actions: writable },
    { path: '/deep/in', actions: ['read'] },
    { path: '/listed', actions: ['list'] },
    { path: '/agents/cleo/memory/notes', actions: writable },
  ];
  const { token } = await parent.call('leases/attenuate', { grants, exclude: [`/docs/${MARK}`, hidden[2]] });
  const { use, client } = await connectMcp(box.url(), token);
  onTestFinished(() => client.close());
  await use('nas_write', { path: '/docs/leaving.md', content: 'plan d\n' });
  await box.change((agent) => agent.move('/docs/leaving.md', `/docs${MARK}/arrived.md`));

  const inside = [
    '/',
    '/docs',
    '/docs/a.md',
    '/docs/sub',
    '/docs/sub/b.md',
    '/docs/n.json',
    '/docs/m',
    '/deep',
    '/listed',
    '/listed/d.md',
    '/agents',
  ];
  const path = fc.oneof(
    { arbitrary: fc.constantFrom(...inside), weight: 5 },
    { arbitrary: fc.constantFrom(...hidden, ...hidden.map((each) => each.toUpperCase())), weight: 1 },
  );
  const name = fc.constantFrom('one', 'two');
  const maybe = (arbitrary) => fc.option(arbitrary, { freq: 2 });
  const commit = maybe(fc.constantFrom(...pointers.map((pointer) => /@(\w+)/.exec(pointer)[1])));
  const branch = maybe(fc.constantFrom('main', 'one', stranger.lease.branch));
  const query = fc.constantFrom('garden', 'plan', 'bytes', 'md');
  const glob = maybe(fc.constantFrom('**', '*', '**/*.md'));
  const dry_run = fc.boolean();
  const calls = {
    nas_list: [
      { path, commit, branch },
      {
        path,
        commit,
        glob,
        recursive: fc.boolean(),
        duplicates: fc.boolean(),
        fields: maybe(fc.constant(['sha256', 'mime'])),
      },
    ],
    nas_read: [
      { path, commit, branch, view: fc.constantFrom('full', 'outline', 'head', 'tail', 'meta') },
      { path: fc.constantFrom(...pointers) },
    ],
    nas_search: [{ query, path: maybe(path), branch, include_quarantine: fc.boolean() }],
    nas_write: [
      { path, content: fc.constantFrom('{}', 'plan [x](../docs) [y](sub)') },
      { action: 'edit', path, old_text: 'plan', new_text: 'plans' },
      { action: 'delete', path, recursive: fc.boolean() },
      { action: 'move', from: path, to: path, update_links: fc.boolean() },
      { action: fc.constantFrom('move', 'copy'), from: path, to: path, glob, dry_run },
      { action: fc.constantFrom('append', 'prepend'), path, glob, content: '[[a]]', dry_run },
      { action: 'replace', path, glob, old_text: fc.constantFrom('plan', 'garden plam'), new_text: 'plan.', dry_run },
      { action: 'delete', path, glob, duplicates: true, dry_run },
    ],
    nas_branch: [
      { action: fc.constantFrom('create', 'checkpoint', 'restore'), name },
      { action: fc.constantFrom('list', 'update', 'checkpoints') },
      { action: 'diff', patch: true, branch },
      { action: 'history', path },
    ],
    nas_propose: [
      {},
      { action: 'show', patch: true, proposal_id: 'LAST' },
      { action: 'withdraw', proposal_id: 'LAST' },
    ],
    nas_lease: [
      {},
      { action: 'attenuate', grants: path.map((each) => [{ path: each, actions: ['read'] }]) },
      { action: 'request', reason: 'x', forget: path },
    ],
    nas_remember: [{ content: 'plan', sources: fc.subarray([...pointers.slice(0, 1), '/docs/a.md']) }],
    nas_recall: [{ query: maybe(query), role: maybe(fc.constant(MARK)) }],
  };
  expect(Object.keys(calls).sort()).toEqual(Object.keys(TOOLS).sort());
  const arbitraries = Object.entries(calls).flatMap(([tool, shapes]) =>
    shapes.map((shape) => {
      const fields = Object.entries(shape).map(([key, value]) => [
        key,
        typeof value === 'object' ? value : fc.constant(value),
      ]);
      return fc.tuple(fc.constant(tool), fc.record(Object.fromEntries(fields)));
    }),
  );

  const succeeded = new Set();
  let last = 'none';
  const property = fc.asyncProperty(fc.oneof(...arbitraries), async ([tool, input]) => {
    const reply = await use(tool, { ...input, ...(input.proposal_id && { proposal_id: last }) });
    last = reply.proposal_id ?? reply.error?.details.proposal_id ?? last;
    if (!reply.isError) succeeded.add(tool);
    expect(reply.error?.code).not.toBe('internal');
    // An error may repeat what the caller itself typed.
    const given = [
      input.path?.replace(/^nas:\/\/home-box|@.*/g, ''),
      input.from,
      input.to,
      input.forget,
      input.branch,
      input.grants?.[0].path,
    ];
    const typed = given.filter((each) => reply.isError && each?.toLowerCase().includes(MARK));
    const text = typed.reduce((rest, each) => rest.replaceAll(each, ''), JSON.stringify(reply));
    expect(text.toLowerCase()).not.toContain(MARK);
  });
  await fc.assert(property, { seed: 9, numRuns: 1200, endOnFailure: true });
  expect(succeeded.size).toBe(9);
});
