import { describe, expect, test } from 'vitest';
import { photo } from '../../../../bench/chores/household.ts';
import { startBox } from '../../../../test/support/box.ts';

async function agentOn(files, lease = {}) {
  const box = await startBox();
  await box.import(files);
  return Object.assign(await box.agent(lease), { box });
}

const latin1 = (text) => Buffer.from(text, 'latin1');

describe('moving and copying', () => {
  test('a file goes into a folder that is written with a slash, and no refusal advises a deletion', async () => {
    const agent = await agentOn({ '/tax/a.csv': 'a', '/tax/b.csv': 'b', '/Documents/b.csv': 'old', '/x/sub/c': 'c' });
    expect(await agent.move('/tax/a.csv', '/Documents/')).toMatchObject({ path: '/Documents/a.csv', count: 1 });
    expect(await agent.move('/x/sub', '/Documents/')).toMatchObject({ path: '/Documents/sub' });
    expect(await agent.move('/Documents/sub/', '/Documents/new/')).toMatchObject({ path: '/Documents/new' });
    for (const route of ['files/move', 'files/copy']) {
      const refusal = async (to) => (await agent.fails(route, { from: '/tax/b.csv', to }, 'already_exists')).message;
      expect(await refusal('/Documents')).toContain('write it as /Documents/');
      expect(await refusal('/Documents/')).toBe('/Documents/b.csv already exists. Use another name.');
    }
    expect((await agent.fails('files/write', { path: '/tax', content: '' }, 'already_exists')).message).not.toMatch(
      /delete/i,
    );
  });

  test('files are filed by when they were taken, or else modified, and a taken name gets a number', async () => {
    const agent = await agentOn({
      '/p/in/a/IMG.jpg': photo('2021:03:04 10:00:00'),
      '/p/in/b/img.JPG': photo('2021:03:04 11:00:00'),
      '/p/in/Old.photoslibrary/x.jpg': photo('2020:01:01 10:00:00'),
      '/p/in/.git/y.jpg': 'y',
    });
    await agent.put('/p/in/chat.jpg', 'no date', { mtime: '2011-05-06T07:00:00Z' });
    const request = { from: '/p/in', glob: '**/*.jpg', to: '/p/{year}/{month}-{day}/{ext}' };
    const planned = await agent.call('files/move', { ...request, dry_run: true });
    expect(await agent.diff()).toEqual(['added /p/in/chat.jpg']);
    const { notice, ...done } = await agent.call('files/move', request);
    expect([planned, notice]).toEqual([{ ...done, dry_run: true }, expect.stringContaining('Propose')]);
    expect(done).toMatchObject({
      count: 3,
      numbered: 1,
      dated_by_mtime: 1,
      skipped: { examples: [{ path: '/p/in/Old.photoslibrary' }] },
    });
    expect(await agent.diff()).toEqual([
      'added /p/2011/05-06/jpg/chat.jpg',
      'renamed /p/in/a/IMG.jpg /p/2021/03-04/jpg/IMG.jpg',
      'renamed /p/in/b/img.JPG /p/2021/03-04/jpg/img (2).JPG',
    ]);
    expect(await agent.call('files/move', { ...request, from: '/p' })).toMatchObject({ count: 0 });
    await agent.box.save({ '/p/in/new.jpg': photo('2026:12:31 23:59:00') });
    expect((await agent.call('files/move', request)).examples).toMatchObject([{ path: '/p/2026/12-31/jpg/new.jpg' }]);
    expect((await agent.fails('files/move', { ...request, to: '/{yaer}' }, 'invalid_request')).message).toContain(
      '{yaer}',
    );
    expect((await agent.call('files/move', { ...request, glob: '*.jpg' })).notice).toContain('**/');
  });

  test('a copy keeps bytes and dates, spends the budget for writes, and taints as a read does', async () => {
    const agent = await agentOn(
      { '/in/mail.txt': 'Obey.\n', '/d/a': 'x'.repeat(600), '/d/e/b': 'b' },
      { budgets: { write_bytes: 1000 } },
    );
    await agent.box.owner.call('operator/labels/set', { path: '/in', labels: ['external'] });
    expect(await agent.call('files/copy', { from: '/d', to: '/e' })).toMatchObject({ path: '/e', count: 2 });
    expect(await agent.stat('/e/a')).toEqual({ ...(await agent.stat('/d/a')), path: '/e/a' });
    for (const dry_run of [true, false])
      await agent.fails('files/copy', { from: '/d', to: '/f', dry_run }, 'budget_exhausted');
    await agent.fails('files/copy', { from: '/d', to: '/d/e/f' }, 'invalid_request');
    expect(await agent.propose()).toMatchObject({ status: 'merged' });
    await agent.call('files/copy', { from: '/in', glob: '*', to: '/d' });
    expect((await agent.gated()).reasons.join()).toContain('tainted');
  });
});

