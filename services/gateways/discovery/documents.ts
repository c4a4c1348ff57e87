/** What a box tells an agent that has no token yet. None of it names OAuth, which makes clients drop a fixed token. */
export interface Identity {
  /** As the caller reached it. */
  origin: string;
  name: string;
  version: string;
}

export const CARD_TYPE = 'application/mcp-server-card+json';
export const CATALOG_TYPE = 'application/ai-catalog+json';

/** A Server Card allows 100 characters. */
const DESCRIPTION = 'Home file storage where agents work on leased branches, and only a merge reaches main.';

/** The SDK lists only the revisions that start with `initialize`. */
const DISCOVER_REVISION = '2026-07-28';

export async function serverCard({ origin, name, version }: Identity): Promise<object> {
  const { SUPPORTED_PROTOCOL_VERSIONS } = await import('@modelcontextprotocol/server');
  const authorization = {
    name: 'Authorization',
    description: 'Bearer, then a lease token. "nas connect" asks the owner for one.',
    isRequired: true,
    isSecret: true,
  };
  return {
    $schema: 'https://static.modelcontextprotocol.io/schemas/v1/server-card.schema.json',
    name: `local.${name}/agent-nas`,
    title: `Agent NAS (${name})`,
    version,
    description: DESCRIPTION,
    remotes: [
      {
        type: 'streamable-http',
        url: `${origin}/mcp`,
        headers: [authorization],
        supportedProtocolVersions: [...new Set([DISCOVER_REVISION, ...SUPPORTED_PROTOCOL_VERSIONS])],
      },
    ],
  };
}

export function catalog({ origin, name }: Identity): object {
  return {
    specVersion: '1.0',
    entries: [
      {
        identifier: `urn:air:${name}.local:agent-nas`,
        displayName: `Agent NAS (${name})`,
        description: DESCRIPTION,
        type: CARD_TYPE,
        url: `${origin}/mcp/server-card`,
      },
    ],
  };
}

export function llmsText({ origin, name, version }: Identity): string {
  return `# Agent NAS (${name})

> ${DESCRIPTION}

This box runs version ${version}. Every call needs a lease, which the box's owner grants for chosen folders and a limited
time. Send its token as \`Authorization: Bearer TOKEN\`. You work on a branch of your own, and nothing reaches main until
you propose it. Deletions and other risky changes then wait for a person.

To get a lease, install the \`nas\` command and run \`nas connect --url ${origin}\`. It shows a short code, which the
owner must approve. Without the command, make a token of \`nas_lease_\` and 32 random bytes in base64url, POST
\`{"name", "role", "token_sha256"}\` to \`/v1/pairing/request\`, show the owner the \`code\`, and POST \`{"pairing_id"}\` to
\`/v1/pairing/status\` until it is approved. Never ask for the owner's password or token.

## Interfaces

- [MCP server card](${origin}/mcp/server-card): describes the Streamable HTTP endpoint at ${origin}/mcp
- [OpenAPI](${origin}/openapi.json): every route under /v1, each a POST with a JSON body
- Git: clone \`${origin}/git/home.git\`, and push to your branch, with any user name and the token as the password
- WebDAV: \`${origin}/dav/\` is a read-only view of main and your runs, with the same login
- S3: POST to \`/v1/leases/s3_credentials\` for an endpoint, a bucket and temporary credentials

## Install

- [macOS and Linux](${origin}/install.sh): \`curl -fsSL ${origin}/install.sh | sh\`
- [Windows](${origin}/install.ps1): \`irm ${origin}/install.ps1 | iex\`

## Optional

- [AI catalog](${origin}/.well-known/ai-catalog.json): points to the server card
`;
}
