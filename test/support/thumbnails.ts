import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { dataRoute } from '../../services/api/client.ts';

export const sample = (name: string): Buffer => readFileSync(join(import.meta.dirname, '../samples/media', name));

export function askThumbnail(user, path: string, query = {}, init = {}): Promise<Response> {
  return user.client.send(dataRoute('home', path, query).replace('/data/', '/thumbnails/'), init);
}

/** Empty for a file that has none. */
export async function thumbnailOf(user, path: string, query = {}): Promise<Buffer> {
  return Buffer.from(await (await askThumbnail(user, path, query)).arrayBuffer());
}
