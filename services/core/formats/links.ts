/** Finds the links in a Markdown text, and where in it each one names its file. */
import { unescape } from 'node:querystring';
import MarkdownIt from 'markdown-it';

export interface Link {
  /** The file that it names, decoded, with no heading, alias or query. */
  target: string;
  /** `[[wiki]]`, `[text](url)` and HTML, or `[text](<bracketed>)`. */
  style: 'wiki' | 'url' | 'bracketed';
  line: number;
  /** Where the target is written. */
  start: number;
  end: number;
}

const BARE = String.raw`(?:\\.|[^\s()\\]|\([^\s()]{0,255}\)){1,2000}`;
const TITLE = String.raw`(?:\s{1,20}(?:"[^"\n]{0,1000}"|'[^'\n]{0,1000}'))?`;
const DESTINATION = String.raw`(?:<(?<bracketed>[^<>\n]{1,2000})>|(?<url>${BARE}))${TITLE}`;
/** Every repetition is bounded, so that time grows only with the text. */
const FORMS = [
  String.raw`(?<!\\)\[\[ ?(?<wiki>[^[\]|#\n]{1,1000}?) ?(?:(?:#|\\?\|)[^[\]\n]{0,1000})?\]\]`,
  String.raw`(?<!\\)\]\( {0,20}${DESTINATION} {0,20}\)`,
  String.raw`^ {0,3}\[(?!\^)[^[\]\n]{1,1000}\]: {0,20}${DESTINATION} {0,20}$`,
  String.raw`<(?:a|img|source|video|audio)\b[^<>]{0,1000}?\s(?:href|src)=["'](?<url>[^"'<>\n]{1,2000})["']`,
].map((form) => new RegExp(form, 'dgmi'));
const CODE_SPAN = /(?<!`)(`{1,3})(?!`).{1,1000}?(?<!`)\1(?!`)/g;
const ELSEWHERE = /^([a-z][a-z\d+.-]*:|\/\/)/i;

const markdown = new MarkdownIt({ html: true });
markdown.core.ruler.enableOnly(['normalize', 'block']);

const blank = (text: string): string => text.replace(/[^\r\n]/g, ' ');

/** With its code blanked, so that every offset stays. */
function proseOf(lines: string[]): string {
  const prose = [...lines];
  for (const { type, map } of markdown.parse(lines.join(''), {})) {
    if (!map || (type !== 'fence' && type !== 'code_block')) continue;
    for (let at = map[0]; at < map[1]; at++) prose[at] = blank(prose[at] ?? '');
  }
  return prose.join('').replace(CODE_SPAN, blank);
}

/** In the order of the text. Links to the web, and those within the note, are left out. */
export function linksIn(text: string): Link[] {
  const lines = text.split(/(?<=\n|\r(?!\n))/);
  const prose = proseOf(lines);
  const links = FORMS.flatMap((form) => [...prose.matchAll(form)]).flatMap(({ groups = {}, indices }) => {
    const style = (['wiki', 'url', 'bracketed'] as const).find((name) => groups[name]) ?? 'url';
    const written = style === 'wiki' ? (groups.wiki ?? '') : (groups[style] ?? '').replace(/[?#].*/s, '');
    if (written.trim() === '' || (style !== 'wiki' && ELSEWHERE.test(written))) return [];
    const target = style === 'wiki' ? written : unescape(markdown.utils.unescapeAll(written));
    const start = indices?.groups?.[style]?.[0] ?? 0;
    return { target, style, line: 0, start, end: start + written.length };
  });
  links.sort((a, b) => a.start - b.start);
  let [line, passed] = [0, 0];
  for (const link of links) {
    while (passed <= link.start) passed += lines[line++]?.length ?? Infinity;
    link.line = line;
  }
  return links.filter(({ start }, at) => start >= (links[at - 1]?.end ?? 0));
}
