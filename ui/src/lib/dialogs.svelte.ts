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
}

/** The person changed their mind, which ends the work in hand and is no error. */
export class Cancelled extends Error {}

class Overlay {
  question = $state.raw<Question & { settle: (answer: string | undefined) => void }>();
  toast = $state.raw<{ text: string } | { error: unknown }>();
}

export const overlay = new Overlay();

/** Gives what was typed. Throws `Cancelled`. */
export function ask(question: Question): Promise<string> {
  return new Promise((resolve, reject) => {
    const settle = (answer: string | undefined): void => {
      overlay.question = undefined;
      if (answer === undefined) reject(new Cancelled());
      else resolve(answer);
    };
    overlay.question = { ...question, settle };
  });
}

export function tell(text: string): void {
  const toast = (overlay.toast = { text });
  setTimeout(() => overlay.toast === toast && (overlay.toast = undefined), 5000);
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
