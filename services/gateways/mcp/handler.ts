import { toNodeHandler } from '@modelcontextprotocol/node';
import {
  createMcpHandler,
  ProtocolError,
  ProtocolErrorCode,
  Server,
  type CallToolResult,
  type Tool,
} from '@modelcontextprotocol/server';
import type { Call } from '../../api/call.ts';
import { failure, invoke } from '../../api/invoke.ts';
import { OPERATIONS, type OperationName, type Reply } from '../../api/table.ts';
import { invalid } from '../../core/base/errors.ts';
import { newId } from '../../core/base/ids.ts';
import { isPointer } from '../../core/view/pointers.ts';
import { cutToFit, fits, inToolsWords } from './replies.ts';
import { INSTRUCTIONS, toolListing, TOOLS } from './tools.ts';

type Fields = Record<string, unknown>;

/** Where the caller set no size, a page that is too large is asked for again, smaller, so that its cursor stays right. */
async function answer(
  call: Call,
  operation: OperationName,
  fields: Fields,
  defaults: Fields,
): Promise<Partial<Reply<'files/read'>>> {
  const isSized = (fields.budget_tokens ?? fields.limit ?? null) !== null;
  const knob = OPERATIONS[operation].writes ? undefined : ['budget_tokens', 'limit'].find((name) => name in defaults);
  for (;;) {
    const { images, notice, ...rest } = (await invoke(call, operation, {
      ...fields,
      ...defaults,
    })) as Reply<'files/read'>;
    const reply = { ...rest, notice: notice && inToolsWords(notice) };
    if (isSized || (await fits(JSON.stringify(reply)))) return { ...reply, images };
    const smaller = knob ? Math.floor(Number(defaults[knob]) / 2) : 0;
    if (!knob || smaller < 1) return { ...(await cutToFit(reply)), images };
    defaults[knob] = smaller;
  }
}

async function callTool(
  call: Call,
  name: string,
  { action, ...fields }: Record<string, unknown>,
): Promise<CallToolResult> {
  const tool = Object.hasOwn(TOOLS, name) ? TOOLS[name] : undefined;
  if (!tool) throw new ProtocolError(ProtocolErrorCode.InvalidParams, `There is no tool ${name}.`);
  try {
    const actions = Object.entries(tool.actions);
    const named = actions.find(([each]) => each === (action ?? each))?.[1];
    if (!named) throw invalid('action', `use one of ${Object.keys(tool.actions).join(', ')}.`);
    const isCited = named === 'files/read' && typeof fields.path === 'string' && isPointer(fields.path);
    const operation = isCited ? 'evidence/resolve' : named;
    if (isCited) {
      Object.assign(fields, { pointer: fields.path, path: null, view: fields.view === 'full' ? null : fields.view });
    }
    const defaults = Object.entries(tool.defaults?.({ ...fields, action }) ?? {}).filter(
      ([field]) => field in OPERATIONS[operation].input.shape && (fields[field] ?? null) === null,
    );
    const { images, ...reply } = await answer(call, operation, fields, Object.fromEntries(defaults));
    const text = { type: 'text', text: JSON.stringify(reply) } as const;
    if (!images) return { content: [text], structuredContent: reply };
    // Some clients show their model nothing but structuredContent when there is one, which would hide the image.
    return {
      content: [
        text,
        ...images.map(({ data, media_type }) => ({ type: 'image' as const, data, mimeType: media_type })),
      ],
    };
  } catch (cause) {
    const requestId = newId('req');
    const error = failure(call, name, cause, requestId).body(requestId);
    const reply = await cutToFit({ error: { ...error, message: inToolsWords(error.message) } });
    return { isError: true, content: [{ type: 'text', text: JSON.stringify(reply) }], structuredContent: reply };
  }
}

/** Stateless: each request gets a server of its own, for `initialize` and `server/discover` clients alike. */
export function mcpHandler(version: string): ReturnType<typeof toNodeHandler> {
  const tools = JSON.parse(JSON.stringify(toolListing())) as Tool[];
  return toNodeHandler(
    createMcpHandler(({ authInfo }) => {
      const newCall = authInfo?.extra?.newCall as () => Call;
      const server = new Server(
        { name: 'agent-nas', version },
        { capabilities: { tools: {} }, instructions: INSTRUCTIONS },
      );
      server.setRequestHandler('tools/list', () => ({ tools }));
      server.setRequestHandler('tools/call', ({ params }) => callTool(newCall(), params.name, params.arguments ?? {}));
      return server;
    }),
  );
}
