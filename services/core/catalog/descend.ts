import type { Entry } from './entry.ts';
import type { LayerState } from './layer-state.ts';

interface Descent {
  /** 1 is the folder's own entries. */
  depth: number;
  /** The names on the way to the entry after which it goes on. */
  after: string[];
  isShown: (entry: Entry) => boolean;
}

/** What a folder holds, by name and each folder before its contents, with gaps as in `scan`. */
export function* descend(
  state: LayerState,
  top: Entry,
  { depth, after, isShown }: Descent,
): Generator<Entry | undefined> {
  const open: Iterator<Entry | undefined>[] = [];
  const enters = (entry: Entry | undefined): entry is Entry =>
    entry?.type === 'directory' && open.length < depth && isShown(entry);
  for (let folder: Entry | undefined = top; folder;) {
    const name: string | undefined = after[open.length];
    open.push(state.scan(folder, name));
    const child: Entry | undefined = name === undefined ? undefined : state.child(folder, name);
    folder = enters(child) ? child : undefined;
  }
  for (let scan; (scan = open.at(-1));) {
    const step = scan.next();
    if (step.done) open.pop();
    const entry = step.done || !step.value || !isShown(step.value) ? undefined : step.value;
    yield entry;
    if (enters(entry)) open.push(state.scan(entry));
  }
}
