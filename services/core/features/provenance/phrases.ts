/**
 * The box's own intents and reasons, as codes and values that a page can say in its reader's language. They are stored
 * as English, which agents and earlier releases read, so they are recognised here. Anybody else's words stay words.
 */
import { INTENTS } from '../../base/intents.ts';

export interface Phrase {
  code: string;
  values: Record<string, string>;
}

const VALUES: Record<string, string> = { path: '/.*', name: '[^/]+', count: '\\d+', commit: '\\w+' };
const patternOf = (wording: string): RegExp =>
  new RegExp(`^${wording.replace(/\{(\w+)\}/g, (_, name: string) => `(?<${name}>${VALUES[name]})`)}$`, 's');

const FOR_PEOPLE: [string, RegExp][] = [
  ...Object.entries(INTENTS).map(([code, wording]): [string, RegExp] => [code, patternOf(wording)]),
  ['undo', /^Undo (?:a change|(?<count>\d+) changes) by (?<name>[^\s:]+)(?:: (?<rest>.+))?$/s],
];
/** What the box writes on an agent's behalf too. */
const FOR_AGENTS = FOR_PEOPLE.filter(([code]) => code === 'remember' || code === 'task');

const REASONS: Record<string, string> = {
  'A note in it was forgotten. Propose again.': 'note_forgotten',
  'A person sent it back.': 'sent_back',
  'It failed.': 'failed',
  'Its branch ended.': 'branch_ended',
  'Its conflicts wait apart.': 'conflicts_apart',
  'Nobody answered in 30 days.': 'unanswered',
  'Nobody answered in time.': 'unanswered',
  'The box stopped. Propose again.': 'box_stopped',
  'The branch moved on.': 'branch_moved',
  'The lease was revoked.': 'revoked',
  'The run ended.': 'run_ended',
  'The share has changed since.': 'share_changed',
};

/** Undefined for somebody's own words. An undo is followed by what it undid, which may be `words`. */
export function phrasesOf(
  intent: string | null | undefined,
  role: string | undefined,
  isAgent: (name: string) => boolean = () => false,
): Phrase[] | undefined {
  for (const [code, pattern] of role === 'operator' ? FOR_PEOPLE : FOR_AGENTS) {
    const match = pattern.exec(intent ?? '');
    if (!match) continue;
    const { rest, ...values } = match.groups ?? {};
    if (code !== 'undo') return [{ code, values }];
    const its = isAgent(values.name ?? '') ? values.name : role;
    const undone = rest ? (phrasesOf(rest, its, isAgent) ?? [{ code: 'words', values: { text: rest } }]) : [];
    return [{ code, values: { ...values, count: values.count ?? '1' } }, ...undone];
  }
  return undefined;
}

/** Why the box itself closed a gate. Undefined for a person's words. */
export function closingOf(reason: string | null): string | undefined {
  return reason !== null && Object.hasOwn(REASONS, reason) ? REASONS[reason] : undefined;
}
