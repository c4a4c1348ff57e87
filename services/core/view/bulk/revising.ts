/** Changing the text of one file or of many, in each one's own encoding and line ends. */
import { each } from '../../../storage/slices.ts';
import { invalid, NasError } from '../../base/errors.ts';
import { LIMITS } from '../../base/limits.ts';
import { keyOf, type TreePath } from '../../base/paths.ts';
import { compilePattern } from '../../base/patterns.ts';
import { encodeText, endsLine, lineFinder, UTF8, withLineEndsOf } from '../../base/text.ts';
import type { Entry } from '../../catalog/entry.ts';
import { isNote } from '../../formats/link-targets.ts';
import type { Replaced } from '../../formats/replacing.ts';
import { Unreadable } from '../../formats/sandbox/sandbox.ts';
import { textOver, textToRevise } from '../texts.ts';
import type { Chore } from './chore.ts';
import { nearest } from './nearest.ts';

interface Target {
  path: TreePath;
  glob?: string;
  /** Overrules the guess, for text that is not UTF-8. */
  charset?: string;
}

export interface Edit {
  old_text: string;
  new_text: string;
}

/** Gives the new text. It refuses a file with `invalid_request`. */
type Revision = (text: string, entry: Entry | undefined) => string | Promise<string>;

const MOST_WATCHED = 3;
const MOST_COUNTED = 5;

function watch({ report }: Chore, entry: Entry): Entry {
  if (report.rewritten.length < MOST_WATCHED) report.rewritten.push(entry);
  return entry;
}

function requireRoom(length: number, path: TreePath): void {
  if (length > LIMITS.textBytes)
    throw new NasError('too_large', `${path} would grow past ${LIMITS.textBytes} bytes, the most that can be edited.`, {
      path,
    });
}

async function reviseOne(chore: Chore, { path, charset }: Target, revision: Revision, orNew = false): Promise<void> {
  const entry = orNew && !chore.editor.draft.get(keyOf(path)) ? undefined : chore.editor.existing(path);
  if (entry?.type === 'directory')
    throw invalid('path', `${path} is a folder. Name a file${orNew ? ', or give a glob' : ''}.`);
  const old = entry ? await textToRevise(entry, chore.contents, charset) : { text: '', charset: UTF8 };
  chore.report.entry = chore.store(path, encodeText(await revision(old.text, entry), old.charset));
  if (!orNew) watch(chore, chore.report.entry);
  chore.did(chore.report.entry.path);
}

/** A file that cannot take the change is skipped, and said to be. */
async function reviseMany(
  chore: Chore,
  { path, glob, charset }: Target,
  revision: Revision,
  stored?: () => void,
): Promise<void> {
  await each(await chore.select(path, glob, 'write'), async (entry) => {
    let bytes: Buffer;
    try {
      const old = await textToRevise(entry, chore.contents, charset);
      const text = await revision(old.text, entry);
      if (text === old.text) return;
      bytes = encodeText(text, old.charset);
    } catch (error) {
      if (
        !(error instanceof NasError) ||
        !['invalid_request', 'too_large'].includes(error.code) ||
        error.details.field === 'old_text'
      )
        throw error;
      return chore.skip(
        entry,
        typeof error.details.why === 'string' ? error.details.why : error.message.replaceAll(entry.path, 'it'),
      );
    }
    watch(chore, chore.store(entry.path, bytes));
    chore.did(entry.path);
    stored?.();
  });
}

export async function write(
  chore: Chore,
  step: { path: TreePath; content: string | Buffer; mode?: number },
): Promise<void> {
  const { path, content, mode } = step;
  const { editor, contents, tools } = chore;
  editor.authorize(path);
  const old = editor.draft.get(keyOf(path));
  const isText = typeof content === 'string';
  const bytes = !isText
    ? content
    : old?.type === 'file'
      ? await textOver(old, content, contents, tools.comparer)
      : Buffer.from(content);
  chore.report.entry = watch(chore, chore.store(path, bytes, mode));
  if (isText) tools.comparer.expect(bytes);
  chore.did(chore.report.entry.path);
}

/** An agent writes its line ends as LF, whatever the file has. */
function inLineEndsOf(text: string, { old_text, new_text }: Edit): [string, string] {
  const ways = [withLineEndsOf(text, old_text), old_text, old_text.replace(/\r?\n/g, '\r\n')];
  const from = ways.find((way) => text.includes(way)) ?? withLineEndsOf(text, old_text);
  return [from, withLineEndsOf(/[\r\n]/.test(from) ? from : text, new_text)];
}

function replaceAll(text: string, edit: Edit, path: TreePath): Replaced {
  const [from, to] = inLineEndsOf(text, edit);
  const parts = text.split(from);
  if (to.length > from.length && parts.length > 1)
    requireRoom(text.length + (parts.length - 1) * (to.length - from.length), path);
  return { text: parts.join(to), count: parts.length - 1 };
}