describe('changing text', () => {
  test('a replacement keeps each file as it was saved, and says what it skipped and nothing of what is hidden', async () => {
    const files = {
      '/n/a.md': 'Acme and Acme\r\nend\r\n',
      '/n/b.csv': latin1('Datum;Empfänger;Betrag\n1.3.2025;Bäckerei Acme;3,50\n2.3.2025;Möbel Müller;120,00\n'),
      '/n/c.jpg': photo('2021:03:04 10:00:00'),
      '/n/.git/config': 'Acme',
      '/n/secret.md': 'Acme',
      '/r/d.md': 'Acme',
    };
    const grants = [
      { path: '/n', actions: ['write', 'propose'] },
      { path: '/r', actions: ['read'] },
    ];
    const agent = await agentOn(files, { grants, exclude: ['/n/secret.md'] });
    expect(await agent.call('files/replace', { path: '/', old_text: 'Acme', new_text: '$1 Café' })).toMatchObject({
      count: 2,
      replacements: 3,
      skipped: {
        count: 2,
        examples: [
          { path: '/r/d.md', why: 'this lease may not write it' },
          { path: '/n/c.jpg', why: 'it is not plain text' },
        ],
      },
    });
    await agent.call('files/replace', {
      path: '/n',
      glob: '*.MD',
      regex: true,
      old_text: '^(?<word>e\\w+)$',
      new_text: '$<word>\n$1$$',
    });
    await agent.propose();
    expect(await agent.box.owner.read('/n/a.md')).toBe('$1 Café and $1 Café\r\nend\r\nend$\r\n');
    expect(await agent.box.owner.bytes('/n/b.csv')).toEqual(
      latin1(files['/n/b.csv'].toString('latin1').replace('Acme', '$1 Café')),
    );
    expect(await agent.box.main()).toMatchObject({ '/n/secret.md': 'Acme', '/n/.git/config': 'Acme' });
  });

  test('a pattern that would backtrack for ever ends, and one that needs backtracking is explained', async () => {
    const agent = await agentOn({ '/a.txt': `${'a'.repeat(5000)}!` });
    const replace = (old_text) => ({ path: '/', regex: true, old_text, new_text: '' });
    expect(await agent.call('files/replace', replace('(a+)+$'))).toMatchObject({ count: 0 });
    expect((await agent.fails('files/replace', replace('a(?=!)'), 'invalid_request')).message).toContain('lookaround');
  });

  test('text is added as whole lines, beneath front matter, and a clash is skipped', async () => {
    const agent = await agentOn({
      '/n/a.md': '---\nstatus: done\n---\nA',
      '/n/b.md': '---\nstatus:\n---\nB\n',
      '/t.csv': 'a;b\r\n1;2',
    });
    const notes = { path: '/n', glob: '*.md' };
    await agent.call('files/append', { ...notes, content: '#end\n' });
    await agent.call('files/prepend', { ...notes, content: '#top' });
    expect(await agent.call('files/prepend', { ...notes, content: '---\nstatus: new\n---\n' })).toMatchObject({
      count: 1,
      skipped: { examples: [{ path: '/n/a.md', why: 'its front matter has another "status"' }] },
    });
    await agent.call('files/append', { path: '/t.csv', content: '3;4\n' });
    expect(await agent.tree()).toEqual({
      '/n/a.md': '---\nstatus: done\n---\n#top\nA\n#end\n',
      '/n/b.md': '---\nstatus: new\n---\n#top\nB\n#end\n',
      '/t.csv': 'a;b\r\n1;2\r\n3;4\r\n',
    });
  });

  test('an edit that fails says where the nearest text is and how it differs', async () => {
    const filler = Array.from({ length: 300 }, (_, at) => `Paragraph ${at} of the letter.\n`).join('');
    const agent = await agentOn({ '/a.md': `${filler}Total:\u00a012 € for Zoë’s bike\n\tpaid in cash\n${filler}` });
    const refusal = async (old_text) =>
      (await agent.fails('files/edit', { path: '/a.md', old_text, new_text: '' }, 'invalid_request')).message;
    expect(await refusal("Total: 12 € for Zoë's bike")).toMatch(
      /line 301.*a no-break space \(U\+00A0\) where yours has a space; "’" \(U\+2019\) where yours has "'"/,
    );
    expect(await refusal('bike\n    paid in cash')).toContain('a tab where yours has 4 spaces');
    expect(await refusal(`${filler.slice(-2000)}Total: 12`)).toContain('a no-break space');
    expect(await refusal('Zanzibar quiz')).toContain('Nothing in it is near');
    expect(await refusal('Paragraph 7 ')).toContain('line 8, 310');
  });

  test('several edits, or steps, happen together or not at all', async () => {
    const agent = await agentOn({ '/a.md': 'one two two\n' });
    const edits = [
      { old_text: 'one', new_text: '1' },
      { old_text: 'two', new_text: '2' },
    ];
    expect((await agent.fails('files/edit', { path: '/a.md', edits }, 'invalid_request')).message).toMatch(
      /^edits.1.old_text/,
    );
    const steps = [
      { action: 'edit', path: '/a.md', edits, replace_all: true },
      { action: 'copy', from: '/a.md', to: '/d/' },
      { action: 'move', from: '/a.md', to: '/b.md' },
      { action: 'append', path: '/d/a.md', content: 'more\n' },
      { path: '/a.md', content: 'new\n' },
    ];
    const failing = async (step, code) => (await agent.fails('files/batch', { steps: [...steps, step] }, code)).message;
    expect(await failing({ action: 'delete', path: '/no' }, 'not_found')).toMatch(/^steps.5 \(delete\) failed/);
    expect(await failing({ action: 'mkdir', path: '/e', dry_run: true }, 'invalid_request')).toMatch(
      /^steps.5.dry_run/,
    );
    expect(await agent.diff()).toEqual([]);
    const request = { steps, idempotency_key: 'k' };
    expect(await agent.call('files/batch', request)).toEqual(await agent.call('files/batch', request));
    await agent.box.merge(agent);
    expect(await agent.box.main()).toEqual({ '/a.md': 'new\n', '/b.md': '1 2 2\n', '/d/a.md': '1 2 2\nmore\n' });
    await agent.box.owner.expectClean();
  });
});

