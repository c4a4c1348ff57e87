import { z } from 'zod';
import { invalid } from '../core/base/errors.ts';
import { problemOf, REQUIRED } from '../protocol/problems.ts';
import type { Call } from './call.ts';
import { word } from './fields.ts';

/** One route, declared once. HTTP, OpenAPI, the typed client, the CLI and the MCP tools are all made from these. */
export interface Operation<Input extends z.ZodObject = z.ZodObject, Output extends z.ZodObject = z.ZodObject> {
  summary: string;
  /** Needs no token. */
  public: boolean;
  /** Changes something, and so takes an `idempotency_key`. */
  writes: boolean;
  /** An operator's route that members of the household may call too. It keeps them to their own folders and leases. */
  members: boolean;
  input: Input;
  output: Output;
  run(call: Call, input: z.output<Input>): Promise<z.input<Output>> | z.input<Output>;
}

const common = {
  tree: word.optional().describe("For the operator; a lease's tree is fixed"),
  idempotency_key: z
    .string()
    .min(1)
    .max(200)
    .optional()
    .describe('Repeating a call with the same key repeats its reply'),
};

const notices = { notice: z.string().optional().describe('Something that the caller should know') };

type Strict<Shape extends z.ZodRawShape> = z.ZodObject<Shape & typeof common, z.core.$strict>;

export function operation<Input extends z.ZodRawShape, Output extends z.ZodRawShape>(declared: {
  summary: string;
  public?: true;
  writes?: true;
  members?: true;
  input: Input;
  output: Output;
  run(
    call: Call,
    input: z.output<z.ZodObject<Input>>,
  ): Promise<z.input<z.ZodObject<Output>>> | z.input<z.ZodObject<Output>>;
}): Operation<Strict<Input>, z.ZodObject<Output & typeof notices>> {
  return {
    ...declared,
    public: declared.public ?? false,
    writes: declared.writes ?? false,
    members: declared.members ?? false,
    input: z.strictObject({ ...declared.input, ...common }),
    output: z.object({ ...declared.output, ...notices }),
  } as unknown as Operation<Strict<Input>, z.ZodObject<Output & typeof notices>>;
}

/** Null means absent. No request nests deeper than `depth`. */
function withoutNulls(value: unknown, depth = 3): unknown {
  if (typeof value !== 'object' || value === null || depth === 0) return value;
  if (Array.isArray(value)) return value.map((item) => withoutNulls(item, depth - 1));
  const fields = Object.entries(value).filter(([, field]) => field !== null && field !== undefined);
  return Object.fromEntries(fields.map(([name, field]) => [name, withoutNulls(field, depth - 1)]));
}

export function parseInput<Schema extends z.ZodType>(schema: Schema, body: unknown): z.output<Schema> {
  const result = schema.safeParse(withoutNulls(body ?? {}), {
    error: ({ input, code }) => (input === undefined && code !== 'custom' ? REQUIRED : undefined),
  });
  if (result.success) return result.data;
  const issue = result.error.issues[0];
  const field = issue?.path.join('.') ?? '';
  if (issue?.code !== 'unrecognized_keys')
    throw invalid(field || 'body', `${issue?.message.replace(/^Invalid \w+: /, '')}.`, problemOf(issue));
  const known =
    !field && schema instanceof z.ZodObject ? ` This call takes ${Object.keys(schema.shape).join(', ')}.` : '';
  throw invalid(
    [...issue.path, issue.keys[0]?.slice(0, 100)].join('.'),
    `there is no such field.${known}`,
    problemOf(issue),
  );
}
