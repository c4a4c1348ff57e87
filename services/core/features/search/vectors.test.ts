import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { startBox } from '../../../../test/support/box.ts';
import { MINUTE } from '../../base/limits.ts';

const TOPICS = [/car|automobile/, /dog|puppy/];

/** It refuses any batch that mentions poison, and answers nothing until `loaded` resolves. */
async function startEndpoint() {
  const endpoint = { up: true, keys: new Set(), loaded: undefined, left: 0 };
  const server = createServer(async (request, response) => {
    const { input } = await json(request);
    endpoint.keys.add(`${request.url} ${request.headers.authorization}`);
    response.on('close', () => (endpoint.left += Number(!response.writableEnded)));
    await endpoint.loaded;
    const data = input.map((text, index) => ({
      index,
      embedding: [...TOPICS.map((topic) => Number(topic.test(text))), 0.1],
    }));
    response.writeHead(endpoint.up && !/poison/.test(input) ? 200 : 500).end(JSON.stringify({ data }));
  }).listen(0, '127.0.0.1');
  onTestFinished(() => void server.close());
  await once(server, 'listening');
  return Object.assign(endpoint, { url: `http://127.0.0.1:${server.address().port}/v1/` });
}

test('with an embeddings endpoint results are hybrid, and text only while it fails', async () => {
  const endpoint = await startEndpoint();
  const box = await startBox({
    files: { '/d/a': 'my automobile', '/d/b': 'a red car', '/d/c': 'the puppy', '/secret': 'automobile' },
  });
  const settings = { endpoint: endpoint.url, model: 'topics', api_key: 'sesame' };
  await box.owner.call('operator/search/embeddings', settings);
  const agent = await box.agent({ grants: [{ path: '/d', actions: ['read'] }] });
  expect(await agent.call('files/search', { query: 'car' })).toMatchObject({
    mode: 'hybrid',
    hits: [{ path: '/d/b' }, { path: '/d/a', snippet: 'my automobile' }],
  });
  expect([...endpoint.keys]).toEqual(['/v1/embeddings Bearer sesame']);
  expect(
    JSON.stringify([await box.owner.call('operator/audit/list'), await box.owner.call('operator/search/status')]),
  ).not.toContain('sesame');

  endpoint.up = false;
  expect(await agent.call('files/search', { query: 'car' })).toMatchObject({
    mode: 'text',
    hits: [{ path: '/d/b' }],
    notice: expect.stringContaining('text only'),
  });
  expect((await box.owner.fails('operator/search/embeddings', settings, 'invalid_request')).message).toContain('500');
  await box.owner.call('operator/search/embeddings', { off: true });
  expect((await agent.call('files/search', { query: 'car' })).notice).toBeUndefined();
});

test('a text that is always refused is set aside, an outage sets none aside, and a cold model is left to load', async () => {
  const endpoint = await startEndpoint();
  const box = await startBox({ files: { '/a': 'my automobile', '/b': 'poison', '/c': 'the puppy' } });
  const { owner } = box;
  const embeddings = async () => {
    await owner.found('anything');
    await box.core().vectors.catchUp();
    return (await owner.call('operator/search/status')).embeddings;
  };
  await owner.call('operator/search/embeddings', { endpoint: endpoint.url, model: 'topics' });
  const set_aside = [{ path: '/b', problem: 'it answered 500' }];
  expect(await embeddings()).toMatchObject({ texts_waiting: 0, set_aside });
  expect([await owner.found('car'), await owner.found('dog')]).toEqual([['/a'], ['/c']]);

  endpoint.up = false;
  await box.seed({ '/d': 'another puppy' });
  expect(await embeddings()).toMatchObject({ texts_waiting: 1, set_aside, failure: 'it answered 500' });
  endpoint.up = true;
  await box.wait(2 * MINUTE);
  expect(await embeddings()).toMatchObject({ texts_waiting: 0, set_aside });

  const load = Promise.withResolvers();
  endpoint.loaded = load.promise;
  expect(await owner.call('files/search', { query: 'puppy' })).toMatchObject({
    mode: 'text',
    notice: expect.stringContaining('still loading'),
  });
  load.resolve();
  expect((await owner.call('files/search', { query: 'car' })).mode).toBe('hybrid');
  expect(endpoint.left).toBe(0);
});
