/** What would break a header's line, act on a terminal, or make a name read as another. */
const UNSAFE = /[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]/gu;

const octal = (character: string): string =>
  [...Buffer.from(character)].map((byte) => `\\${byte.toString(8)}`).join('');

function readable(quoted: string): string {
  // An escaped backslash is matched too, so that the digits after it are left alone.
  const name = quoted.replace(/\\\\|(?:\\[23][0-7]{2})+/g, (escapes) => {
    if (escapes === '\\\\') return escapes;
    const bytes = escapes.split('\\').slice(1);
    const text = Buffer.from(bytes.map((byte) => parseInt(byte, 8))).toString();
    return text.replace(UNSAFE, octal);
  });
  return /\\|^ | $/.test(name) ? `"${name}"` : name;
}

/** The diff library writes all but ASCII in octal. This leaves only what is unsafe so, as Git does without `quotePath`. */
export function withReadableNames(patch: string): string {
  return patch.replace(/^--- .*\n\+\+\+ .*\n/, (header) =>
    header.replace(/"(.*)"/g, (_quoted, name: string) => readable(name)),
  );
}
