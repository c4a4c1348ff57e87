import { askOwnPassword } from '../api.ts';
import type { Question } from '../dialogs.svelte.ts';

/** Asks for the person's password, and gives what `work` makes of it. */
export async function withPassword<Result>(
  question: Omit<Question, 'input' | 'work'>,
  work: (password: string) => Promise<Result>,
): Promise<Result> {
  let result: Result | undefined;
  await askOwnPassword({ ...question, work: async (password) => (result = await work(password)) });
  return result as Result;
}
