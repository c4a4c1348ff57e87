import { globSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { getMessageFormatter } from 'svelte-i18n';
import { CHECKOUT } from './cli.ts';

export const read = (file) => readFileSync(join(CHECKOUT, file), 'utf8');

/** The control room's messages in one language, from every area. */
export const entriesOf = (tag) =>
  globSync(`ui/src/lib/messages/${tag}/*.json`, { cwd: CHECKOUT })
    .sort()
    .flatMap((file) => Object.entries(JSON.parse(read(file))));

export const [en, es] = ['en', 'es'].map((tag) => Object.fromEntries(entriesOf(tag)));

/** The names of the values that a message uses, in any of its branches. It throws if the message is malformed. */
export function valuesIn(message) {
  const within = (parts) =>
    parts.flatMap(({ type, value, options = {} }) => [
      ...(type && value ? [value] : []),
      ...Object.values(options).flatMap((option) => within(option.value)),
    ]);
  return [...new Set(within(getMessageFormatter(message, 'en').getAst()))].sort();
}
