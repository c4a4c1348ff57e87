import { MAIN, type Source } from '#lib/api.ts';

/** Two snapshots may be of one commit, so the address has the name too. */
export function placeOfSnapshot({ commit, name }: { commit: string; name: string }): string {
  return `c:${commit}:${name}`;
}

/** A place is main, b:BRANCH, c:COMMIT or c:COMMIT:SNAPSHOT. */
export function sourceOf(place: string): Source {
  if (place.startsWith('b:')) return { branch: place.slice(2) };
  return place.startsWith('c:') ? { ...MAIN, commit: place.split(':')[1] } : MAIN;
}
