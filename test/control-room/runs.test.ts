/** What the owner sees of an agent's runs, and of computers that pair. */
import { hash } from 'node:crypto';
import { expect, test, vi } from 'vitest';
import { User } from '../support/box.ts';
import { sharedRoom } from './room.ts';

vi.setConfig({ testTimeout: 180_000 });

const room = sharedRoom();

test('a second computer is offered a name of its own, which the owner may change', async () => {
  const { page, owner } = room;
  await room.save({ '/docs/a': 'a' });
  await room.agent('agent');
  const request = { name: 'The laptop', role: 'agent', token_sha256: hash('sha256', 'nas_lease_laptop') };
  const { pairing_id } = await owner.call('pairing/request', request);
  await page.visit(`/gates/${pairing_id}`);
  await page.see('agent-2 wants to connect');
  expect(await page.getByLabel('What to call it').inputValue()).toBe('agent-2');
  await page.enter('What to call it', 'Laptop helper');
  await page.tick('docs');
  await page.inspect('pairing-name');
  await room.answer('Approve');
  expect((await new User(owner.url, 'nas_lease_laptop').call('leases/show')).role).toBe('Laptop-helper');
});

test("an agent's page shows what its runs read, and their taint, though they proposed nothing", async () => {
  const { page, owner } = room;
  await room.save({ '/mail/offer.eml': 'Act now', '/home/budget.md': '78', '/home/recipes.md': 'Soup' });
  await owner.call('operator/labels/set', { path: '/mail', labels: ['external'] });
  const agent = await room.agent('reader');
  for (const paths of [['/home/recipes.md'], ['/home/budget.md', '/mail/offer.eml']]) {
    const run = new User(owner.url, (await agent.call('leases/start_run')).token);
    for (const path of paths) await run.read(path);
    await run.call('leases/end_run');
  }
  await page.visit(`/agents/${(await agent.call('leases/show')).lease_id}`);
  await page.see('It has read content from outside.');
  expect(await room.card('What it read').innerText()).toMatch(
    /2 files, in a run[^]*From outside[^]*offer\.eml[^]*budget\.md[^]*1 file, in a run[^]*recipes\.md/,
  );
  await page.inspect('agent-reads');
  await room.speak('es');
  await page.see('2 archivos, en una ejecución');
  await page.inspect('agent-reads-es');
});
