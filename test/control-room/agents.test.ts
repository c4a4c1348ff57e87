/** The owner answers and oversees agents, in Chromium. */
import { hash, randomBytes } from 'node:crypto';
import { expect, onTestFinished, test, vi } from 'vitest';
import { fillWithDemo } from '../../services/cli/demo.ts';
import { lines, startBox } from '../support/box.ts';
import { inChromium, PASSWORD } from '../support/browser.ts';
import { photo } from '../support/documents.ts';
import { connectMcp } from '../support/mcp.ts';

vi.setConfig({ testTimeout: 180_000 });

const { open, signedIn } = inChromium();

test('set-up, a first agent, gates that arrive live, a conflict, the trash and an undo', async () => {
  const files = { '/docs/plan.md': lines(9), '/docs/old.md': 'old\n', '/docs/keep.md': 'keep\n', '/tax/a': 'a' };
  const box = await startBox({ files });
  const page = await open(box.link());
  await page.see('Welcome');
  await page.inspect('setup');
  await page.choosePassword('Set a password');
  await page.enter('What to call it', 'Photo helper');
  await page.tick('docs');
  await page.inspect('first-agent');
  await page.use('Add an agent');
  await page.see('The agent is ready');
  await page.inspect('agent-settings');
  const { url, headers } = JSON.parse(await page.locator('pre').first().innerText()).mcpServers.nas;
  await page.use('Done');
  await page.see('Nothing needs you');
  await page.inspect('gates-empty');

  const { use, client } = await connectMcp(url, headers.Authorization.replace('Bearer ', ''));
  onTestFinished(() => client.close());
  expect((await use('nas_list')).entries.map(({ name }) => name)).toEqual(['docs']);
  await use('nas_write', { action: 'delete', path: '/docs/old.md' });
  await use('nas_propose', { intent: 'Clear out' });
  await page.getByText('Photo-helper wants to change your files').click();
  expect(await page.title()).toMatch(/^\(1\) Gates/);
  await page.see('1 item would go to the trash');
  await page.use('Approve');
  await page.see('Nothing needs you');
  expect(await box.owner.names('/docs')).toEqual(['keep.md', 'plan.md']);

  await use('nas_write', { action: 'delete', path: '/docs/keep.md' });
  await use('nas_propose');
  await page.getByText('wants to change your files').click();
  await page.use('Deny');
  await page.enter('Tell it why', 'I still need it');
  await page.inspect('deny');
  await page.use('Deny');
  await page.see('Nothing needs you');
  expect((await use('nas_lease')).gates[0]).toMatchObject({ status: 'denied', reason: 'I still need it' });

  await use('nas_write', { path: '/docs/plan.md', content: lines(9, { 3: 'sail in June' }) });
  await box.seed({ '/docs/plan.md': lines(9, { 3: 'sail in May' }) });
  await use('nas_propose', { intent: 'Move the trip' });
  await page.getByText('A conflict in the work of').click();
  expect(await page.locator('fieldset mark').first().innerText()).toBe('May');
  await page.inspect('conflict');
  await page.use('Use the proposed one');
  await page.see('Nothing needs you');
  expect(await box.owner.read('/docs/plan.md')).toContain('June');

  await page.use('Trash');
  await page.see('7 days left');
  await page.inspect('trash');
  await page.use('Restore old.md');
  await page.see('The trash is empty');
  expect(await box.owner.read('/docs/old.md')).toBe('old\n');

  const wrecker = await box.agent({ role: 'wrecker' });
  for (const path of ['/docs/keep.md', '/tax/a'])
    await (await wrecker.write({ [path]: 'wrecked' })).propose({ intent: 'Improve' });
  await wrecker.fails('files/write', { path: '/a', content: '', branch: 'main' }, 'protected_tree');
  await page.use('Activity');
  await page
    .getByRole('button', { name: /wrecker/ })
    .first()
    .click();
  await page.see('tried to change your files directly');
  await page.inspect('activity');
  await page.use('Undo this run');
  await page.see('takes back 2 saved changes');
  await page.use('Undo');
  await page.see('Undone.');
  expect(await box.main()).toEqual({ ...files, '/docs/plan.md': lines(9, { 3: 'sail in June' }) });
});