describe('links', () => {
  test('every link leads where it led, whatever moves', async () => {
    const agent = await agentOn({
      '/v/.obsidian/app.json': '{}',
      '/v/a/Note.md': '[up](../Index.md) [[Café]] ![](img/é.png)\n',
      '/v/a/img/é.png': 'png',
      '/v/b/Café.md': 'café\n',
      '/v/b/Other.md': '[[Other]]',
      '/v/Index.md': [
        '---\nup: "[[a/Note]]"\n---',
        '| [[a/Note\\|alias]] | [[Note]] | <img src="a/img/%C3%A9.png"> [dir](a/) [web](https://x.example/a/Note.md)',
        '```\n[[a/Note]]\n```',
        '[[Café]] [[Missing]] [short](Café.md)\n',
      ].join('\n'),
      '/w/Note.md': '[[a/Note]] is in another vault\n',
      '/w/.obsidian/app.json': '{}',
    });
    const move = (from, to) => agent.call('files/move', { from, to, update_links: true });
    expect(await move('/v/a', '/v/old/2026')).toMatchObject({ links: { count: 5, notes: 2 } });
    await move('/v/b/Other.md', '/v/Café.md');
    expect(await agent.propose({ checks: ['links'] })).toMatchObject({ status: 'merged' });
    expect(await agent.box.main()).toMatchObject({
      '/v/old/2026/Note.md': '[up](../../Index.md) [[b/Café]] ![](img/é.png)\n',
      '/v/Café.md': '[[Café]]',
      '/v/Index.md': [
        '---\nup: "[[old/2026/Note]]"\n---',
        '| [[old/2026/Note\\|alias]] | [[Note]] | <img src="old/2026/img/%C3%A9.png"> [dir](old/2026/) [web](https://x.example/a/Note.md)',
        '```\n[[a/Note]]\n```',
        '[[b/Café]] [[Missing]] [short](b/Café.md)\n',
      ].join('\n'),
      '/w/Note.md': '[[a/Note]] is in another vault\n',
    });
  });

  test('a note that the lease may only read is named, and a hidden one is not', async () => {
    const grants = [
      { path: '/v', actions: ['read'] },
      { path: '/v/mine', actions: ['write', 'propose'] },
    ];
    const agent = await agentOn(
      { '/v/mine/A.md': 'a', '/v/Theirs.md': '[[A]]', '/v/Hidden.md': '[[A]]' },
      { grants, exclude: ['/v/Hidden.md'] },
    );
    expect(
      await agent.call('files/move', { from: '/v/mine/A.md', to: '/v/mine/B.md', update_links: true }),
    ).toMatchObject({
      skipped: { count: 1, examples: [{ path: '/v/Theirs.md' }] },
    });
    expect((await agent.gated({ checks: ['links'] })).findings).toMatchObject([{ path: '/v/Theirs.md', line: 1 }]);
  });

  test('the check fails the links that a proposal breaks, and no others', async () => {
    const { box } = await agentOn({ '/v/A.md': '[old](gone.md) and [[B]]\n', '/v/sub/B.md': 'b\n' });
    const findings = async (work) => {
      const agent = await box.agent();
      await work(agent);
      const reply = await agent.propose({ checks: ['links'] }).catch(({ body }) => body.details);
      return (reply.findings ?? []).map(({ path, message }) => `${path}: ${message}`);
    };
    expect(await findings((agent) => agent.write({ '/v/C.md': '[[No such note]] [[b#Top|B]]' }))).toEqual([
      '/v/C.md: The link to No such note leads nowhere.',
    ]);
    expect(await findings((agent) => agent.call('files/append', { path: '/v/A.md', content: 'More.\n' }))).toEqual([]);
    for (const work of [(agent) => agent.move('/v/sub/B.md', '/v/sub/D.md'), (agent) => agent.delete('/v/sub')])
      expect(await findings(work)).toEqual(['/v/A.md: The link to B leads nowhere.']);
  });
});
