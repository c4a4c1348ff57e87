/** In a bundle this takes the place of gateways/mcp/tools.ts, which imports the whole box with its native modules. */
import { readFileSync } from 'node:fs';
import { inBundle } from './layout.ts';

export interface SavedTools {
  instructions: string;
  tools: object[];
}

const saved = (): SavedTools => JSON.parse(readFileSync(inBundle('tools'), 'utf8')) as SavedTools;

export const INSTRUCTIONS = saved().instructions;

export function toolListing(): object[] {
  return saved().tools;
}
