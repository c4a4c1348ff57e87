/** A householder's first day, in Chromium. */
import { hash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { execa } from 'execa';
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { fillWithDemo } from '../../services/cli/demo.ts';
import { lines, startBox } from '../support/box.ts';
import { launchChromium, openPage, PASSWORD } from '../support/browser.ts';
import { pdf, photo } from '../support/documents.ts';
import { connectMcp } from '../support/mcp.ts';
import { freePort } from '../support/mount.ts';

vi.setConfig({ testTimeout: 180_000 });

let browser;
beforeAll(async () => (browser = await launchChromium()) && undefined);
afterAll(() => browser.close());

async function open(address, options) {
  const page = await openPage(browser, address, options);
  onTestFinished(async () => {
    await page.context().close();
    expect(page.troubles).toEqual([]);
  });
  return page;
}

async function signedIn(box, route = '/', options = {}) {
  await box.owner.call('operator/system/first_password', { new_password: PASSWORD });
  const { link } = await box.owner.call('operator/session/link');
  const page = await open(box.url() + link, options);
  await page.locator('nav').waitFor();
  await page.visit(route);
  return page;
}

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
  expect(await page.locator('mark').first().innerText()).toBe('May');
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

test('signing in and out, a spent link, and a forgotten password', async () => {
  const box = await startBox();
  const { recovery_code } = await box.owner.call('operator/system/first_password', {
    new_password: 'the old password',
  });
  const page = await open(box.link());
  await page.see('has been used, or has expired');
  await page.enter('Password', (await box.agent()).token);
  await page.use('Sign in');
  await page.see('That password is wrong');
  await page.inspect('sign-in');
  await page.use('Forgot the password?');
  await page.enter('Recovery code', recovery_code.toLowerCase());
  for (const label of ['New password', 'Type it again']) await page.enter(label, PASSWORD);
  await page.use('Change the password');
  await page.tick('I have written it down');
  await page.use('Continue');
  await page.see('Nothing needs you');
  expect([await page.evaluate(() => document.cookie), await page.context().cookies()]).toMatchObject([
    '',
    [{ httpOnly: true, sameSite: 'Strict' }],
  ]);
  await page.use('Settings');
  await page.use('Sign out');
  await page.see('Sign in to home-box');
});

test("the demo's gate shows why, what and what was read, and can be approved in part by keyboard", async () => {
  const box = await startBox();
  expect([await fillWithDemo(box.owner.client), await fillWithDemo(box.owner.client)]).toEqual([true, false]);
  expect(await box.trash()).toHaveLength(1);
  const page = await signedIn(box);
  await page.see('It read content from outside first.');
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

test('files are browsed, searched, uploaded, renamed, labelled, restored and deleted as the owner', async () => {
  const odd = '50% #1 a+b?.txt';
  const box = await startBox({
    files: { '/docs/bill.pdf': await pdf('Water bill'), '/docs/a.jpg': await photo(300, 200).jpeg().toBuffer() },
  });
  const page = await signedIn(box, '/files/main/docs');
  await page.see('bill.pdf');
  const put = (text) =>
    page.locator('[type=file]').setInputFiles({ name: odd, mimeType: 'text/plain', buffer: Buffer.from(text) });
  await put('first');
  await page.see('1 file uploaded');
  await put('second');
  await page.see('already here');
  await page.use('Replace');
  await expect.poll(() => box.owner.read(`/docs/${odd}`)).toBe('second');
  await page.inspect('files');
  await page.enter('Search names and contents', 'water');
  await page.getByText('Water bill').click();
  await page.locator('pre', { hasText: 'Water bill' }).waitFor();
  await page.use('docs');
  await page.getByText(odd).click();
  await page.locator('pre', { hasText: 'second' }).waitFor();
  const [download] = await Promise.all([page.waitForEvent('download'), page.use('Download')]);
  expect(readFileSync(await download.path(), 'utf8')).toBe('second');
  await page.use('See this version');
  await page.locator('dialog pre', { hasText: 'first' }).waitFor();
  await page.use('Restore this version');
  await page.see('Restored.');
  await page.getByRole('checkbox', { name: /^From outside/ }).click();
  await expect
    .poll(async () => (await box.owner.call('files/list', { path: `/docs/${odd}` })).entries[0].labels)
    .toEqual(['external']);
  await page.inspect('file');
  await page.use('Rename');
  await page.enter('Name', 'b.txt');
  await page.use('Rename');
  await page.waitForURL(/b\.txt$/);
  const { commit } = await box.owner.call('operator/snapshots/create', { name: 'before' });
  await page.use('Delete');
  await page.use('Delete');
  await page.see('Moved to the trash');
  expect(await box.trash()).toMatchObject([{ path: '/docs/b.txt' }]);
  expect((await box.owner.call('operator/commits/list')).commits[0]).toMatchObject({
    approved_by: 'owner',
    role: 'operator',
  });

  await page.visit(`/files/c%3A${commit}`);
  await page.enter('Search names and contents', 'first');
  await page.see('/docs/b.txt');

  await box.seed({ '/docs/b.txt': 'newcomer' });
  await page.use('Trash');
  await page.getByRole('button', { name: /^b\.txt/ }).click();
  await page.locator('dialog pre', { hasText: 'first' }).waitFor();
  await page.inspect('trash-preview');
  await page.use('Restore b.txt');
  await page.see('never overwrites');
  await page.use('Restore');
  await page.see('1 item restored');
  expect(await box.owner.read('/docs/b (restored).txt')).toBe('first');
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
  await page.use('Renew');
  await page.see('Ends in 3 months');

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

test('people, policy and storage; what cannot be undone asks for the password', async () => {
  const box = await startBox({ files: { '/ana/a': 'a', '/tax/b': 'b'.repeat(5000), '/old': 'x'.repeat(2000) } });
  await box.change((agent) => agent.delete('/old'));
  await box.seed({ '/tax/c': 'c' });
  const page = await signedIn(box, '/people');
  await page.use('Add a person');
  await page.enter('Name', 'Ana');
  await page.enter('Their password', 'a password of her own');
  await page.tick('ana');
  await page.inspect('add-person');
  await page.use('Save');
  await page.see('Saved.');
  await page.inspect('people');

  await page.use('Settings');
  await page.see('need Agent NAS on a box of its own');
  await page.inspect('settings');
  await page.getByText('Approval rules').click();
  await page.use('Add a rule');
  await page.enter(/^Folder/, '/tax');
  await page.use('Try it on past changes');
  await page.see('2 more would have waited');
  await page.inspect('policy');
  await page.use('Save');
  await expect
    .poll(async () => (await box.owner.call('operator/policy/show')).policy.rules)
    .toEqual([{ path: '/tax', review: 'always' }]);

  await page.use('Storage');
  await page.use('Take a snapshot');
  await page.enter('Name', 'Before the trip');
  await page.use('Create');
  await page.see('Before the trip');
  await page.inspect('storage');
  await page.use('Backups');
  await page.see('Backups need Agent NAS on a box of its own');
  await page.visit('/system');
  await page.use('Make a new token');
  await page.see('nas_metrics_');
  await page.use('Storage');
  await page.use('Delete Before the trip?');
  await page.use('Delete');
  await page.see('needs your password again');
  await page.enter('Password', 'not it');
  await page.use('Continue');
  await page.see('That password is wrong');
  expect((await box.owner.call('operator/snapshots/list')).snapshots).toHaveLength(1);
  await page.enter('Password', PASSWORD);
  await page.use('Continue');
  await page.see('No snapshots yet');
  await page.use('Trash');
  await page.use('Empty the trash');
  await page.use('Empty the trash');
  await page.see('needs your password again');
  await page.enter('Password', PASSWORD);
  await page.use('Continue');
  await expect.poll(box.trash).toEqual([]);

  const ana = await open(box.url(), { locale: 'es-ES' });
  await ana.enter('Nombre', 'Ana');
  await ana.enter('Contraseña', 'a password of her own');
  await ana.use('Entrar');
  await ana.use('Archivos');
  await ana.use('ana');
  await ana.see('Historial');
  await ana.inspect('spanish');
  expect(await ana.locator('nav a').allInnerTexts()).toEqual([
    'Compuertas',
    'Archivos',
    'Papelera',
    'Agentes',
    'Actividad',
    'En red',
    'Ajustes',
  ]);
  await ana.visit('/files/main/tax');
  await ana.see('Eso no está aquí');
  await ana.inspect('error');
});

test("a person's share is turned on, with its warning and how to connect, and off again", async () => {
  const port = await freePort();
  const box = await startBox({ files: { '/a.txt': 'a' }, smbPort: port });
  await box.agent();
  const page = await signedIn(box, '/shares');
  await page.see('acts as you');
  await page.use('Turn on');
  await page.see('How to connect');
  await page.inspect('share-opened');
  const [user, password] = await page.locator('dialog pre').allInnerTexts();
  const listing = await execa('smbclient', [
    `//127.0.0.1/${user}`,
    '-p',
    port,
    '-U',
    `${user}%${password}`,
    '-c',
    'ls',
  ]);
  expect(listing.stdout).toContain('a.txt');
  await page.use('Done');
  await page.inspect('shares');
  for (let times = 0; times < 2; times++) await page.use('Turn off');
  await expect.poll(async () => (await box.owner.call('operator/shares/list')).shares).toEqual([]);
});

test('a page says when the box cannot be reached, and recovers', async () => {
  const box = await startBox();
  const page = await signedIn(box, '/trash');
  await page.see('The trash is empty');
  await page.route('**/v1/**', (route) => route.abort());
  await page.use('Gates');
  await page.see('The box cannot be reached.');
  await page.unroute('**/v1/**');
  await page.getByRole('alert').waitFor({ state: 'detached' });
});
