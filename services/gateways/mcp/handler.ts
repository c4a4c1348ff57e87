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
import { OPERATIONS, type Reply } from '../../api/table.ts';
import { invalid } from '../../core/base/errors.ts';
import { newId } from '../../core/base/ids.ts';
import { isPointer } from '../../core/view/pointers.ts';
import { INSTRUCTIONS, toolListing, TOOLS } from './tools.ts';

async function callTool(
  call: Call,
  name: string,
  { action, ...fields }: Record<string, unknown>,
): Promise<CallToolResult> {
  const tool = Object.hasOwn(TOOLS, name) ? TOOLS[name] : undefined;
  if (!tool) throw new ProtocolError(ProtocolErrorCode.InvalidParams, `There is no tool ${name}.`);
  try {
    const actions = Object.entries(tool.actions);
    let operation = actions.find(([each]) => each === (action ?? each))?.[1];
    if (!operation) throw invalid('action', `use one of ${Object.keys(tool.actions).join(', ')}.`);
    if (operation === 'files/read' && typeof fields.path === 'string' && isPointer(fields.path)) {
      operation = 'evidence/resolve';
      Object.assign(fields, { pointer: fields.path, path: null, view: fields.view === 'full' ? null : fields.view });
    }
    for (const [field, value] of Object.entries(tool.defaults ?? {})) {
      if (field in OPERATIONS[operation].input.shape) fields[field] ??= value;
    }
    const { images, ...reply } = (await invoke(call, operation, fields)) as Partial<Reply<'files/read'>>;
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
    const reply = { error: failure(call, name, cause, requestId).body(requestId) };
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
