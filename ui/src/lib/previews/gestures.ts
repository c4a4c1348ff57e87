const SWIPE_PIXELS = 60;
/** A player's own controls are along its lower edge. */
const CONTROLS_PIXELS = 80;

export type Direction = 'previous' | 'next';

/** Whether sideways movement already means something there, as in a field or a wide table. */
function movesSideways(target: EventTarget | null): boolean {
  for (let element = target instanceof Element ? target : null; element; element = element.parentElement) {
    if (element.matches('input, textarea, select, audio')) return true;
    if (element.matches('dialog')) break;
    if (element.scrollWidth > element.clientWidth + 1 && getComputedStyle(element).overflowX === 'auto') return true;
  }
  return false;
}

export function directionOf({ key, target, altKey, ctrlKey, metaKey, shiftKey }: KeyboardEvent): Direction | undefined {
  if (altKey || ctrlKey || metaKey || shiftKey || target instanceof HTMLVideoElement || movesSideways(target))
    return undefined;
  return key === 'ArrowLeft' ? 'previous' : key === 'ArrowRight' ? 'next' : undefined;
}

/** An attachment. Touch events, since a browser cancels a pointer as soon as it may be scrolling. */
export function swipes(step: (direction: Direction) => void): (element: HTMLElement) => () => void {
  let from: Touch | undefined;

  function start({ touches, target }: TouchEvent): void {
    const [touch] = touches;
    const isMagnified = (visualViewport?.scale ?? 1) > 1.05;
    const isSeeking =
      target instanceof HTMLVideoElement &&
      (touch?.clientY ?? 0) > target.getBoundingClientRect().bottom - CONTROLS_PIXELS;
    from = touches.length > 1 || isMagnified || isSeeking || movesSideways(target) ? undefined : touch;
  }

  /** The browser would take the same swipe as Back. */
  function move(event: TouchEvent): void {
    const [to, second] = event.touches;
    if (!from || !to || second || !event.cancelable) return;
    if (Math.abs(to.clientX - from.clientX) > 2 * Math.abs(to.clientY - from.clientY)) event.preventDefault();
  }

  function end({ changedTouches: [to] }: TouchEvent): void {
    if (!from || !to) return;
    const [across, down] = [to.clientX - from.clientX, to.clientY - from.clientY];
    from = undefined;
    if (Math.abs(across) > Math.max(SWIPE_PIXELS, 2 * Math.abs(down))) step(across < 0 ? 'next' : 'previous');
  }

  return (element) => {
    const over = new AbortController();
    const options = { passive: true, signal: over.signal };
    element.addEventListener('touchstart', start, options);
    element.addEventListener('touchmove', move, { ...options, passive: false });
    element.addEventListener('touchend', end, options);
    return () => over.abort();
  };
}
