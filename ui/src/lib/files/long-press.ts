import type { Attachment } from 'svelte/attachments';

const HOLD_MS = 450;
const SLIP = 10;

/** A finger that rests. The click and the browser's own menu, which would follow, are swallowed. */
export function longPress(onhold: (target: Element) => void): Attachment<HTMLElement> {
  return (element) => {
    const detached = new AbortController();
    const options = { signal: detached.signal, capture: true };
    let timer: ReturnType<typeof setTimeout> | undefined;
    let press: PointerEvent | undefined;
    let wasHeld = false;
    const stop = (): void => clearTimeout(timer);

    function down(event: PointerEvent): void {
      stop();
      [press, wasHeld] = [event.pointerType === 'mouse' ? undefined : event, false];
      if (!press || !event.isPrimary) return;
      timer = setTimeout(() => {
        wasHeld = true;
        onhold(event.target as Element);
      }, HOLD_MS);
    }

    function move({ clientX, clientY }: PointerEvent): void {
      if (press && Math.hypot(clientX - press.clientX, clientY - press.clientY) > SLIP) stop();
    }

    function click(event: MouseEvent): void {
      if (!wasHeld) return;
      wasHeld = false;
      event.preventDefault();
      event.stopPropagation();
    }

    element.addEventListener('pointerdown', down, options);
    element.addEventListener('pointermove', move, options);
    element.addEventListener('pointerup', stop, options);
    element.addEventListener('pointercancel', stop, options);
    element.addEventListener('click', click, options);
    element.addEventListener('contextmenu', (event) => press && event.preventDefault(), options);
    return () => (stop(), detached.abort());
  };
}
