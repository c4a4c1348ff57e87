import { z } from 'zod';
import { isForOperator } from '../../api/invoke.ts';
import { OPERATION_NAMES, OPERATIONS } from '../../api/table.ts';
import { ERRORS } from '../../core/base/errors.ts';

const error = z.object({
  error: z.object({
    code: z.enum(Object.keys(ERRORS)),
    message: z.string(),
    retryable: z.boolean(),
    request_id: z.string(),
    details: z.record(z.string(), z.unknown()),
  }),
});

function json(schema: z.ZodType, io: 'input' | 'output'): object {
  return { 'application/json': { schema: { ...z.toJSONSchema(schema, { io }), $schema: undefined } } };
}

export function openApi(version: string): object {
  const failed = { default: { $ref: '#/components/responses/error' } };
  const routes = OPERATION_NAMES.map((name) => {
    const { summary, input, output, public: open } = OPERATIONS[name];
    const post = {
      operationId: name.replaceAll('/', '_'),
      summary,
      tags: [isForOperator(name) ? 'operator' : 'lease'],
      security: open ? [] : undefined,
      requestBody: { content: json(input, 'input') },
      responses: { 200: { description: 'Success', content: json(output, 'output') }, ...failed },
    };
    return [`/v1/${name}`, { post }] as const;
  });
  const bytes = { 'application/octet-stream': {} };
  const parameter = (place: string, name: string): object => ({
    name,
    in: place,
    required: place === 'path',
    schema: { type: 'string' },
  });
  const query = (...names: string[]): object[] => names.map((name) => parameter('query', name));
  const data = {
    parameters: [parameter('path', 'tree'), parameter('path', 'path'), ...query('branch')],
    get: {
      summary: "Stream a file's bytes, or a Range of them",
      parameters: query('commit'),
      responses: {
        200: { description: 'The file', content: bytes },
        206: { description: 'The range', content: bytes },
        ...failed,
      },
    },
    put: {
      summary: 'Stream a file to the branch or, with format=tar or entries, unpack an archive under the path',
      parameters: query('mode', 'mtime', 'intent', 'format', 'mount'),
      requestBody: { content: bytes },
      responses: { 200: { description: 'Success' }, ...failed },
    },
  };
  return {
    openapi: '3.1.0',
    info: { title: 'Agent NAS', version },
    security: [{ token: [] }],
    paths: { ...Object.fromEntries(routes), '/data/{tree}/{path}': data },
    components: {
      securitySchemes: { token: { type: 'http', scheme: 'bearer' } },
      responses: { error: { description: 'An error', content: json(error, 'output') } },
    },
  };
}
