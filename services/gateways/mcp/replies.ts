/** Makes a reply fit for a model: in the words of its tools, and of a size that every client passes on whole. */
import { fitTokens } from '../../core/view/tokens.ts';
import { TOOLS } from './tools.ts';

/** Gemini CLI drops the middle of a result above 40,000 characters, and Codex above about 10,000 tokens. The bridge may add a notice. */
const MOST = { tokens: 6600, characters: 33_500 };

const CALLS = new Map<string, string>(
  Object.entries(TOOLS).flatMap(([tool, { actions }]) =>
    Object.entries(actions).map(([action, route], _, all) => [
      route,
      all.length > 1 ? `${tool} (action "${action}")` : tool,
    ]),
  ),
).set('evidence/resolve', 'nas_read');

/** A route is no tool. A path that looks like one has a slash before it. */
export function inToolsWords(message: string): string {
  return message
    .replace(/(?<![\w/"@.-])[a-z]+\/[a-z_]+(?![\w/]|\.\w)/g, (route) => CALLS.get(route) ?? route)
    .replace('Propose it to merge', 'Call nas_propose to merge')
    .replace(/\bwithdraw the proposal\b/g, 'withdraw the proposal with nas_propose (action "withdraw")')
    .replace('Request a larger budget', 'Request a larger budget with nas_lease (action "request")');
}

export async function fits(text: string): Promise<boolean> {
  // No token is shorter than a byte.
  if (Buffer.byteLength(text) <= MOST.tokens) return true;
  return text.length <= MOST.characters && (await fitTokens(text, MOST.tokens)).length === text.length;
}

type Holder = Record<string, unknown>;

/** The list or text that takes the most room by itself, and what holds it. */
function largestIn(holder: Holder): { holder: Holder; name: string; size: number } | undefined {
  const [largest] = Object.entries(holder)
    .map(([name, value]) => ({ holder, name, size: JSON.stringify(value)?.length ?? 0 }))
    .sort((a, b) => b.size - a.size);
  const value = largest && holder[largest.name];
  const isCuttable = typeof value === 'string' || (Array.isArray(value) && value.length > 1);
  return isCuttable ? largest : typeof value === 'object' && value ? largestIn(value as Holder) : undefined;
}

/** The last resort, for a reply that has no pages. It says what it cut. */
export async function cutToFit(whole: object): Promise<Holder> {
  const reply = JSON.parse(JSON.stringify(whole)) as Holder;
  const cut = new Set<string>();
  while (!(await fits(JSON.stringify(reply)))) {
    const largest = largestIn(reply);
    if (!largest) break;
    const { holder, name } = largest;
    const value = holder[name] as string | unknown[];
    const half = value.slice(0, Math.min(value.length >> 1, MOST.characters));
    holder[name] = typeof half === 'string' ? half.toWellFormed() : half;
    reply.cut_short = [...cut.add(/^\d+$/.test(name) ? 'an item' : name)];
  }
  return reply;
}
