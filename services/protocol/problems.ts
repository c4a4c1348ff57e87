/** What went wrong, as a name and values. The control room words it in the reader's language, as `problem.NAME`. */
import type { z } from 'zod';

export type Problem = { problem: string } & Record<string, unknown>;

export const REQUIRED = 'it is required';

/** Zod carries nothing but a message from a pattern or a union to its issue. */
const BY_MESSAGE = new Map<string, Problem>([[REQUIRED, { problem: 'required' }]]);

/** The message of a schema's rule, which also stands for `problem`. One that is made anew each time goes in `params`. */
export function meaning(message: string, problem: Problem): string {
  BY_MESSAGE.set(message, problem);
  return message;
}

export function problemOf(issue: z.core.$ZodIssue | undefined): Problem {
  const named = issue && (BY_MESSAGE.get(issue.message) ?? (issue.code === 'custom' && issue.params));
  if (named && 'problem' in named) return named as Problem;
  switch (issue?.code) {
    case 'too_small': {
      const limit = Number(issue.minimum) + Number(issue.inclusive === false);
      if (issue.origin === 'array') return { problem: 'too_few', limit };
      if (issue.origin !== 'string') return { problem: 'number_low', limit };
      return limit > 1 ? { problem: 'text_short', limit } : { problem: 'required' };
    }
    case 'too_big': {
      const limit = Number(issue.maximum);
      if (issue.origin === 'array') return { problem: 'too_many', limit };
      return { problem: issue.origin === 'string' ? 'text_long' : 'number_high', limit };
    }
    case 'invalid_type':
      if (issue.expected === 'number') return { problem: 'not_a_number' };
      return { problem: issue.expected === 'int' ? 'not_whole' : 'bad_value' };
    case 'invalid_format':
      return { problem: issue.format === 'url' ? 'bad_address' : 'bad_value' };
    case 'invalid_value':
      return { problem: 'bad_choice' };
    case 'unrecognized_keys':
      return { problem: 'page_outdated' };
    default:
      return { problem: 'bad_value' };
  }
}
