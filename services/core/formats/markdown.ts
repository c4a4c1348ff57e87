import MarkdownIt from 'markdown-it';
import { FRONT_MATTER } from '../base/text.ts';

export type Token = ReturnType<InstanceType<typeof MarkdownIt>['parse']>[number];

/** Tokens whose line numbers are the file's: front matter is blanked, and a lone CR ends no line. */
export function parseMarkdown(text: string): Token[] {
  const body = text.replace(FRONT_MATTER, (matter) => matter.replace(/[^\n]/g, '')).replace(/\r(?!\n)/g, ' ');
  return new MarkdownIt({ html: true }).parse(body, {});
}
