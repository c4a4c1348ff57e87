/** Reads JSON, with comments and trailing commas, in one pass and with no recursion, so that depth costs nothing. */
import { createScanner } from 'jsonc-parser';

export interface Value {
  /** The same for equal values, among the texts that were read with one `Identities`. */
  id: number;
  start: number;
  end: number;
  /** An object's. An array is a single value, so nothing of its inside is kept. */
  members?: Member[];
}

export interface Member {
  key: string;
  start: number;
  keyEnd: number;
  value: Value;
  /** Where the comma after it is. */
  comma: number | undefined;
}

/** Numbers each distinct value by its parts' numbers, so that comparing two values never looks inside them. */
export class Identities {
  readonly #ids = new Map<string, number>();

  of(description: string): number {
    const id = this.#ids.get(description) ?? this.#ids.size;
    this.#ids.set(description, id);
    return id;
  }

  ofObject(members: Member[]): number {
    const pairs = [...byKey(members)].map(([key, { value }]) => `${this.of(`"${key}`)}:${value.id}`);
    return this.of(`{${pairs.sort().join()}`);
  }
}

/** Of two members with one key, the last counts. */
export function byKey(members: Member[] = []): Map<string, Member> {
  return new Map(members.map((member) => [member.key, member]));
}

type Open = { start: number; items: number[] } | { start: number; members: Member[]; next?: Omit<Member, 'value'> };

const SCALAR = /^(-?\d|true$|false$|null$)/;

/** Undefined if the text is not JSON. */
export function readJson(text: string, identities: Identities): Value | undefined {
  const scanner = createScanner(text, true);
  let [token, start, end] = ['', 0, 0];
  const advance = (): string => {
    const before = end;
    scanner.scan();
    [start, end] = [scanner.getTokenOffset(), scanner.getPosition()];
    const isBroken = Number(scanner.getTokenError()) !== 0 || (start >= text.length && endsInComment(text, before));
    return (token = isBroken ? '?' : text.slice(start, end));
  };

  const open: Open[] = [];
  advance();
  for (;;) {
    let inside = open.at(-1);
    let value: Value;
    if (inside && token === ('items' in inside ? ']' : '}')) {
      value =
        'items' in inside
          ? { id: identities.of(`[${inside.items.join()}`), start: inside.start, end }
          : { id: identities.ofObject(inside.members), start: inside.start, end, members: inside.members };
      open.pop();
      inside = open.at(-1);
    } else {
      if (inside && 'members' in inside) {
        if (!token.startsWith('"')) return undefined;
        inside.next = { key: scanner.getTokenValue(), start, keyEnd: end, comma: undefined };
        if (advance() !== ':') return undefined;
        advance();
      }
      if (token === '{' || token === '[') {
        open.push(token === '{' ? { start, members: [] } : { start, items: [] });
        advance();
        continue;
      }
      const isString = token.startsWith('"');
      if (!isString && !SCALAR.test(token)) return undefined;
      // Numbers are compared as written, since two 64-bit ids can round to one double.
      value = { id: identities.of(isString ? `"${scanner.getTokenValue()}` : token), start, end };
    }

    const after = advance();
    if (!inside) return after === '' ? value : undefined;
    if ('items' in inside) inside.items.push(value.id);
    else if (inside.next) inside.members.push({ ...inside.next, value, comma: after === ',' ? start : undefined });
    if (after === ',') advance();
    else if (after !== ']' && after !== '}') return undefined;
  }
}

/** A scanner that skips comments does not report one that is never closed. */
function endsInComment(text: string, from: number): boolean {
  const scanner = createScanner(text);
  for (scanner.setPosition(from); scanner.getPosition() < text.length;) {
    scanner.scan();
    if (Number(scanner.getTokenError()) !== 0) return true;
  }
  return false;
}
