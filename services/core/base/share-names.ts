/**
 * Names as SMB carries them. A Mac, or Linux, sends a private-use character for each that Windows forbids. Samba's catia
 * translates those that are forbidden anywhere in a name, and this translates a dot or a space at its end.
 */

const FORBIDDEN = '"*:<>?\\|';

/** The name in a folder that Samba serves. Catia could not find one that has its private-use characters, so they go. */
export function servedName(name: string): string {
  return name
    .replace(/[\uf001-\uf027]/g, (mark) => {
      const code = mark.charCodeAt(0) - 0xf000;
      return FORBIDDEN[code - 0x20] ?? String.fromCharCode(code);
    })
    .replace(/ $/, '\uf028')
    .replace(/\.$/, '\uf029');
}

/** The name in a tree, for one that came through Samba. */
export function storedName(served: string): string {
  const name = served.replace(/\uf028$/, ' ').replace(/\uf029$/, '.');
  return name === '.' || name === '..' ? served : name;
}
