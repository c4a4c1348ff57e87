/** Up and down step between a search box and the hits beneath it. Left and right do too, where those form a grid. */
export function stepWithArrows(within: HTMLElement): () => void {
  const step = (event: KeyboardEvent): void => {
    const stops = [...within.querySelectorAll<HTMLElement>('[type=search], [data-hit]')].filter(
      (stop) => stop.closest('dialog') === within.closest('dialog'),
    );
    const at = stops.indexOf(event.target as HTMLElement);
    if (at < 0 || event.altKey || event.metaKey) return;
    const topOf = (stop?: HTMLElement): number | undefined => stop?.getBoundingClientRect().top;
    const columns = stops.slice(1, 30).filter((stop) => topOf(stop) === topOf(stops[1])).length;
    const down = at === 0 ? 1 : columns;
    const sideways = at > 0 && columns > 1 ? 1 : 0;
    const by = { ArrowDown: down, ArrowUp: -down, ArrowRight: sideways, ArrowLeft: -sideways }[event.key];
    if (!by) return;
    event.preventDefault();
    stops[Math.max(0, Math.min(stops.length - 1, at + by))]?.focus();
  };
  within.addEventListener('keydown', step);
  return () => within.removeEventListener('keydown', step);
}
