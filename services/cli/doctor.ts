/** `nas doctor`: takes the steps of an agent's connection in order, and stops where the next cannot be taken. */
import { styleText } from 'node:util';
import { ApiError, Client } from '../api/client.ts';
import type { Reply } from '../api/table.ts';
import { MINUTE } from '../core/base/limits.ts';
import { LEASE_TOKEN } from '../core/trust/leases.ts';
import { boxUrl, givenToken, missingToken, type GlobalOptions } from './connection.ts';
import { checkCertificate, checkName, checkPort, failed, ok, type Finding } from './doctor-network.ts';
import { openMcp } from './mcp-client.ts';
import { briefly, callWithin, PATIENCE_MS } from './reach.ts';
import { plain } from './render.ts';

const MOST_SKEW = 5 * MINUTE;

type Status = Reply<'box/status'>;
type Step = [name: string, finding: Finding];

const STATES: Record<Status['state'], Finding> = {
  ready: ok('The box is ready.'),
  unclaimed: failed('The box has no owner yet.', 'Set it up with: nas setup'),
  locked: failed('The box is locked.', 'Ask the owner to unlock it.'),
  migrating: failed('The box is migrating its records after an update.', 'Wait. Its control room shows the progress.'),
  storage_suspended: failed(
    'The box has lost contact with its disks.',
    'The owner checks their cables and power. The box carries on when they are back.',
  ),
  storage_missing: failed(
    "The box's pool is missing or not made yet.",
    'The owner connects its disks, or runs: nas setup',
  ),
};

const PAIR_AGAIN = 'Run nas connect for a new lease, then restart the client.';
const REFUSED_TOKENS: Record<string, Finding> = {
  unauthenticated: failed('This box does not know the token.', `It may be cut short, or another box's. ${PAIR_AGAIN}`),
  lease_expired: failed('The lease has expired.', PAIR_AGAIN),
  lease_revoked: failed('The owner revoked the lease.', PAIR_AGAIN),
};

async function checkBox(url: string): Promise<{ finding: Finding; status?: Status; date?: string | null }> {
  const notABox = (reason: string): Finding =>
    failed(
      `What answers at ${url} is not an Agent NAS box (${reason}).`,
      'Check the port, and http:// or https://. The address has no path, such as /mcp. nas discover lists the boxes.',
    );
  try {
    const response = await new Client(url).send('/v1/box/status', {
      method: 'POST',
      signal: AbortSignal.timeout(PATIENCE_MS),
    });
    const status = (await response.json().catch(() => undefined)) as Status | undefined;
    if (!status?.version || !Object.hasOwn(STATES, status.state)) return { finding: notABox('it gives no status') };
    return {
      finding: ok(`It is ${status.name}, version ${status.version}.`),
      status,
      date: response.headers.get('date'),
    };
  } catch (error) {
    if (!(error instanceof ApiError && error.body.code === 'forbidden'))
      return { finding: notABox(briefly(error).replace(/, and is not .*/, '')) };
    const { hostname } = new URL(url);
    const allow = error.body.details.appliance
      ? `and add this one in Settings, or with: nas name add ${hostname}`
      : `or start it with: nas serve --allow-host ${hostname}`;
    const fix = `Use the box's own name or its IP address, ${allow}`;
    return { finding: failed(`The box refuses ${hostname} as its Host name.`, fix) };
  }
}

function checkClock(date: string | null | undefined): Finding {
  const skew = Date.parse(date ?? '') - Date.now();
  if (Number.isNaN(skew)) return { status: 'warning', detail: 'The reply has no Date header to compare clocks by.' };
  if (Math.abs(skew) <= MOST_SKEW) return ok('The two clocks agree.');
  return failed(
    `The box's clock is ${Math.round(Math.abs(skew) / MINUTE)} minutes ${skew > 0 ? 'ahead of' : 'behind'} this ` +
      `computer's: it says ${date}. Leases and certificates may end at the wrong time.`,
    'Set the clock that is wrong. The box sets its own once it reaches a time server.',
  );
}

async function checkToken(url: string, token: string | undefined): Promise<Finding> {
  if (!token) return failed('No token was given.', missingToken());
  try {
    const { role, expires_at } = await callWithin(new Client(url, token), 'leases/show');
    if (token.startsWith(`${LEASE_TOKEN}_`)) return ok(`It is a lease for ${role}, until ${expires_at}.`);
    const fix = 'Give an agent a lease of its own: nas connect';
    return { status: 'warning', detail: "It is the operator's token, which nas mcp refuses.", fix };
  } catch (error) {
    const known = error instanceof ApiError ? REFUSED_TOKENS[error.body.code] : undefined;
    return known ?? failed(`The lease cannot be used: ${briefly(error)}.`, 'Try again, or ask the owner.');
  }
}

async function checkMcp(url: string, token: string): Promise<Finding> {
  try {
    const client = await openMcp(url, token);
    const { tools } = await client.listTools(undefined, { timeout: PATIENCE_MS }).finally(() => client.close());
    return ok(`The handshake works, and there are ${tools.length} tools.`);
  } catch (error) {
    return failed(
      `The MCP handshake at ${url}/mcp failed (${briefly(error)}).`,
      "A proxy before the box must pass /mcp and its headers on. Otherwise see the box's log.",
    );
  }
}

async function* steps(options: GlobalOptions): AsyncGenerator<Step, void, void> {
  let url: string;
  let token: string | undefined;
  try {
    [url, token] = [boxUrl(options), givenToken(options)];
  } catch (error) {
    return yield [
      'settings',
      failed((error as Error).message, 'Check --url, --token-file, --profile, NAS_URL and NAS_TOKEN.'),
    ];
  }
  yield ['settings', ok(`The box's address is ${url}`)];
  const address = new URL(url);
  yield ['name', await checkName(address)];
  yield ['port', await checkPort(address)];
  if (address.protocol === 'https:') yield ['certificate', await checkCertificate(address)];
  const { finding, status, date } = await checkBox(url);
  yield ['box', finding];
  yield ['clock', checkClock(date)];
  if (status) yield ['state', STATES[status.state]];
  yield ['token', await checkToken(url, token)];
  if (token) yield ['mcp', await checkMcp(url, token)];
}

function show(step: string, { status, detail, fix }: Finding): void {
  const colour = ({ ok: 'green', warning: 'yellow', failed: 'red' } as const)[status];
  console.log(`${styleText(colour, status.padEnd(8))} ${step.padEnd(12)} ${plain(detail)}`);
  if (fix) console.log(`${' '.repeat(22)}${plain(fix)}`);
}

/** Returns whether nothing failed. */
export async function doctor(options: GlobalOptions): Promise<boolean> {
  const checks: (Finding & { check: string })[] = [];
  for await (const [check, finding] of steps(options)) {
    checks.push({ check, ...finding });
    if (!options.json) show(check, finding);
    // A wrong clock blocks nothing, and may explain an expired lease further on.
    if (finding.status === 'failed' && check !== 'clock') break;
  }
  const healthy = checks.every(({ status }) => status !== 'failed');
  if (options.json) console.log(JSON.stringify({ ok: healthy, checks }, null, 2));
  return healthy;
}
