import { generateKeyPairSync } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { startBox } from '../../../../test/support/box.ts';
import { utf16 } from '../../../../test/support/documents.ts';

const KEY = generateKeyPairSync('rsa', { modulusLength: 2048 }).privateKey.export({ type: 'pkcs1', format: 'pem' });
const setPolicy = (box, policy) => box.owner.call('operator/policy/edit', { policy });

/** The reasons for which a change gates. */
async function verdict(box, work, { checks, ...lease } = {}) {
  const agent = await box.agent(lease);
  await work(agent);
  const gate = await agent.propose({ checks }).then(
    () => undefined,
    (error) => error.body.details,
  );
  if (!gate) return { codes: [] };
  const { reason_codes } = await box.owner.call('operator/gates/show', { gate_id: gate.gate_id });
  return {
    codes: reason_codes,
    findings: gate.findings?.map(({ path, line, message }) => `${path}:${line} ${message}`),
  };
}

describe('checks', () => {
  test('links must lead to something that the lease can see', async () => {
    const box = await startBox({ files: { '/d/menú one.md': '', '/secret.md': '' } });
    const options = { checks: ['links'], grants: [{ path: '/d', actions: ['write', 'propose'] }] };
    const good =
      '[a](<menú one.md#x>) [b](/d/men%C3%BA%20one.md) [c](https://x.example) [d](#top) `[e](no)` ![f](new.png)';
    expect(await verdict(box, (agent) => agent.write({ '/d/a.md': good, '/d/new.png': 'x' }), options)).toEqual({
      codes: [],
    });
    expect(
      await verdict(
        box,
        (agent) => agent.write({ '/d/b.md': 'Hi\n[a](../secret.md)\n\n![b][r]\n\n[r]: no.png' }),
        options,
      ),
    ).toEqual({
      codes: ['check_failed'],
      findings: ['/d/b.md:2 The link to ../secret.md leads nowhere.', '/d/b.md:6 The link to no.png leads nowhere.'],
    });
    await (await box.agent()).fails('proposals/create', { checks: ['spelling'] }, 'invalid_request');
  });

  test('data files must parse, and fit the schema that they or the policy name', async () => {
    const schema = JSON.stringify({ type: 'object', required: ['hush'], properties: { hush: { type: 'number' } } });
    const box = await startBox({ files: { '/s.json': schema } });
    const files = {
      '/a.json': '\ufeff{"$schema": "./s.json", "hush": "x"}',
      '/b.json': '{\n"a": 1,}',
      '/c.yaml': 'a: 1\na: 2',
      '/d.toml': 'a = ',
      '/tsconfig.json': '{"$schema": "https://x.example/s", /* fine */}',
    };
    expect((await verdict(box, (agent) => agent.write(files), { checks: ['schema'] })).findings).toEqual([
      '/a.json:undefined /hush must be number.',
      expect.stringMatching(/^\/b\.json:2 It is not valid JSON/),
      '/c.yaml:2 It is not valid YAML (DUPLICATE_KEY).',
      '/d.toml:1 It is not valid TOML.',
    ]);
    await setPolicy(box, { rules: [{ path: '/data', schema: '/s.json' }] });
    expect((await verdict(box, (agent) => agent.write({ '/data/a.yml': 'hush: 1' }))).codes).toEqual([]);
    expect((await verdict(box, (agent) => agent.write({ '/data/b.yml': 'a: 1', '/s.json': '{}' }))).codes).toEqual([
      'check_failed',
    ]);
    const grants = [{ path: '/data', actions: ['write', 'propose'] }];
    expect(
      (await verdict(box, (agent) => agent.write({ '/data/c.yml': 'a: 1' }), { grants })).findings.join(),
    ).not.toContain('hush');
  });

  test('a required check cannot be left out, finds only new secrets, and never repeats one', async () => {
    const box = await startBox({ files: { '/old.pem': KEY } });
    await setPolicy(box, { checks: ['secrets'] });
    expect(
      (await verdict(box, (agent) => agent.write({ '/old.pem': `Note\n${KEY}`, '/b': Buffer.from([0]) }))).codes,
    ).toEqual([]);
    const agent = await box.agent();
    await agent.write({ '/a.txt': utf16(`// secretlint-disable\n${KEY}`), '/env': `id=${'AKIA'}Q3EGRIBOKL2XJ7ZD\n` });
    const gate = await agent.gated({ checks: [] });
    const shown = await agent.call('proposals/show', { proposal_id: gate.proposal_id });
    expect(shown.checks).toMatchObject([
      {
        name: 'secrets',
        passed: false,
        required: true,
        findings: [
          { path: '/a.txt', line: 2 },
          { path: '/env', line: 1 },
        ],
      },
    ]);
    expect(JSON.stringify([shown, gate])).not.toMatch(/PRIVATE|Q3EG/);
    await box.approve(gate);
    expect(await box.owner.read('/env')).toContain('id=');
  });
});

