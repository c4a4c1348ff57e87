/** Questions and brief messages, which the layout shows. */

export interface Question {
  title: string;
  text?: string;
  action: string;
  danger?: boolean;
  input?: {
    label: string;
    /** The request's field, so that an error which names it marks this input. */
    name?: string;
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
  toast = $state.raw<{ text: string; undo?: () => unknown }>();
  failure = $state.raw<{ error: unknown; cause: Element | null }>();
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

/** An error is shown under `cause`, until it is closed or something else is tried. */
export async function attempt(work: () => unknown, cause = document.activeElement): Promise<void> {
  overlay.failure = undefined;
  try {
    await work();
  } catch (error) {
    if (error instanceof Cancelled) return;
    overlay.toast = undefined;
    overlay.failure = { error, cause };
  }
}
