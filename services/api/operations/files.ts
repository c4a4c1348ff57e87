/** The operations that change files. Each is also a step of a batch, with the same fields. */
import { z } from 'zod';
import { invalid, NasError } from '../../core/base/errors.ts';
import { LIMITS } from '../../core/base/limits.ts';
import { parsePath } from '../../core/base/paths.ts';
import { parseCharset } from '../../core/base/text.ts';
import type { Entry } from '../../core/catalog/entry.ts';
import { IF_TAKEN } from '../../core/view/bulk/naming.ts';
import type { Placing } from '../../core/view/bulk/placing.ts';
import { perform, type Action, type Step, type StepOf } from '../../core/view/bulk/steps.ts';
import type { Call } from '../call.ts';
import * as field from '../fields.ts';
import { operation, parseInput } from '../operation.ts';

const { path, glob, count } = field;
const flag = z.boolean().optional();
const mode = z.number().int().min(0).max(0o7777).optional().describe('Permission bits; an existing file keeps its own');
const text = z.string().refine((given) => given.isWellFormed(), 'it is not valid Unicode');
const charset = z
  .string()
  .max(40)
  .transform((label) => parseCharset(label).name)
  .optional()
  .describe('Overrules the guess');
const edit = { old_text: text.min(1), new_text: text };
const written = (name: string): z.ZodType<Placing['to'], string> =>
  z.string().transform((given) => ({ path: parsePath(given, name), isFolder: given.endsWith('/') }));
const placing = {
  from: written('from'),
  to: written('to').describe('End it with / to go into a folder'),
  glob,
  if_taken: z.enum(IF_TAKEN).optional().describe('When the name is taken, in any case. keep_both gives it a number'),
};

function toPlacing({ from, ...rest }: Omit<Placing, 'from'> & { from: Placing['to'] }): Placing {
  return { ...rest, from: from.path, isFromFolder: from.isFolder };
}

const common = { dry_run: flag.describe('Report, and change nothing'), intent: field.intent, branch: field.branch };
const report = {
  path: z.string().optional(),
  size: count.optional(),
  sha256: z.string().optional(),
  count: count.describe('Of the files that changed. A folder that moves or goes is one'),
  examples: z.array(z.object({ path: z.string(), from: z.string().optional() })).optional(),
  skipped: z.object({ count, examples: z.array(z.object({ path: z.string(), why: z.string() })) }).optional(),
  replacements: count.optional(),
  links: z.object({ count, notes: count }).optional().describe('Those that were mended'),
  dated_by_mtime: count.optional().describe('Files that do not say when they were taken'),
  numbered: count.optional().describe('Files whose name was taken'),
  taken: z
    .object({ count, examples: z.array(z.string()) })
    .optional()
    .describe('What was in the way, with if_taken'),
  deleted: count.optional(),
  dry_run: flag,
};

type Common = z.output<z.ZodObject<typeof common>>;
type Report = z.input<z.ZodObject<typeof report>>;

export function unmerged<Reply>(call: Call, reply: Reply): Reply {
  call.notices.push('This change is on the branch only. Propose it to merge it into main.');
  return reply;
}

export function receipt({ path, size, hash }: Entry): { path: string; size: number; sha256?: string } {
  return { path, size, sha256: hash ?? undefined };
}

function looksForFiles(step: Step): boolean {
  const isMany = ('glob' in step && step.glob !== undefined) || ('duplicates' in step && !!step.duplicates);
  return (
    isMany || step.action === 'copy' || step.action === 'replace' || ('update_links' in step && !!step.update_links)
  );
}

async function run(call: Call, steps: Step[], { branch, intent, dry_run }: Common, isBatch = false): Promise<Report> {
  const { sandbox, search, views, warnings } = call.box;
  // A step that looks for its files must find what a person has just saved, which a branch takes in when it is read.
  if (steps.some(looksForFiles)) await call.reader(branch);
  const writer = await call.writer(branch);
  const reader = views.reader(call.lease, writer.branch);
  const means = { reader, writer, sandbox, factsOf: (entries: Entry[]) => search.facts(reader, entries) };
  const { entry, rewritten, notices, ...done } = await perform(means, steps, { intent, dryRun: dry_run, isBatch });
  call.notices.push(...new Set(notices.slice(0, 3)));
  for (const each of dry_run ? [] : rewritten) {
    const warning = await warnings.of(call.lease, writer.branch, each);
    if (warning) call.notices.push(warning);
  }
  const [only] = isBatch ? [] : steps;
  const where = !only
    ? {}
    : entry?.type === 'file'
      ? receipt(entry)
      : { path: entry?.path ?? ('path' in only ? only.path : only.to.path) };
  const reply = { ...where, ...done, examples: only?.action === 'write' ? undefined : done.examples, dry_run };
  return dry_run || done.count === 0 ? reply : unmerged(call, reply);
}

