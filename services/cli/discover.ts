import { setTimeout } from 'node:timers/promises';

const QUESTIONS = 4;

export interface FoundBox {
  name: string;
  url: string;
  addresses: string[];
}

/** The boxes that answer over mDNS. */
export async function discover(): Promise<FoundBox[]> {
  const { Bonjour } = await import('bonjour-service');
  const bonjour = new Bonjour();
  const boxes = new Map<string, FoundBox>();
  // Multicast is lossy, so the question is asked again. Each has a browser of its own, since one keeps the addresses of
  // the first packet that it heard, and an announcement has none.
  for (let asked = 0; asked < QUESTIONS; asked++) {
    bonjour.find({ type: 'mcp' }, ({ name, host, port, txt, addresses = [] }) => {
      if ((txt as Record<string, string> | undefined)?.product !== 'agent-nas') return;
      const known = boxes.get(name)?.addresses ?? [];
      const url = `http://${host}${port === 80 ? '' : `:${port}`}`;
      boxes.set(name, { name, url, addresses: [...new Set([...known, ...addresses])] });
    });
    await setTimeout(1000);
  }
  bonjour.destroy();
  return [...boxes.values()].sort((a, b) => a.name.localeCompare(b.name));
}
