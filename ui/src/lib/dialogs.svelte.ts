/** Questions and brief messages, which the layout shows. */

export interface Question {
  title: string;
  text?: string;
  action: string;
  danger?: boolean;
  input?: {
    label: string;
    type?: 'password' | 'long';
    value?: string;
    optional?: boolean;
    oninput?: (text: string) => void;
  };
  /** Runs with the question still on show. What it throws appears there, beside what was typed. */
  work?: (answer: string) => Promise<unknown>;
}

export interface Asked extends Question {
  settle: (answer: string | undefined) => void;
}

/** The person changed their mind, which ends the work in hand and is no error. */
export class Cancelled extends Error {}

class Overlay {
  /** The work of one question may ask another, such as for the password. */
  questions = $state.raw<Asked[]>([]);
  toast = $state.raw<{ text: string; undo?: () => unknown } | { error: unknown }>();
}

export const overlay = new Overlay();

/** Gives what was typed. Throws `Cancelled`. */
export function ask(question: Question): Promise<string> {
  return new Promise((resolve, reject) => {
    const asked: Asked = {
      ...question,
      settle(answer) {
        overlay.questions = overlay.questions.filter((each) => each !== asked);
        if (answer === undefined) reject(new Cancelled());
        else resolve(answer);
      },
    };
    overlay.questions = [...overlay.questions, asked];
  });
}

export function tell(text: string, undo?: () => unknown): void {
  const toast = (overlay.toast = { text, undo });
  setTimeout(() => overlay.toast === toast && (overlay.toast = undefined), undo ? 15_000 : 5000);
}

/** An error stays until it is closed. */
export async function attempt(work: () => unknown): Promise<void> {
  if (overlay.toast && 'error' in overlay.toast) overlay.toast = undefined;
  try {
    await work();
  } catch (error) {
    if (!(error instanceof Cancelled)) overlay.toast = { error };
  }
}
