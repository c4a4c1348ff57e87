import { mount, unmount, type Component } from 'svelte';
import { Cancelled } from '#lib/dialogs.svelte.ts';

export interface Settles<Answer> {
  /** Without an answer, the person has changed their mind. */
  settle: (answer?: Answer) => void;
}

/** Shows a dialog that is more than a question, and gives its answer. Throws `Cancelled`. */
export function answerOf<Props extends object, Answer>(
  dialog: Component<Props & Settles<Answer>>,
  props: Props,
): Promise<Answer> {
  return new Promise((resolve, reject) => {
    const settle = (answer?: Answer): void => {
      void unmount(shown);
      if (answer === undefined) reject(new Cancelled());
      else resolve(answer);
    };
    const shown = mount(dialog, { target: document.body, props: { ...props, settle } });
  });
}
