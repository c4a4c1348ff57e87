/** The least that the same SDK can do to return a file over the same transport. It prints its address. */
import { readFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { toNodeHandler } from '@modelcontextprotocol/node';
import { createMcpHandler, McpServer } from '@modelcontextprotocol/server';
import { z } from 'zod';

const [, , folder = ''] = process.argv;
const inputSchema = z.object({ path: z.string() });

const handle = toNodeHandler(
  createMcpHandler(() => {
    const server = new McpServer({ name: 'bare', version: '1' });
    server.registerTool('nas_read', { inputSchema }, async ({ path }) => ({
      content: [{ type: 'text', text: await readFile(join(folder, path), 'utf8') }],
    }));
    return server;
  }),
);
const http = createServer((request, response) => void handle(request, response));
http.listen(0, '127.0.0.1', () => console.log(`http://127.0.0.1:${(http.address() as AddressInfo).port}`));
