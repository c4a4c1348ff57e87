import type { Reply, Source } from '#lib/api.ts';

export type Laid = Reply<'operator/files/preview'>;
export type Block = NonNullable<Laid['blocks']>[number];
export type Span = Block['spans'][number];

/** What each kind's viewer is given. */
export interface Shown {
  path: string;
  source: Source;
  preview: Laid;
  /** It has the whole screen, and not a place in a page. */
  full: boolean;
}
