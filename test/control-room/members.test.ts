/** A member's first visit, and the owner's care of members, in Chromium. */
import { hash } from 'node:crypto';
import { expect, onTestFinished, test, vi } from 'vitest';
import { lines, startBox } from '../support/box.ts';
import { inChromium } from '../support/browser.ts';
import { connectMcp } from '../support/mcp.ts';

vi.setConfig({ testTimeout: 180_000 });

const { open, signedIn } = inChromium();
const password = 'a password of her own';

async function signIn(box, name) {
  const page = await open(box.url());
  await page.enter('Name', name);
  await page.enter('Password', password);
  await page.use('Sign in');
  await page.locator('nav').waitFor();
  return page;
}

test("a member's first visit leads to her files, an agent that she pairs by its code, and its first gate", async () => {
  const box = await startBox({ files: { '/tax/a': 'a' } });
  const page = await signedIn(box, '/people');
  await page.use('Add a person');
  await page.enter('Name', 'प्रिया');
  await page.enter('Their password', password);
  await page.use('New folder');
  await page.enter('Name', 'Priya');
  await page.use('Create');
  await page.getByLabel('Priya', { exact: true }).waitFor();
  await page.use('Save');
  await page.see('Saved.');

  const token = 'nas_lease_of_her_laptop';
  const asking = { name: 'Laptop', role: 'claude', token_sha256: hash('sha256', token) };
  const { code } = await box.as().call('pairing/request', asking);
  const hers = await signIn(box, 'प्रिया');
  await hers.see('Nothing needs you');
  await hers.getByRole('link', { name: 'Upload files' }).waitFor();
  await hers.inspect('first-visit');
  await box.seed({ '/Priya/Practice.txt': 'Her own\n' });
  await hers.use('Add an agent');
  await hers.see('--for प्रिया');
  await hers.enter('Type the code', '000 000');
  await hers.use('Find its request');
  await hers.see('No request waits with that code');
  await hers.inspect('pair-by-code');
  await hers.enter('Type the code', code);
  await hers.keyboard.press('Enter');
  await hers.see('wants to connect an agent for प्रिया');
  await hers.tick('Priya');
  await hers.use('Approve');

  await hers.use('Make a practice file');
  await hers.see('Read /Priya/Practice 2.txt on my NAS');
  await hers.inspect('first-gate');
  const { use, client } = await connectMcp(box.url(), token);
  onTestFinished(() => client.close());
  expect((await use('nas_read', { path: '/Priya/Practice 2.txt' })).content).toContain('for an agent to delete');
  expect(await use('nas_write', { action: 'delete', path: '/Priya/Practice 2.txt' })).toMatchObject({ isError: false });
  expect(JSON.stringify(await use('nas_propose'))).toContain('gate_required');
  await hers.getByText('Getting started').waitFor({ state: 'detached' });
  await hers.getByText('प्रिया.claude wants to change your files').click();
  await hers.use('Approve');
  await hers.see('Nothing needs you');
  expect(await box.owner.names('/Priya')).toEqual(['Practice.txt']);

  await page.use('Gates');
  await page.use('Hide this');
  await page.getByText('Getting started').waitFor({ state: 'detached' });
  expect(await box.owner.call('operator/session/first_steps')).toEqual({});
});

test("nobody's access changes unasked, a conflict bears its person's name, and a switch shows the box's state", async () => {
  const box = await startBox({ files: { '/ana/plan': lines(3) } });
  await box.owner.call('operator/people/add', { name: 'ana', folders: ['/ana'], new_password: password });
  const ana = await box.signIn({ name: 'ana', password });
  const grants = [{ path: '/ana', actions: ['read'] }];
  const { lease_id, expires_at } = await ana.call('operator/leases/create', { role: 'cleo', grants, ttl: '365d' });
  const inspect = () => box.owner.call('operator/leases/inspect', { lease_id });
  const { branch } = await ana.call('branches/create', { name: 'mine', kind: 'personal' });
  await ana.write({ '/ana/plan': lines(3, { 2: 'hers' }) }, { branch });
  await box.seed({ '/ana/plan': lines(3, { 2: 'his' }) });
  await ana.fails('proposals/create', { branch }, 'merge_conflict');

  const page = await signedIn(box);
  await page.getByText('A conflict in the work of ana').click();
  await page.getByRole('heading', { level: 1, name: 'A conflict in the work of ana' }).waitFor();

  await page.visit(`/agents/${lease_id}`);
  await page.use('Renew');
  await page.see('This would end it sooner');
  await page.use('Cancel');
  expect(await inspect()).toMatchObject({ expires_at });
  await page.use('Renew');
  await page.use('Shorten its access');
  await page.see('Ends in 3 months');

  await page.use('Agents');
  const pause = page.getByRole('switch', { name: 'Pause all agents' });
  await pause.waitFor();
  await page.context().setOffline(true);
  await pause.press('Space');
  await page.see('cannot be reached');
  expect(await pause.isChecked()).toBe(false);
  await page.context().setOffline(false);
  await pause.press('Space');
  await expect.poll(() => pause.isChecked()).toBe(true);

  await page.use('People');
  await page.use('Edit');
  await page.tick('ana');
  await page.use('Save');
  await page.see('ana loses /ana');
  await page.inspect('take-folder');
  expect((await inspect()).state).toBe('active');
  await page.use('Take away');
  await page.see('No folders');
  expect((await inspect()).state).toBe('revoked');
});
