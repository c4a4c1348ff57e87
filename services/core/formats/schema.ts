import { Ajv } from 'ajv';
import { Ajv2020 } from 'ajv/dist/2020.js';
import formats from 'ajv-formats';
import { parse as parseJson, printParseErrorCode, type ParseError } from 'jsonc-parser';
import { parse as parseToml, TomlError } from 'smol-toml';
import { parseAllDocuments } from 'yaml';
import { lineFinder } from '../base/text.ts';
import { firstError, LINEAR } from './yaml.ts';

export interface Data {
  /** In lower case. */
  name: string;
  text: string;
}

/** JSON files that, by their tools' custom, may hold comments. */
const WITH_COMMENTS = /\.jsonc$|\/([jt]sconfig[^/]*|\.vscode\/[^/]+|\.?devcontainer)\.json$/;

type Parsed = { values: unknown[] } | { error: string; line?: number };

/** A YAML file may hold several documents. Errors quote nothing of the file. */
function parse({ name, text }: Data): Parsed {
  if (/\.ya?ml$/.test(name)) {
    const documents = parseAllDocuments(text, LINEAR);
    const [error] = documents.flatMap((document) => firstError(document) ?? []);
    if (error) return { error: `It is not valid YAML (${error.code}).`, line: lineFinder(text)(error.pos[0]) };
    return { values: documents.map((document) => document.toJS() as unknown) };
  }
  if (name.endsWith('.toml')) {
    try {
      return { values: [parseToml(text)] };
    } catch (error) {
      return { error: 'It is not valid TOML.', line: error instanceof TomlError ? error.line : undefined };
    }
  }
  const errors: ParseError[] = [];
  const lenient = WITH_COMMENTS.test(name);
  const value: unknown = parseJson(text, errors, { disallowComments: !lenient, allowTrailingComma: lenient });
  if (!errors[0]) return { values: [value] };
  return {
    error: `It is not valid JSON (${printParseErrorCode(errors[0].error)}).`,
    line: lineFinder(text)(errors[0].offset),
  };
}

/** Why it does not parse, or else the schema that it names. */
export function syntaxOf(data: Data): { error?: string; line?: number; schema?: string } {
  const parsed = parse(data);
  if ('error' in parsed) return parsed;
  const named = (parsed.values[0] as { $schema?: unknown } | null | undefined)?.$schema;
  return { schema: typeof named === 'string' ? named : undefined };
}

export interface Misfit {
  at: string;
  message: string;
  /** The schema's keyword, and the field, type or limit that it names. */
  rule: string;
  wanted: string;
}

/** Where the data breaks a JSON Schema, and how. */
export function validate(data: Data, schemaFile: Data): Misfit[] {
  const [parsed, rules] = [parse(data), parse(schemaFile)];
  if ('error' in parsed || 'error' in rules) throw new Error('its schema does not parse');
  const { $schema, ...schema } = rules.values[0] as Record<string, unknown>;
  const ajv = new (/draft-0/.test(String($schema)) ? Ajv : Ajv2020)({ strict: false, allErrors: true, logger: false });
  formats.default(ajv);
  let check: ReturnType<Ajv['compile']>;
  try {
    check = ajv.compile(schema);
  } catch {
    throw new Error('its schema is not a valid JSON Schema that stands alone');
  }
  return parsed.values
    .flatMap((value) => (check(value) ? [] : (check.errors ?? [])))
    .map(({ instancePath, keyword, params, message = 'is not valid' }) => ({
      at: instancePath || '/',
      message,
      rule: keyword,
      wanted: String(params.missingProperty ?? params.additionalProperty ?? params.type ?? params.limit ?? '').slice(
        0,
        200,
      ),
    }));
}
