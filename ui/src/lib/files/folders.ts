import { get } from 'svelte/store';
import { locale } from 'svelte-i18n';
import { call, MAIN } from '#lib/api.ts';
import { Paged } from '#lib/resource.svelte.ts';

const PAGE = 200;

/** The names of the folders in a folder of main, in the reader's order. Make it while a component is created. */
export function foldersIn(folder: () => string): Paged<string> {
  return new Paged(async (cursor) => {
    const offset = Number(cursor ?? 0);
    const request = { path: folder(), ...MAIN, locale: get(locale) ?? undefined, offset, limit: PAGE };
    const { names, folders } = await call('operator/folders/names', request);
    return {
      items: names.slice(0, Math.max(0, folders - offset)),
      next_cursor: folders > offset + PAGE ? String(offset + PAGE) : undefined,
    };
  });
}
