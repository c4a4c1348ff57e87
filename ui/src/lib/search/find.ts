import { call, type Reply, type Request } from '#lib/api.ts';

export type Query = Request<'operator/files/find'>;
export type Hit = Reply<'operator/files/find'>['hits'][number];
export type Results = Omit<Reply<'operator/files/find'>, 'hits'> & { items: Hit[] };

export const KINDS = ['folder', 'picture', 'video', 'audio', 'document', 'sheet', 'mail', 'archive'] as const;

export async function find(query: Query): Promise<Results> {
  const { hits, ...rest } = await call('operator/files/find', query);
  return { ...rest, items: hits };
}

/** The last results, so that Back finds them at once, and with them its place on the page. */
export const last: { person?: string; asked?: string; results?: Results } = {};
