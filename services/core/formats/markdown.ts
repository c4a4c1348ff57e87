import MarkdownIt from 'markdown-it';
import { countLineEnds, FRONT_MATTER } from '../base/text.ts';

export type Token = ReturnType<InstanceType<typeof MarkdownIt>['parse']>[number];

/** Tokens whose line numbers are the file's: front matter is blanked. */
export function parseMarkdown(text: string): Token[] {
  const body = text.replace(FRONT_MATTER, (matter) => '\n'.repeat(countLineEnds(matter)));
  return new MarkdownIt({ html: true }).parse(body, {});
}