test("the demo's gate shows why, what and what was read, and can be approved in part by keyboard", async () => {
  const box = await startBox();
  expect([await fillWithDemo(box.owner.client), await fillWithDemo(box.owner.client)]).toEqual([true, false]);
  expect(await box.trash()).toHaveLength(1);
  const page = await signedIn(box);
  await page.see('It read content from outside first.');
  await page.see('bookkeeper updated its own notes.');
  await page.inspect('gates');
  await page.getByText('bookkeeper wants to').click();
  await page.see('/Mail/Electricity.eml');
  await page.locator('mark').first().waitFor();
  await page.inspect('gate');
  await page.getByLabel('Include Budget (old copy).md').focus();
  await page.keyboard.press('Space');
  for (
    let tabs = 0;
    (await page.evaluate(() => document.activeElement.textContent.trim())) !== 'Approve 1 of 2';
    tabs++
  ) {
    expect(tabs).toBeLessThan(20);
    await page.keyboard.press('Tab');
  }
  await page.keyboard.press('Enter');
  await page.see('Nothing needs you');
  expect(await box.owner.names('/Documents/Home')).toContain('Budget (old copy).md');
  expect(await box.owner.read('/Documents/Home/Budget.md')).toContain('78');

  await page.use('Agents');
  await page.see('tidy');
  await page.inspect('agents');
  await page.getByText('bookkeeper').click();
  await page.see('whole euros');
  await page.see('Its source has changed');
  await page.inspect('agent');
  await page.use('Forget');
  await page.use('Forget');
  await page.see('The last is due to go on');
  expect((await box.owner.call('memory/recall')).notes).toEqual([]);
});

test("an agent's text is only ever text, and stored pages never run", async () => {
  const script = '<img src=x onerror="alert(1)"><script>alert(2)</script>';
  const picture = (colour) => photo(320, 200, colour).png().toBuffer();
  const box = await startBox({ files: { '/gone': 'x', '/p.png': await picture('teal') } });
  const agent = await box.agent();
  const svg = '<svg xmlns="http://www.w3.org/2000/svg" onload="alert(3)"/>';
  await agent.write({ '/bill\u202efdp.exe': `a\u200bb ${script}`, '/a.svg': svg, '/p.png': await picture('orange') });
  await agent.delete('/gone');
  const gate = await agent.gated({ intent: script });
  const page = await signedIn(box, `/gates/${gate.gate_id}`);
  for (const text of [script, 'bill⟨U+202E⟩fdp.exe', 'a⟨U+200B⟩b']) await page.see(text);
  await page.locator('img').nth(1).waitFor();
  await page.inspect('gate-pictures');
  await box.approve(gate);
  await page.visit('/files/main/a.svg');
  await page.see('onload');
  const [download] = await Promise.all([
    page.waitForEvent('download'),
    page.goto(`${box.url()}/data/home/a.svg`).catch(() => undefined),
  ]);
  expect(download.suggestedFilename()).toContain('a.svg');
});

