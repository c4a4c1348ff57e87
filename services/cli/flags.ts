/** Turns an operation's input schema into command-line flags, and their values back into a request. */
import { InvalidArgumentError, Option } from 'commander';
import { z } from 'zod';

type Schema = z.core.JSONSchema.JSONSchema;

export interface Flag {
  option: Option;
  /** Where its value goes in the request. */
  field: string[];
  required: boolean;
}

/** A number that overflows would be sent as null. */
function finite(_key: string, value: unknown): unknown {
  if (value === Infinity || value === -Infinity) throw new RangeError();
  return value;
}

function json(text: string, advice = ''): unknown {
  try {
    return JSON.parse(text, finite);
  } catch {
    throw new InvalidArgumentError(`It is not valid JSON.${advice}`);
  }
}

function integer(text: string): number {
  if (!/^\d+$/.test(text.trim())) throw new InvalidArgumentError('It is not a whole number.');
  if (!Number.isSafeInteger(Number(text))) throw new InvalidArgumentError('It is too large.');
  return Number(text);
}

function octal(text: string): number {
  if (!/^[0-7]{3,5}$/.test(text)) throw new InvalidArgumentError('Write it in octal, as in 644.');
  return parseInt(text, 8);
}

/** PATH:WORD, where the path may hold colons itself. */
function pair(text: string, example: string): [string, string] {
  const colon = text.lastIndexOf(':');
  if (colon < 1) throw new InvalidArgumentError(`Write it as in ${example}.`);
  return [text.slice(0, colon), text.slice(colon + 1).trim()];
}

const LISTS: Record<string, { flag: string; parse: (text: string) => unknown[] }> = {
  grants: {
    flag: '--grant, --grants <path:actions>',
    parse(text) {
      const [path, actions] = pair(text, '/docs:write,propose');
      return [{ path, actions: actions.toLowerCase().split(/[\s,+]+/) }];
    },
  },
  resolve: {
    flag: '--resolve <path:take>',
    parse(text) {
      const [path, take] = pair(text, '/docs/plan.md:main');
      return [{ path, take }];
    },
  },
  // Commas are common in names, so these are given one at a time.
  ...Object.fromEntries(
    ['exclude', 'only', 'except'].map((name) => [name, { flag: `--${name} <path>`, parse: (text: string) => [text] }]),
  ),
  folders: { flag: '--folder, --folders <path>', parse: (text) => [text] },
  confirm: { flag: '--confirm <words>', parse: (text) => [text] },
  sources: { flag: '--source, --sources <pointer>', parse: (text) => [text] },
  pointers: { flag: '--pointer, --pointers <pointer>', parse: (text) => [text] },
  paths: { flag: '--paths <path>', parse: (text) => [text] },
};

function optionFor(name: string, schema: Schema): Option {
  const flag = `--${name.replaceAll('_', '-')}`;
  const choices = schema.enum ? `One of ${schema.enum.join(', ')}` : undefined;
  const help = [schema.description, choices].filter(Boolean).join('. ');
  if (name === 'memory') return new Option('--no-memory', "Withhold the role's folder of notes");
  if (schema.type === 'boolean') return new Option(flag, help);
  if (name === 'mode') return new Option(`${flag} <octal>`, help).argParser(octal);
  if (schema.type === 'integer') return new Option(`${flag} <number>`, help).argParser(integer);
  if (schema.type === 'object') return new Option(`${flag} <json>`, help).argParser((text) => json(text));
  if (schema.type !== 'array') return new Option(`${flag} <value>`, help);
  const list = LISTS[name] ?? { flag: `${flag} <a,b>`, parse: (text: string) => text.split(/[\s,]+/).filter(Boolean) };
  // Broken JSON is never taken for a path: as an exclusion, that would hide nothing.
  const advice = list.flag.includes('<path') ? ' If it is a path, begin it with /.' : '';
  return new Option(list.flag, `${help}${help ? '. ' : ''}May be repeated`).argParser((text, earlier: unknown[] = []) =>
    earlier.concat(/^\s*[[{]/.test(text) ? json(text, advice) : list.parse(text)),
  );
}

export function flagsOf(input: z.ZodType): Flag[] {
  const within = ({ properties = {}, required = [] }: Schema, outer: string[]): Flag[] =>
    Object.entries(properties as Record<string, Schema>).flatMap(([name, schema]) =>
      schema.properties
        ? within(schema, [...outer, name])
        : [
            {
              option: optionFor(name, schema),
              field: [...outer, name],
              required: outer.length === 0 && required.includes(name),
            },
          ],
    );
  return within(z.toJSONSchema(input, { io: 'input' }), []);
}

export function requestOf(flags: Flag[], values: Record<string, unknown>): Record<string, unknown> {
  const request: Record<string, unknown> = {};
  for (const { option, field } of flags) {
    const value = values[option.attributeName()];
    const [name = '', inner] = field;
    // A --no- flag that was not given reads as true.
    if (value !== undefined && !(option.negate && value))
      request[name] = inner ? { ...(request[name] as object), [inner]: value } : value;
  }
  return request;
}
