import { globSync } from 'node:fs';
import { expect, test } from 'vitest';
import { PARTS } from '../../services/core/features/usage/apportion.ts';
import { CONFLICTS } from '../../services/core/merge/conflicts.ts';
import { CHECKOUT } from '../support/cli.ts';
import { en, entriesOf, es, read, valuesIn } from '../support/messages.ts';

test('no message is in two areas', () => {
  expect(entriesOf('en').map(([key]) => key)).toEqual(Object.keys(en));
});

test('Spanish has every message, with the same values in it', () => {
  const shapes = (messages) => Object.entries(messages).map(([key, text]) => [key, ...valuesIn(text)].join(' '));
  expect(shapes(es)).toEqual(shapes(en));
});

test('every message that the pages name exists, and none is left over', () => {
  const source = globSync(['ui/src/**/*.{svelte,ts}', 'services/keeper/alerting/wording.ts'], { cwd: CHECKOUT })
    .map(read)
    .join('\n');
  const named = [...source.matchAll(/(?:\$t|say)\(\s*'([\w.]+)'/g)].map(([, key]) => key);
  const kinds = Object.keys(CONFLICTS).map((kind) => `conflict.${kind}`);
  const parts = PARTS.flatMap((part) => [`storage.part.${part}`, `storage.freed.${part}`]);
  expect([...named, ...kinds, ...parts].filter((key) => !(key in en))).toEqual([]);
  const families = [...source.matchAll(/(?:\$t|say)\(\s*`([\w.]+)\$\{/g)].map(([, start]) => start);
  const isUsed = (key) => source.includes(`'${key}'`) || families.some((start) => key.startsWith(start));
  expect(Object.keys(en).filter((key) => !isUsed(key))).toEqual([]);
});
