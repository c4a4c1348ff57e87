/** A mail's text, made of the control room's own messages. */
import { globSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { IntlMessageFormat } from 'intl-messageformat';
import type { Notice, Word } from '../../protocol/outbox.ts';
import type { Letter } from './courier.ts';

/** The image has them at the same place as a checkout. */
const MESSAGES = join(import.meta.dirname, '../../../ui/src/lib/messages');

type Values = Record<string, string | number>;

export function compose({ mail: { language }, box, zone, words }: Letter): { subject: string; text: string } {
  const cwd = join(MESSAGES, language);
  const areas = globSync('*.json', { cwd }).map((file) => JSON.parse(readFileSync(join(cwd, file), 'utf8')) as object);
  const messages = Object.assign({}, ...areas) as Record<string, string>;
  const say = (key: string, values: Values = {}): string =>
    new IntlMessageFormat(messages[key] ?? '', language, undefined, { ignoreTag: true }).format(values) as string;
  const clock = new Intl.DateTimeFormat(language, { dateStyle: 'long', timeStyle: 'long', timeZone: zone });
  const time = (at: number | string): string => clock.format(new Date(at));

  function sentenceOf({ kind, subject, values = {}, message }: Notice): string {
    const shown = Object.entries(values).map(([name, value]) => [name, name.endsWith('_at') ? time(value) : value]);
    const all = { ...(Object.fromEntries(shown) as Values), subject };
    try {
      // No file's name leaves the box.
      return (kind === 'share_stuck' ? say('mail.share_stuck', all) : say(`alert.${kind}`, all)) || message;
    } catch {
      // One that an earlier release raised may lack a value, and must not hold up the others.
      return message;
    }
  }

  function headline({ alert, clearedAt }: Word): string {
    const text = sentenceOf(alert).replace(/\p{Cc}/gu, ' ');
    return clearedAt === undefined ? text : say('mail.cleared', { text: firstOf(text) });
  }

  function paragraphOf(word: Word): string {
    const since = time(word.alert.since);
    const { clearedAt } = word;
    const when =
      clearedAt === undefined ? say('mail.since', { since }) : say('mail.between', { since, until: time(clearedAt) });
    return `${headline(word)}\n${when}`;
  }

  const footer = say('mail.footer', { link: `http://${box}.local/` });
  const ordered = words.toSorted((a, b) => Number(a.clearedAt !== undefined) - Number(b.clearedAt !== undefined));
  const [first] = ordered;
  if (!first)
    return { subject: `${box}: ${say('mail.test_subject')}`, text: `${say('mail.test_text')}\n\n${footer}\n` };
  return {
    subject: `${box}: ${say('mail.subject', { text: firstOf(headline(first)), more: words.length - 1 })}`,
    text: `${[...ordered.map(paragraphOf), footer].join('\n\n')}\n`,
  };
}

/** What is wrong, without the advice that follows it. */
function firstOf(sentences: string): string {
  return sentences.split(/(?<=\.) (?=\p{Lu})/u)[0] ?? sentences;
}
