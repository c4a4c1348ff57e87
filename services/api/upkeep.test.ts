import { expect, test } from 'vitest';
import { startBox } from '../../test/support/box.ts';
import { share } from './operations/moving-in.ts';
import { timeZone } from './operations/upkeep.ts';

test('metrics need their own token, which opens nothing else', async () => {
  const box = await startBox({ files: { '/a': 'a' } });
  const scrape = (token) => box.as(token).client.send('/metrics');
  await expect(scrape(undefined)).rejects.toThrow('metrics token');
  const { token } = await box.owner.call('operator/system/metrics', { turn: 'on' });
  const agent = await box.agent();
  await agent.delete('/a');
  await agent.gated();
  expect(await (await scrape(token)).text()).toMatch(/^nas_gates_pending 1$[^]*^nas_merges\{tree="home"\} 1$/m);
  await expect(scrape(agent.token)).rejects.toThrow('metrics token');
  await box.as(token).fails('files/list', {}, 'unauthenticated');
  await box.owner.call('operator/system/metrics', { turn: 'off' });
  await expect(scrape(token)).rejects.toThrow('metrics token');
});

test('shares and time zones are taken as people write them', () => {
  for (const typed of ['\\\\nas\\My Photos\\', 'smb://nas/My%20Photos', ' //nas/My Photos', 'nas/My Photos/'])
    expect(share.parse(typed)).toBe('//nas/My Photos');
  for (const typed of ['nas', '//nas/a,rw', 'http://nas/a']) expect(share.safeParse(typed).success, typed).toBe(false);
  expect(timeZone.parse(' america/new york')).toBe('America/New_York');
  for (const typed of ['Madrid', '+01:00', '']) expect(timeZone.safeParse(typed).success, typed).toBe(false);
});

test('the embedded engine says that updates need a box on ZFS', async () => {
  const { owner } = await startBox();
  await expect(owner.client.send('/update', { method: 'PUT', body: 'x' })).rejects.toThrow('needs a box on ZFS');
});
