import { get } from 'svelte/store';
import { t } from 'svelte-i18n';
import { ask, type Question } from '../dialogs.svelte.ts';

/** Asks for the person's password, and gives what `work` makes of it. A wrong one is told beside the field. */
export async function withPassword<Result>(
  question: Omit<Question, 'input' | 'work'>,
  work: (password: string) => Promise<Result>,
): Promise<Result> {
  const say = get(t);
  let result: Result | undefined;
  await ask({
    ...question,
    input: { label: say('password'), name: 'password', type: 'password' },
    work: async (password) => (result = await work(password)),
  });
  return result as Result;
}
