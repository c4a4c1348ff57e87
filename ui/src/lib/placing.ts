/** Where a message goes on the page. An error takes room of its own, so that it covers no control. */

/** What lays its children out one under another. */
const COLUMN = '.stack, .card, .rows > li:not(.row, .wrap), main, dialog';

/** All else is inert, and behind its backdrop. */
export function frontDialog(): Element | undefined {
  return [...document.querySelectorAll('dialog:modal')].at(-1);
}

/** Under the line that holds `cause`. Where that is gone, or no place to add to, at the top of what is in front. */
export function putUnder(note: HTMLElement, cause: Element | null): void {
  const front = frontDialog() ?? document.querySelector('main') ?? document.body;
  let line = cause !== front && front.contains(cause) ? cause : null;
  const bar = line?.closest('.actions');
  while (line && !line.parentElement?.matches(COLUMN)) line = line.parentElement;
  const isNear = !!line && line.clientHeight < innerHeight / 2 && getComputedStyle(line).position === 'static';
  note.classList.toggle('pinned', !bar && !isNear);
  if (bar) bar.prepend(note);
  else if (isNear) line?.after(note);
  else front.prepend(note);
  note.scrollIntoView({ block: 'nearest' });
}

function buttonsUnder(toast: HTMLElement): number {
  const { left, right, top, bottom } = toast.getBoundingClientRect();
  return [...(frontDialog() ?? document).querySelectorAll('.button')].filter((button) => {
    const box = button.getBoundingClientRect();
    return !toast.contains(button) && box.left < right && box.right > left && box.top < bottom && box.bottom > top;
  }).length;
}

/** A word of success floats at the foot of the screen, or at its head if it hides fewer buttons there. */
export function float(toast: HTMLElement, home: Element | undefined): void {
  (frontDialog() ?? home)?.append(toast);
  const low = buttonsUnder(toast);
  toast.classList.add('high');
  toast.classList.toggle('high', buttonsUnder(toast) < low);
}

/** An attachment. `put` runs again if the element goes with whatever it was put in. */
export function kept(put: (element: HTMLElement) => void): (element: HTMLElement) => () => void {
  return (element) => {
    const observer = new ResizeObserver(() => element.isConnected || put(element));
    put(element);
    observer.observe(element);
    return () => {
      observer.disconnect();
      element.remove();
    };
  };
}

/** In this context, a form takes from its other buttons an error that names one of its fields, and throws any other on. */
export const FORM = Symbol('form');
export type Claim = (error: unknown) => void;

/** The control named `field`, or named for what holds it: `grants` for `grants.0.path`. */
export function controlOf(form: HTMLElement, field: string): HTMLElement | undefined {
  const named = [...form.querySelectorAll<HTMLElement>(`[name="${CSS.escape(field)}"]`)];
  const holder = field.slice(0, Math.max(0, field.lastIndexOf('.')));
  return named[0] ?? (holder ? controlOf(form, holder) : undefined);
}

/** Puts `note` under `control` and ties the two together. Gives what undoes that. */
export function markInvalid(control: HTMLElement, note: HTMLElement): () => void {
  const described = control.getAttribute('aria-describedby');
  const field = control.closest('label') ?? control;
  const group = control.matches('[type=checkbox], [type=radio]') ? (control.closest('fieldset') ?? field) : undefined;
  const folded = control.closest('details');
  if (folded) folded.open = true;
  // Among fields that stand side by side, it would take the place of the next.
  if (!group && field !== control && !field.parentElement?.matches(COLUMN)) field.append(note);
  else (group ?? field).after(note);
  control.setAttribute('aria-invalid', 'true');
  control.setAttribute('aria-describedby', [note.id, described ?? ''].join(' ').trim());
  (control.matches('fieldset') ? control.querySelector<HTMLElement>('input, select, textarea') : control)?.focus();
  note.scrollIntoView({ block: 'nearest' });
  return () => {
    note.remove();
    control.removeAttribute('aria-invalid');
    if (described) control.setAttribute('aria-describedby', described);
    else control.removeAttribute('aria-describedby');
  };
}
