/**
 * The box's own intents and reasons, as codes and values that a page can say in its reader's language. They are stored
 * as English, which agents and earlier releases read, so they are recognised here. Anybody else's words stay words.
 */

export interface Phrase {
  code: string;
  values: Record<string, string>;
}

/** What the box writes on an agent's behalf too. */
const FOR_ANYBODY: Record<string, RegExp> = {
  remember: /^Remember a note$/,
  task: /^Store an incoming task$/,
};

const FOR_PEOPLE: Record<string, RegExp> = {
  ...FOR_ANYBODY,
  forget: /^Forget a note$/,
  import: /^Import into (?<path>\/.*)$/s,
  samples: /^Add the sample files$/,
  share: /^Saved through the share$/,
  restore_trash: /^Restore (?<path>\/.*) from the trash$/s,
  restore_version: /^Restore (?<path>\/.*) from \w+$/s,
  undo: /^Undo (?:a change|(?<count>\d+) changes) by (?<name>[^\s:]+)(?:: (?<rest>.+))?$/s,
};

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
  for (const [code, pattern] of Object.entries(role === 'operator' ? FOR_PEOPLE : FOR_ANYBODY)) {
    const match = pattern.exec(intent ?? '');
    if (!match) continue;
    const { rest, count = '1', ...values } = match.groups ?? {};
    if (code !== 'undo') return [{ code, values }];
    const its = isAgent(values.name ?? '') ? values.name : role;
    const undone = rest ? (phrasesOf(rest, its, isAgent) ?? [{ code: 'words', values: { text: rest } }]) : [];
    return [{ code, values: { ...values, count } }, ...undone];
  }
  return undefined;
}

/** Why the box itself closed a gate. Undefined for a person's words. */
export function closingOf(reason: string | null): string | undefined {
  return reason !== null && Object.hasOwn(REASONS, reason) ? REASONS[reason] : undefined;
}
