import { Client as ClientV2, StreamableHTTPClientTransport as TransportV2 } from '@modelcontextprotocol/client';
import { Client as ClientV1 } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport as TransportV1 } from '@modelcontextprotocol/sdk/client/streamableHttp.js';

/** An official client, connected by `initialize` (SDK 1) or by `server/discover` (SDK 2). */
export async function connectMcp(url, token, handshake = 'server/discover') {
  const info = { name: 'test', version: '1' };
  const [client, Transport] =
    handshake === 'initialize'
      ? [new ClientV1(info), TransportV1]
      : [new ClientV2(info, { versionNegotiation: { mode: { pin: '2026-07-28' } } }), TransportV2];
  await client.connect(
    new Transport(new URL('/mcp', url), { requestInit: { headers: { authorization: `Bearer ${token}` } } }),
  );
  return {
    client,
    async use(name, input = {}) {
      const { content, isError = false } = await client.callTool({ name, arguments: input }, undefined);
      return { isError, ...JSON.parse(content[0].text) };
    },
  };
}