/** One kind of step: its operation, and the parser of its fields in a batch. */
// eslint-disable-next-line @typescript-eslint/explicit-function-return-type -- The operation's type is inferred from its fields.
function kind<Name extends Action, Fields extends z.ZodRawShape>(
  action: Name,
  summary: string,
  fields: Fields,
  toStep: (given: z.output<z.ZodObject<Fields>>) => StepOf<Name>,
) {
  const stepOf = (given: unknown): Step => ({ ...toStep(given as z.output<z.ZodObject<Fields>>), action }) as Step;
  const alone = z.strictObject({ ...fields, intent: field.intent });
  return {
    operation: operation({
      summary,
      writes: true,
      input: { ...fields, ...common },
      output: report,
      run: (call, input) => run(call, [stepOf(input)], input as Common),
    }),
    parse: (given: unknown): Step => stepOf(parseInput(alone, given)),
  };
}

const same = <Given>(given: Given): Given => given;

const KINDS = {
  write: kind(
    'write',
    'Write a whole file to the branch, making missing folders',
    { path, content: z.string(), encoding: field.encoding, mode },
    ({ path, content, encoding, mode }) => {
      const bytes = field.bytesOf(content, encoding);
      return { path, mode, content: encoding === 'base64' ? bytes : content };
    },
  ),
  edit: kind(
    'edit',
    'Replace text that occurs exactly once in a file',
    {
      path,
      old_text: edit.old_text.optional(),
      new_text: edit.new_text.optional(),
      edits: z.array(z.strictObject(edit)).min(1).max(LIMITS.batchSteps).optional(),
      replace_all: flag,
      charset,
    },
    ({ old_text, new_text, edits, ...rest }) => {
      if (edits && (old_text ?? new_text) !== undefined)
        throw invalid('edits', 'give it in place of old_text and new_text.');
      if (edits) return { ...rest, edits };
      if (old_text === undefined || new_text === undefined)
        throw invalid(old_text === undefined ? 'old_text' : 'new_text', 'it is required.');
      return { ...rest, edits: [{ old_text, new_text }] };
    },
  ),
  append: kind(
    'append',
    'Add text at the end of a file, making it if it is missing, or of many',
    { path, content: text, glob, charset },
    same,
  ),
  prepend: kind(
    'prepend',
    'Add text at the top of a file, or of many, beneath any front matter',
    { path, content: text, glob, charset },
    same,
  ),
  replace: kind(
    'replace',
    'Replace every occurrence of a text, in every file under a path',
    { path, ...edit, glob, regex: flag, charset },
    same,
  ),
  mkdir: kind(
    'mkdir',
    'Make a folder',
    { path, mode, exclusive: flag.describe('Refuse a name that is taken, in any case') },
    same,
  ),
  delete: kind(
    'delete',
    'Delete a file or folder from the branch, or many files',
    { path, recursive: flag, glob, duplicates: flag.describe('All but one of each') },
    same,
  ),
  move: kind(
    'move',
    'Move or rename a file or folder, or file many into folders',
    { ...placing, update_links: flag },
    toPlacing,
  ),
  copy: kind('copy', 'Copy a file or folder, or many files into folders', placing, toPlacing),
};

const step = z.looseObject({ action: z.enum(Object.keys(KINDS) as Action[]).default('write') });

function stepsOf(given: z.output<typeof step>[]): Step[] {
  return given.map(({ action, ...fields }, at) => {
    try {
      return KINDS[action].parse(fields);
    } catch (error) {
      if (!(error instanceof NasError)) throw error;
      throw new NasError(error.code, `steps.${at}.${error.message}`, { ...error.details, step: at });
    }
  });
}

export const fileOperations = {
  'files/write': KINDS.write.operation,
  'files/edit': KINDS.edit.operation,
  'files/append': KINDS.append.operation,
  'files/prepend': KINDS.prepend.operation,
  'files/replace': KINDS.replace.operation,
  'files/mkdir': KINDS.mkdir.operation,
  'files/delete': KINDS.delete.operation,
  'files/move': KINDS.move.operation,
  'files/copy': KINDS.copy.operation,
  'files/batch': operation({
    summary: 'Take several steps as one change',
    writes: true,
    input: { steps: z.array(step).min(1).max(LIMITS.batchSteps), ...common },
    output: report,
    run(call, input) {
      const intent = input.intent ?? input.steps.map((each) => each.intent).find((each) => typeof each === 'string');
      return run(call, stepsOf(input.steps), { ...input, intent }, true);
    },
  }),
};
