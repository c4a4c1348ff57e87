interface Layout {
  count: number;
  columns: number;
  /** How many fit on the screen. */
  rows: number;
}

/** Where a key takes the cursor, which is -1 before it is anywhere. Undefined for a key that does not move it. */
export function stepOf(key: string, cursor: number, { count, columns, rows }: Layout): number | undefined {
  const sideways = columns > 1 ? { ArrowLeft: -1, ArrowRight: 1 } : {};
  const steps: Record<string, number | undefined> = {
    ...sideways,
    ArrowUp: cursor < columns ? 0 : -columns,
    ArrowDown: cursor < 0 ? 1 : columns,
    PageUp: -rows * columns,
    PageDown: rows * columns,
    Home: -count,
    End: count,
  };
  const step = steps[key];
  return step === undefined ? undefined : Math.max(0, Math.min(count - 1, cursor + step));
}

/** Whether a key that reached the window is meant for the page, and not for a field or a dialog. */
export function isForPage({ target, defaultPrevented }: KeyboardEvent): boolean {
  return (
    !defaultPrevented && !document.querySelector('dialog') && !(target as Element).closest('input, textarea, select')
  );
}