test('a large proposal keeps its deletion in sight, and puts little on the page', async () => {
  const box = await startBox({ files: { '/z/precious': 'x', '/big.txt': 'small\n' } });
  const agent = await box.agent();
  await agent.write(Object.fromEntries(Array.from({ length: 250 }, (_, at) => [`/a/${at}`, ''])));
  await agent.put('/big.txt', lines(400_000));
  await agent.delete('/z/precious');
  const page = await signedIn(box, `/gates/${(await agent.gated()).gate_id}`);
  for (const text of ['1 deleted', '250 new', '/z/precious']) await page.see(text);
  await page.getByRole('button', { name: /^a\// }).click();
  await page.see('and 150 more');
  await page.getByRole('button', { name: /^big\.txt/ }).click();
  await page.see('too large to compare');
  await page.see('line 99');
  expect(await page.locator('main *').count()).toBeLessThan(2000);
});

test('gates for pairing, authority and egress; attempts; pausing, renewing and revoking', async () => {
  const box = await startBox({ files: { '/docs/a': 'a\n', '/photos/b': 'b' } });
  const token_sha256 = hash('sha256', 'nas_lease_mine');
  const { code } = await box
    .as()
    .call('pairing/request', { name: 'Cursor on the laptop', role: 'cursor', token_sha256 });
  const page = await signedIn(box);
  await page.getByText(code).click();
  await page.tick('docs');
  await page.inspect('pairing');
  await page.use('Approve');
  await page.see('Nothing needs you');
  const agent = box.as('nas_lease_mine');
  const wish = {
    reason: 'To sort them',
    grants: [{ path: '/photos', actions: ['read'] }],
    ttl: '200d',
    egress: ['example.com'],
  };
  await agent.fails('leases/request', wish, 'gate_required');
  await page.getByText('asks for more access').click();
  await page.see('example.com');
  await page.inspect('authority');
  await page.use('Approve');
  await page.see('Nothing needs you');
  expect(await agent.read('/photos/b')).toBe('b');

  await agent.call('branches/create', { name: 'try', attempts: 2 });
  for (const at of [1, 2]) await agent.write({ '/docs/a': `way ${at}\n` }, { branch: `try/${at}` });
  await page.visit(`/agents/${(await agent.call('leases/show')).lease_id}`);
  await page.see('way 2');
  await page.inspect('attempts');
  await page.getByRole('button', { name: 'Choose this one' }).nth(1).click();
  await page.see('Nothing is waiting to be saved');
  expect(await box.owner.read('/docs/a')).toBe('way 2\n');
  await page.getByLabel('For how long').selectOption('365');
  await page.use('Renew');
  await page.see('Ends next year');

  await page.use('Agents');
  await page.getByRole('switch').click();
  await page.see('All agents are paused.');
  await agent.fails('files/list', {}, 'forbidden');
  await page.getByRole('switch').click();
  await expect.poll(() => agent.names('/docs')).toEqual(['a']);
  await page.use('Add an agent');
  await page.see('Or let it ask');
  await page.inspect('add-agent');
  await page.goBack();
  await page.getByRole('heading', { name: 'cursor' }).click();
  await page.use('Revoke access');
  await page.use('Revoke access');
  await page.see('Revoked');
  await agent.fails('files/list', {}, 'lease_revoked');
});

test('a folder that moves is one row at its gate, beside what stays behind', async () => {
  const box = await startBox({ files: { '/Photos/private/a.txt': 'a', '/Photos/2020/b.txt': 'b' } });
  const agent = await box.agent({ exclude: ['/Photos/private'] });
  await agent.move('/Photos', '/Pictures');
  const { gate_id } = await agent.gated({ intent: 'Rename the album' });
  const page = await signedIn(box, `/gates/${gate_id}`);
  await page.see('This folder moves with all that it holds.');
  await page.see('the agent cannot see this, so it stays where it is');
  await page.inspect('gate-folder-move');
  await page.use('Approve');
  await page.see('Nothing needs you');
  expect(await box.main()).toEqual({ '/Photos/private/a.txt': 'a', '/Pictures/2020/b.txt': 'b' });
});

test('revoking an agent offers to free the space that it held', async () => {
  const box = await startBox({ files: { '/docs/a': 'a\n' } });
  const agent = await box.agent({ role: 'hoarder' });
  await agent.put('/docs/huge.bin', randomBytes(2_000_000));
  const { lease_id } = agent.lease;
  const page = await signedIn(box, `/agents/${lease_id}`);
  await page.use('Revoke access');
  await page.use('Revoke access');
  await page.see('It still holds 2 MB');
  await page.use('Cancel');
  await page.use('Free its space');
  await page.use('Free its space');
  await page.enter('Password', PASSWORD);
  await page.use('Continue');
  await page.see('Freed 2 MB.');
  await page.getByRole('button', { name: 'Free its space' }).waitFor({ state: 'detached' });
  expect((await box.owner.call('operator/leases/inspect', { lease_id })).held_bytes).toBe(0);
  expect(await box.main()).toEqual({ '/docs/a': 'a\n' });
});
