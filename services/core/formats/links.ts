import { parseMarkdown } from './markdown.ts';

/** The targets of a Markdown text's links and images that name a file, without their queries and fragments. */
export function linksIn(text: string): { target: string; line: number }[] {
  const found: { target: string; line: number }[] = [];
  let line = 1;
  for (const { map, children } of parseMarkdown(text)) {
    if (map) line = map[0] + 1;
    for (const token of children ?? []) {
      if (token.type.endsWith('break')) line++;
      const url = String(token.attrGet('href') ?? token.attrGet('src') ?? '');
      const target = url.replace(/[?#].*/s, '');
      if (target && !/^([a-z][a-z\d+.-]*:|\/\/)/i.test(url)) found.push({ target, line });
    }
  }
  return found;
}
