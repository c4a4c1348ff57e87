/** The program in a bundle. The build joins it and all that it imports into one file, for the client's own Node. */
import { readFileSync } from 'node:fs';
import tls from 'node:tls';
import { runBridge } from '../mcp.ts';
import { inBundle } from './layout.ts';

// Claude Desktop does not pass NODE_EXTRA_CA_CERTS on to its own Node.
const authorities = JSON.parse(readFileSync(inBundle('authorities'), 'utf8')) as string[];
if (authorities.length) tls.setDefaultCACertificates([...tls.getCACertificates(), ...authorities]);

await runBridge({ profile: inBundle('profile') });
