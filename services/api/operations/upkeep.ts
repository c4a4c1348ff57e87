/** The owner's settings of the system. */
import { BlockList } from 'node:net';
import { z } from 'zod';
import { invalid } from '../../core/base/errors.ts';
import { fingerprintOf, parseKey } from '../../core/features/git/keys.ts';
import { staticAddress } from '../../protocol/verbs.ts';
import * as field from '../fields.ts';
import { operation } from '../operation.ts';
import type { System } from '../host.ts';
import { meaning } from '../../protocol/problems.ts';

const { password } = field;
const trimmed = z.string().trim();
const strings = z.array(z.string());
const ip = trimmed.pipe(z.ipv4(meaning('give an IPv4 address, such as 192.168.1.1', { problem: 'bad_ip' })));

/** In any case, and with spaces for underscores. */
export const timeZone = trimmed.max(100).transform((text, context) => {
  const timeZone = text.replace(/\s+/g, '_');
  try {
    if (/^[a-z]/i.test(timeZone)) return new Intl.DateTimeFormat('en', { timeZone }).resolvedOptions().timeZone;
  } catch {
    // Refused below.
  }
  context.addIssue(meaning('give a zone by its region and city, such as Europe/Madrid', { problem: 'bad_zone' }));
  return z.NEVER;
});

const settings = {
  addresses: strings.describe('Those that the box has now'),
  fixed: z.object({ address: z.string(), gateway: z.string().optional(), dns: strings }).optional(),
  time_zone: z.string(),
  ssh_keys: strings.describe('Their fingerprints. With none, SSH is off'),
};

async function settingsOf({ keeper }: System): Promise<z.input<z.ZodObject<typeof settings>>> {
  const { addresses, fixed, zone, keys } = await keeper.ask('settings', {});
  return { addresses, fixed, time_zone: zone, ssh_keys: keys.map(fingerprintOf) };
}

function isOnNetwork(cidr: string, other: string): boolean {
  const [address = '', prefix] = cidr.split('/');
  const network = new BlockList();
  network.addSubnet(address, Number(prefix));
  return network.check(other) && other !== address;
}

export const upkeepOperations = {
  'operator/system/settings': operation({
    summary: "Show the box's address, time zone and SSH keys",
    input: {},
    output: settings,
    run: ({ system }) => settingsOf(system),
  }),

  'operator/system/address': operation({
    summary: 'Give the box a fixed address; with none, it asks the router for one',
    writes: true,
    input: {
      address: trimmed.pipe(staticAddress).optional().describe('With its prefix, as in 192.168.1.20/24'),
      gateway: ip.optional().describe('The router'),
      dns: z.array(ip).max(4).default([]).describe('By default the router'),
      password,
    },
    output: settings,
    async run({ system }, { address, gateway, dns, password }) {
      if (gateway && !address) throw invalid('address', 'it is required with a gateway.', { problem: 'required' });
      if (address && gateway && !isOnNetwork(address, gateway))
        throw invalid('gateway', `it must be another address on the network of ${address}.`, {
          problem: 'router_elsewhere',
          address,
        });
      await system.keeper.ask('setAddress', { fixed: address ? { address, gateway, dns } : undefined, password });
      return settingsOf(system);
    },
  }),

  'operator/system/time_zone': operation({
    summary: 'Set the time zone of the logs, and of the night in which scrubs start',
    writes: true,
    input: { zone: timeZone },
    output: settings,
    run: ({ system }, { zone }) => system.keeper.ask('setTimeZone', { zone }).then(() => settingsOf(system)),
  }),

  'operator/system/ssh': operation({
    summary: 'Let a key in as root over SSH, or take one away. Root is above every guard of the box',
    writes: true,
    input: {
      public_key: z.string().max(20_000).optional().describe('The line in a .pub file'),
      remove: field.id.optional().describe('A fingerprint'),
      password,
    },
    output: settings,
    async run({ system }, { public_key, remove, password }) {
      const { keys } = await system.keeper.ask('settings', {});
      const next = new Set(keys.filter((key) => fingerprintOf(key) !== remove));
      if (remove && next.size === keys.length)
        throw invalid('remove', 'no key has that fingerprint.', { problem: 'key_gone' });
      if (public_key !== undefined && next.add(await parseKey(public_key)).size > 16)
        throw invalid('public_key', 'the box takes at most 16.', { problem: 'too_many', limit: 16 });
      await system.keeper.ask('setSshKeys', { keys: [...next], password });
      return settingsOf(system);
    },
  }),

  'operator/system/metrics': operation({
    summary: 'Show or switch /metrics, for Prometheus. Switching it on makes a new token',
    writes: true,
    input: { turn: z.enum(['on', 'off']).optional() },
    output: { enabled: z.boolean(), token: z.string().optional().describe('Shown once. It opens nothing else') },
    run({ box: { metricsToken } }, { turn }) {
      if (turn === 'off') metricsToken.revoke();
      const token = turn === 'on' ? metricsToken.issue() : undefined;
      return { enabled: metricsToken.exists, token };
    },
  }),

  'operator/system/support_bundle': operation({
    summary: "Give the box's state and logs as one text, without secrets",
    input: {},
    output: { content: z.string() },
    run: async ({ system }) => ({ content: await system.keeper.ask('supportBundle', {}) }),
  }),

  'operator/system/reset': operation({
    summary: "Forget the owner, the name, the settings and the backups' secrets, and restart. The pool is left alone",
    writes: true,
    input: { password },
    output: {},
    run: ({ system }, { password }) => system.keeper.ask('resetSystem', { password }).then(() => ({})),
  }),
};
