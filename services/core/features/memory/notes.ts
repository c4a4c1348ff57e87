/** A note's file: Markdown under YAML front matter. People edit these too, so reading one never fails. */
import { randomBytes } from 'node:crypto';
import { z } from 'zod';
import { LIMITS } from '../../base/limits.ts';
import { rfc3339 } from '../../base/time.ts';
import { FRONT_MATTER } from '../../base/text.ts';

const DEFAULT_KIND = 'note';

const matter = z
  .object({
    title: z.coerce.string().optional(),
    kind: z.string().trim().toLowerCase().catch(DEFAULT_KIND),
    sources: z.union([z.array(z.string()), z.string().transform((one) => [one])]).catch([]),
    /** For each source that is a plain path, the SHA-256 that it had. */
    versions: z.record(z.string(), z.string()).optional().catch(undefined),
  })
  .catch({ kind: DEFAULT_KIND, sources: [] });

export type Note = z.output<typeof matter> & { content: string };

/** The random end keeps two notes of one title, from two branches, apart. */
export function noteName({ title, content }: Pick<Note, 'title' | 'content'>, now: number): string {
  const words =
    (title ?? content)
      .slice(0, 200)
      .normalize()
      .toLowerCase()
      .match(/[\p{L}\p{M}\p{N}]+/gu) ?? [];
  const slug = [...words.slice(0, 6).join('-')].slice(0, 48).join('');
  return `${[rfc3339(now).slice(0, 10), slug, randomBytes(4).toString('hex')].filter(Boolean).join('-')}.md`;
}

export async function formatNote(note: Omit<Note, 'kind'> & { kind?: string }): Promise<string> {
  const { stringify } = await import('yaml');
  const { content, title, kind = DEFAULT_KIND, sources, versions } = note;
  return `---\n${stringify({ title, kind, sources, versions }, { lineWidth: 0, blockQuote: false })}---\n${content}`;
}

export async function parseNote(text: string): Promise<Note> {
  const [{ parse }, { LINEAR }] = await Promise.all([import('yaml'), import('../../formats/yaml.ts')]);
  const [whole = '', , front = ''] = FRONT_MATTER.exec(text) ?? [];
  if (front.length > LIMITS.frontMatterCharacters) return { ...matter.parse({}), content: text };
  try {
    return {
      ...matter.parse(parse(front, LINEAR)),
      content: text.slice(whole.length),
    };
  } catch {
    return { ...matter.parse({}), content: text };
  }
}
