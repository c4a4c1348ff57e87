import { setTimeout } from 'node:timers/promises';

const BROWSE_MS = 4000;

export interface FoundBox {
  name: string;
  url: string;
  addresses: string[];
}

/** The boxes that answer over mDNS. */
export async function discover(): Promise<FoundBox[]> {
  const { Bonjour } = await import('bonjour-service');
  const bonjour = new Bonjour();
  const browser = bonjour.find({ type: 'mcp' });
  // Multicast is lossy, so the question is asked again.
  const again = setInterval(() => browser.update(), 1000);
  await setTimeout(BROWSE_MS);
  clearInterval(again);
  bonjour.destroy();
  return browser.services
    .filter(({ txt }) => (txt as Record<string, string> | undefined)?.product === 'agent-nas')
    .map(({ name, host, port, addresses = [] }) => ({
      name,
      url: `http://${host}${port === 80 ? '' : `:${port}`}`,
      addresses,
    }))
    .sort((a, b) => a.name.localeCompare(b.name));
}
