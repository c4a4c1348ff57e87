/** Counts the changes to main made from this page. What shows main reads it, to load again. */
export const edits = $state({ count: 0 });
