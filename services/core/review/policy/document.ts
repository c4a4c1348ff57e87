/** The owner's policy: its form, and how a file becomes one. */
import { z } from 'zod';
import { CHECKS } from '../checks.ts';
import { invalid, NasError } from '../../base/errors.ts';
import { DEFAULTS, LIMITS } from '../../base/limits.ts';
import { parsePath } from '../../base/paths.ts';
import { meaning, problemOf, type Problem } from '../../../protocol/problems.ts';

/** The reasons for a gate that a rule can waive. A failed check is not one. */
export const WAIVABLE = [
  'deletes',
  'loses_content',
  'reveals',
  'moves',
  'shares',
  'many_files',
  'runs_code',
  'tainted',
] as const;

/** People write one item without brackets, and several with commas. */
function listOf<Item extends z.ZodType>(item: Item): z.ZodType<z.output<Item>[], z.input<Item>[]> {
  const split = (value: unknown): unknown => (typeof value === 'string' ? value.split(',') : value);
  return z.preprocess(split, z.array(item).max(LIMITS.grants)) as never;
}

function choice<const Names extends readonly [string, ...string[]]>(
  names: Names,
): z.ZodType<Names[number], Names[number]> {
  const tidy = (value: unknown): unknown => (typeof value === 'string' ? value.trim().toLowerCase() : value);
  return z.preprocess(tidy, z.enum(names)) as never;
}

const path = z
  .string()
  .trim()
  .refine(
    (text) => !/\*|\\/.test(text),
    meaning('give a folder or file with "/" and no wildcard; a rule covers all beneath it', {
      problem: 'policy_wildcard',
    }),
  )
  .transform((text, context) => {
    try {
      return parsePath(text);
    } catch (error) {
      const { message, details } = error as NasError;
      context.addIssue({ code: 'custom', message: message.replace(/^path: /, ''), params: details });
      return z.NEVER;
    }
  });

const rule = z.strictObject({
  path: path.prefault('/'),
  roles: listOf(
    z
      .string()
      .trim()
      .max(200, { abort: true })
      .normalize()
      .min(1, meaning('a name is missing', { problem: 'policy_empty_role' })),
  )
    .optional()
    .describe('By default, every role'),
  review: choice(['always', 'default']).optional(),
  allow: listOf(choice(WAIVABLE)).optional().describe('Reasons that open no gate here'),
  checks: listOf(choice(CHECKS)).optional(),
  schema: path.optional().describe('A JSON Schema in main that data files here must fit'),
});

export const policySchema = z.strictObject({
  checks: listOf(choice(CHECKS)).default([]).describe('Required of every proposal'),
  max_files: z
    .union(
      [
        z.int().min(0),
        z
          .string()
          .regex(/^\d{1,9}$/)
          .transform(Number),
      ],
      meaning('expected a whole number', { problem: 'not_whole' }),
    )
    .default(DEFAULTS.filesChangedWithoutGate),
  rules: z.array(rule).max(1000).default([]),
});

export type Policy = z.output<typeof policySchema>;
export type Rule = z.output<typeof rule>;

/** YAML, of which JSON is a part. An error names the line or, if the caller gave an object, the field within it. */
export async function parsePolicy(text: string, wasObject = false): Promise<Policy> {
  if (text.length > LIMITS.policyBytes)
    throw new NasError('too_large', `A policy holds at most ${LIMITS.policyBytes} characters. Shorten it.`, {
      problem: 'policy_too_long',
    });
  return policyIn(text, wasObject).catch((error: unknown) => {
    // The parser recurses.
    if (!(error instanceof RangeError)) throw error;
    throw invalid('content', 'it is nested too deep.', { problem: 'policy_syntax', line: 1 });
  });
}

async function policyIn(text: string, wasObject: boolean): Promise<Policy> {
  const { parseDocument, LineCounter, isNode, visit } = await import('yaml');
  const { firstError, LINEAR } = await import('../../formats/yaml.ts');
  const lineCounter = new LineCounter();
  const document = parseDocument(text.replace(/\r\n?/g, '\n'), { ...LINEAR, lineCounter });
  const refusal = (offset: number, cause: string, problem?: Problem): NasError => {
    const { line } = lineCounter.linePos(offset);
    const details = { ...(problem ?? { problem: 'policy_syntax', line }), field: 'content' };
    return invalid('content', `line ${line}: ${cause.replace(/\.$/, '')}.`, details);
  };
  const error = firstError(document);
  if (error) throw refusal(error.pos[0], error.message);
  if (document.contents === null)
    throw invalid('content', 'it is empty. For the default policy, write "rules: []".', { problem: 'required' });
  visit(document, {
    Alias: (_key, { range }) => {
      throw refusal(range?.[0] ?? 0, 'aliases and wildcards ("*") are not allowed');
    },
    // `checks:` with nothing after it is absent. In a rule it is refused, since the rule would say something else.
    Pair: (_key, { value }, above) =>
      isNode(value) && value.toJSON() === null && above.length === 2 ? visit.REMOVE : undefined,
  });
  const result = policySchema.safeParse(document.toJS());
  if (result.success) return result.data;
  const [issue] = result.error.issues;
  const isUnknown = issue?.code === 'unrecognized_keys';
  const where = [...(issue?.path ?? []), ...(isUnknown ? issue.keys.slice(0, 1) : [])];
  const node = where.map((_, at) => document.getIn(where.slice(0, at + 1), true)).findLast(isNode);
  const known = Object.keys((issue?.path.length ? rule : policySchema).shape).join(', ');
  const cause = isUnknown ? `there is no such setting; use ${known}` : (issue?.message ?? '').replace(/\.$/, '');
  const field = ['policy', ...where].join('.');
  if (wasObject) throw invalid(field, `${cause}.`, { ...problemOf(issue), field });
  throw refusal(node?.range?.[0] ?? 0, `${where.join('.') || 'the policy'}: ${cause}`, problemOf(issue));
}
