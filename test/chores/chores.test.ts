import { createHash } from 'node:crypto';
import { countTokens } from 'gpt-tokenizer/encoding/cl100k_base';
import { expect, onTestFinished, test } from 'vitest';
import { startBox } from '../support/box.ts';
import { connectMcp } from '../support/mcp.ts';
import { CHORES } from '../../bench/chores/household.ts';

const sha256 = (bytes) => createHash('sha256').update(bytes).digest('hex');

test.each(Object.keys(CHORES))('%s takes at most 3 calls and 1,500 tokens', { timeout: 180_000 }, async (name) => {
  const { before, after, calls, checks, gates } = CHORES[name]();
  const box = await startBox();
  await box.import(before);
  const { client, use } = await connectMcp(box.url(), (await box.agent()).token);
  onTestFinished(() => client.close());

  const exchanges = [];
  for (const [tool, input] of [...calls, ['nas_propose', { intent: name, checks }]])
    exchanges.push({ input, reply: await use(tool, input) });
  expect(exchanges.length).toBeLessThanOrEqual(3);
  expect(countTokens(JSON.stringify(exchanges))).toBeLessThanOrEqual(1500);
  const { reply } = exchanges.pop();
  expect(exchanges.filter(({ reply }) => reply.isError || reply.skipped)).toEqual([]);
  if (gates) {
    expect(reply.error.code).toBe('gate_required');
    await box.approve(reply.error.details);
  } else expect(reply).toMatchObject({ status: 'merged' });

  const { entries } = await box.owner.call('files/list', { recursive: true, fields: ['sha256'], limit: 10_000 });
  const files = Object.fromEntries(entries.flatMap(({ path, sha256 }) => (sha256 ? [[path, sha256]] : [])));
  // As text first, for a failure that can be read.
  const [wrong] = Object.keys(after).filter((path) => files[path] && files[path] !== sha256(after[path]));
  if (wrong) expect(await box.owner.read(wrong)).toBe(after[wrong]);
  expect(files).toEqual(Object.fromEntries(Object.entries(after).map(([path, bytes]) => [path, sha256(bytes)])));
  await box.owner.expectClean();
});
