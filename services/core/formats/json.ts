import { byKey, Identities, readJson, type Member, type Value } from './json-values.ts';

/** Replaces a stretch of main's text. */
interface Edit {
  start: number;
  end: number;
  text: string;
}

/** An object that both sides changed. `margin` is the line end and indent before its key, if that begins a line. */
interface Contested {
  was: Value | undefined;
  ours: Value;
  theirs: Value;
  margin: string;
}

/** Picks a side where both changed one member, which is at `offset` in main's text. A side that removed it is empty. */
type Choose = (offset: number, main: string, branch: string) => 'main' | 'branch' | undefined;

const cut = (start: number, end: number): Edit => ({ start, end, text: '' });
const insert = (at: number, text: string): Edit => ({ start: at, end: at, text });
const endOf = ({ value, comma }: Member): number => (comma === undefined ? value.end : comma + 1);

function skipBack(text: string, at: number, characters: string): number {
  while (at > 0 && characters.includes(text.charAt(at - 1))) at--;
  return at;
}

/** The line end and indent before a place that begins a line. */
function marginAt(text: string, at: number): string {
  const indent = skipBack(text, at, ' \t');
  return text[indent - 1] === '\n' ? text.slice(indent - (text[indent - 2] === '\r' ? 2 : 1), at) : '';
}

/** A member goes with its line if it has that to itself. Comments stay, and so does the line end that closes one. */
function removal(text: string, { start, value, comma }: Member, isFollowed: boolean): Edit[] {
  const edits = comma === undefined ? [] : [cut(comma, comma + 1)];
  const end = comma === value.end ? comma + 1 : value.end;
  let next = end;
  while (text[next] === ' ' || text[next] === '\t') next++;
  const margin = marginAt(text, start);
  if (margin && /[\r\n]/.test(text.charAt(next))) return [...edits, cut(start - margin.length, next)];
  return [...edits, margin || isFollowed ? cut(start, next) : cut(skipBack(text, start, ' \t'), end)];
}

class JsonMerge {
  readonly #main: string;
  readonly #branch: string;
  readonly #indent: string;
  readonly #choose: Choose;
  readonly #edits: Edit[] = [];
  readonly #contested: Contested[] = [];

  constructor(main: string, branch: string, choose: Choose) {
    this.#choose = choose;
    this.#main = main;
    this.#branch = branch;
    this.#indent = /\n([ \t]+)\S/.exec(main)?.[1] ?? '';
  }

  run(was: Value, ours: Value, theirs: Value): string | undefined {
    const lineEnd = this.#main.includes('\r\n') ? '\r\n' : '\n';
    if (!this.#value(was, ours, theirs, this.#indent && lineEnd)) return undefined;
    for (let object; (object = this.#contested.pop());) if (!this.#object(object)) return undefined;
    const pieces = [];
    let done = 0;
    for (const { start, end, text } of this.#edits.sort((a, b) => a.start - b.start || a.end - b.end)) {
      pieces.push(this.#main.slice(done, start), text);
      done = Math.max(done, end);
    }
    return pieces.join('') + this.#main.slice(done);
  }

  /** False for a conflict, like `#object`. */
  #value(was: Value | undefined, ours: Value, theirs: Value, margin: string): boolean {
    if (theirs.id === was?.id || theirs.id === ours.id) return true;
    if (ours.members && theirs.members && (!was || was.members)) this.#contested.push({ was, ours, theirs, margin });
    else if (ours.id !== was?.id) return false;
    else this.#replace(ours, theirs);
    return true;
  }

  #replace(ours: Value, theirs: Value): void {
    this.#edits.push({ start: ours.start, end: ours.end, text: this.#branch.slice(theirs.start, theirs.end) });
  }

  /** False if nobody picks a side. */
  #clash(object: Contested, ours: Member | undefined, theirs: Member | undefined, takeBranch: () => unknown): boolean {
    const textOf = (text: string, member: Member | undefined): string =>
      member ? text.slice(member.start, member.value.end) : '';
    const side = this.#choose((ours ?? object.ours).start, textOf(this.#main, ours), textOf(this.#branch, theirs));
    if (side === 'branch') takeBranch();
    return side !== undefined;
  }

  #object(object: Contested): boolean {
    const [base, main, branch] = [byKey(object.was?.members), byKey(object.ours.members), byKey(object.theirs.members)];
    const added: Member[] = [];
    const removed = new Set<string>();
    for (const [key, theirs] of branch) {
      const [was, ours] = [base.get(key)?.value, main.get(key)];
      if (ours) {
        if (this.#value(was, ours.value, theirs.value, marginAt(this.#main, ours.start))) continue;
        if (!this.#clash(object, ours, theirs, () => this.#replace(ours.value, theirs.value))) return false;
      } else if (!was) added.push(theirs);
      else if (was.id !== theirs.value.id && !this.#clash(object, undefined, theirs, () => added.push(theirs)))
        return false;
    }
    for (const [key, was] of base) {
      const ours = main.get(key);
      if (!ours || branch.has(key)) continue;
      if (ours.value.id === was.value.id) removed.add(key);
      else if (!this.#clash(object, ours, undefined, () => removed.add(key))) return false;
    }
    this.#reshape(object, removed, added);
    return true;
  }

  #reshape(object: Contested, removed: Set<string>, added: Member[]): void {
    const { members = [] } = object.ours;
    const lastKept = members.findLast(({ key }) => !removed.has(key));
    const trailingComma = members.at(-1)?.comma !== undefined;
    for (const member of members) {
      if (!removed.has(member.key)) continue;
      this.#edits.push(...removal(this.#main, member, member.start < (lastKept?.start ?? 0)));
    }
    if (lastKept?.comma === undefined) {
      if (lastKept && added.length) this.#edits.push(insert(lastKept.value.end, ','));
    } else if (!added.length && !trailingComma) this.#edits.push(cut(lastKept.comma, lastKept.comma + 1));
    if (added.length) this.#edits.push(this.#addition(object, added, trailingComma));
  }

  /** New members come last, laid out like the one before them. */
  #addition({ ours, margin }: Contested, added: Member[], trailingComma: boolean): Edit {
    const main = this.#main;
    const last = ours.members?.at(-1);
    const between = last ? main.slice(last.keyEnd, last.value.start) : '';
    const colon = /^ *: *$/.test(between) ? between : this.#indent ? ': ' : ':';
    const lineStart = last ? marginAt(main, last.start) : margin && margin + this.#indent;
    const lead = lineStart || (last && colon.endsWith(' ') ? ' ' : '');
    const texts = added.map(
      ({ start, keyEnd, value }) =>
        lead + this.#branch.slice(start, keyEnd) + colon + this.#branch.slice(value.start, value.end),
    );
    const text = texts.join(',') + (trailingComma ? ',' : '');
    // Only what begins with a line end may follow a comment.
    if (!lineStart) return insert(last ? endOf(last) : ours.start + 1, text);
    const at = skipBack(main, ours.end - 1, ' \t\r\n');
    return insert(at, last || marginAt(main, ours.end - 1) ? text : text + margin);
  }
}

/**
 * Merges objects key by key, as edits to main's text, so its layout and comments stay. Arrays are single values.
 * Undefined for a conflict that `choose` does not settle.
 */
export function mergeJson(
  base: string,
  main: string,
  branch: string,
  choose: Choose = () => undefined,
): string | undefined {
  const identities = new Identities();
  const [was, ours, theirs] = [base, main, branch].map((text) => readJson(text, identities));
  return was && ours && theirs && new JsonMerge(main, branch, choose).run(was, ours, theirs);
}