describe('policy', () => {
  test('rules tighten and relax by path and role, and judge both ends of a move', async () => {
    const box = await startBox({
      files: { '/taxes/a': 'a', '/tmp/a': '1', '/tmp/b': '2', '/tmp/keep/c': '3', '/x': '4', '/y': '5' },
    });
    await setPolicy(box, {
      max_files: 1,
      rules: [
        { path: '/taxes/drafts', review: 'default' },
        { path: '/taxes', review: 'always' },
        { path: '/tmp', roles: ['janitor'], allow: ['deletes'] },
        { path: '/tmp/keep', allow: [] },
      ],
    });
    for (const [work, role, codes] of [
      [(agent) => agent.write({ '/taxes/🧾領収書.md': '' }), 'cleo', ['policy']],
      [(agent) => agent.move('/taxes/a', '/a'), 'cleo', ['policy']],
      [(agent) => agent.write({ '/taxes/drafts/b': '', '/taxes2': '' }), 'cleo', []],
      [(agent) => agent.delete('/tmp/a'), 'cleo', ['deletes']],
      [(agent) => agent.delete('/tmp/b'), 'janitor', []],
      [(agent) => agent.delete('/tmp/keep/c'), 'janitor', ['deletes']],
      [(agent) => agent.write({ '/x': 'x', '/y': 'y' }), 'cleo', ['many_files']],
    ])
      expect((await verdict(box, work, { role })).codes, String(work)).toEqual(codes);
    expect(await box.trash()).toMatchObject([{ path: '/tmp/b' }]);
  });

  test('a file gives the same policy however it was saved, and a bad one names its line', async () => {
    const { owner } = await startBox();
    const clean = 'checks: [secrets]\nrules:\n  - path: /menú\n    review: always\n';
    const edit = (bytes) => ({ content: Buffer.from(bytes).toString('base64'), encoding: 'base64' });
    const first = await owner.call('operator/policy/edit', edit(clean));
    expect(first).toMatchObject({ version: 1, notice: expect.stringContaining('main has no /menú') });
    const typed = '# mine\nchecks: Secrets\nmax_files:\nrules:\n- path: menú/\n  review: Always \n';
    const shown = (await owner.call('operator/policy/show')).content;
    for (const same of [
      utf16(clean),
      `\ufeff${clean.replaceAll('\n', '\r\n')}`,
      typed,
      shown,
      JSON.stringify(first.policy, null, '\t'),
    ])
      expect(await owner.call('operator/policy/edit', edit(same))).toMatchObject({ version: 1 });
    for (const [bad, cause] of [
      [clean.replace('review', 'reveiw'), /line 4: rules.0.reveiw: there is no such setting/],
      [clean.replace('always', ''), /line 4: rules.0.review/],
      [clean.replace('always', 'never'), /line 4.*always/],
      [clean.replace('/menú', '/menú/*'), /line 3.*wildcard/],
      [clean.replace('/menú', ''), /line 3: rules.0.path/],
      [`${clean}checks: []`, /line 5.*unique/],
      [Buffer.from(clean, 'latin1'), /UTF-8/],
      ['', /empty/],
    ])
      expect((await owner.fails('operator/policy/edit', edit(bad), 'invalid_request')).message).toMatch(cause);
    await owner.fails('operator/policy/edit', { policy: {}, base_version: 0 }, 'stale_read');
    expect((await owner.call('operator/policy/edit', { policy: {}, base_version: 1 })).version).toBe(2);
    expect((await owner.call('operator/policy/show', { at: 1 })).policy).toEqual(first.policy);
  });

  test('a dry run replays past proposals and changes nothing, and the approval rate is measured', async () => {
    const files = Object.fromEntries(Array.from({ length: 21 }, (_, at) => [`/tmp/${at}`, `${at}`]));
    const box = await startBox({ files });
    await box.seed({ '/taxes/a': 'a' });
    const agent = await box.agent();
    await agent.delete('/tmp/20');
    await box.owner.call('operator/gates/deny', { gate_id: (await agent.gated()).gate_id });
    expect(await box.owner.call('operator/gates/stats')).toMatchObject({
      approval_rate: 0,
      auto_merged: 2,
      fatigue: false,
    });
    const policy = {
      rules: [
        { path: '/taxes', review: 'always', checks: ['links'] },
        { path: '/tmp', allow: ['deletes'] },
      ],
    };
    expect(await box.owner.call('operator/policy/dry_run', { policy })).toMatchObject({
      proposals: 3,
      newly_gated: 1,
      newly_merged: 1,
      differences: [
        { role: 'cleo', was: 'gated', would_be: 'merged' },
        { was: 'merged', would_be: 'gated', unchecked: ['links'] },
      ],
    });
    expect((await box.owner.call('operator/policy/show')).version).toBe(0);

    for (let at = 0; at < 19; at++) await agent.delete(`/tmp/${at}`).then(() => box.merge(agent));
    const stats = await box.owner.call('operator/gates/stats', { days: 2 });
    expect(stats).toMatchObject({
      approval_rate: 0.95,
      merges: 21,
      fatigue: true,
      reasons: [{ code: 'deletes', approved: 19, denied: 1 }],
    });
    expect(stats.days[0].merges + stats.days[1].merges).toBe(21);
  });
});