function missing(chore: Chore, entry: Entry, text: string, edit: Edit, field: string): NasError {
  const near = nearest(text, inLineEndsOf(text, edit)[0]);
  if (near) chore.countAsRead(entry, Buffer.byteLength(near.text));
  const advice = near
    ? `${near.message} Copy it exactly.`
    : 'Nothing in it is near. Read the file, and copy the text exactly.';
  const message = `${field}: it does not occur in ${entry.path}. ${advice}`;
  return new NasError('invalid_request', message, { field, line: near?.line, nearest: near?.text });
}

function requireOnce(text: string, edit: Edit, field: string, path: TreePath): void {
  const [from] = inLineEndsOf(text, edit);
  const places: number[] = [];
  for (let at = text.indexOf(from); at >= 0 && places.length <= MOST_COUNTED; at = text.indexOf(from, at + 1))
    places.push(at);
  if (places.length < 2) return;
  const lines = [...new Set(places.slice(0, MOST_COUNTED).map(lineFinder(text)))].join(', ');
  const where = `from line ${lines}${places.length > MOST_COUNTED ? ' and others' : ''}`;
  throw invalid(field, `it occurs more than once in ${path}, ${where}. Add the text around it, or set replace_all.`);
}

/** Each edit sees the result of those before it. */
export function edit(chore: Chore, step: Target & { edits: Edit[]; replace_all?: boolean }): Promise<void> {
  const { path, edits, replace_all } = step;
  return reviseOne(chore, step, async (old, entry = chore.find(path)) => {
    // Whether text occurs says something of the file, so an edit taints as a read does.
    chore.tools.reader.taintBy(chore.editor.draft.under.byNode(entry.node) ?? entry);
    let text = old;
    await each(edits.entries(), ([at, one]) => {
      const field = edits.length > 1 ? `edits.${at}.old_text` : 'old_text';
      if (!replace_all) requireOnce(text, one, field, path);
      const { text: next, count } = replaceAll(text, one, path);
      if (count === 0) throw missing(chore, entry, text, one, field);
      if (replace_all) chore.report.replacements = (chore.report.replacements ?? 0) + count;
      text = next;
    });
    return text;
  });
}

export async function replace(chore: Chore, step: Target & Edit & { regex?: boolean }): Promise<void> {
  const { report } = chore;
  const isOne = step.glob === undefined && chore.find(step.path).type !== 'directory';
  if (step.regex) compilePattern(step.old_text, 'old_text');
  let made = 0;
  const replacing = async (text: string, entry: Entry): Promise<Replaced> => {
    if (!step.regex) return replaceAll(text, step, entry.path);
    try {
      return await chore.tools.sandbox.run('replace', () => [text, step.old_text, step.new_text], {
        asker: chore.editor.lease.family,
      });
    } catch (error) {
      if (!(error instanceof Unreadable)) throw error;
      // Not skipped: each further file could cost as much.
      throw new NasError(
        'too_large',
        `The pattern could not be run on ${entry.path}: ${error.message}. Use a simpler one.`,
        { field: 'old_text' },
      );
    }
  };
  if (isOne) chore.editor.existing(step.path);
  const revision: Revision = async (old, entry = chore.find(step.path)) => {
    const { text, count } = await replacing(old, entry);
    if (count > 0 || isOne) chore.countAsRead(entry);
    if (count === 0 && isOne && !step.regex) report.notices.push(missing(chore, entry, old, step, 'old_text').message);
    made = count;
    return text;
  };
  report.replacements ??= 0;
  await reviseMany(chore, step, revision, () => (report.replacements = (report.replacements ?? 0) + made));
}

/** To many files, or to a table, text is added as lines of its own, whether or not a file's last line has its end. */
export function append(chore: Chore, step: Target & { content: string }): Promise<void> {
  const { content, glob, path } = step;
  const asLines = (glob !== undefined || (/\.[ct]sv$/i.test(path) && endsLine(content))) && /^[^\r\n]/.test(content);
  const revision: Revision = (text) =>
    text + withLineEndsOf(text, asLines && text && !endsLine(text) ? `\n${content}` : content);
  return glob === undefined ? reviseOne(chore, step, revision, true) : reviseMany(chore, step, revision);
}

export async function prepend(chore: Chore, step: Target & { content: string }): Promise<void> {
  const { Clash, prependToNote } = await import('../../formats/front-matter.ts');
  const content =
    step.glob === undefined || !step.content || endsLine(step.content) ? step.content : `${step.content}\n`;
  const revision: Revision = (text, entry) => {
    const more = withLineEndsOf(text, content);
    try {
      return entry && isNote(entry) ? prependToNote(text, more) : more + text;
    } catch (error) {
      if (!(error instanceof Clash)) throw error;
      throw new NasError(
        'invalid_request',
        `content: ${entry?.path} cannot take it, since ${error.message}. Edit that file.`,
        { why: error.message },
      );
    }
  };
  return step.glob === undefined ? reviseOne(chore, step, revision, true) : reviseMany(chore, step, revision);
}
