/** The names that an appliance answers to. Any other is refused, so that a web page cannot pass the box off as its own site. */
import { isIP } from 'node:net';
import { domainToUnicode } from 'node:url';
import { z } from 'zod';
import { invalid } from '../../core/base/errors.ts';
import { meaning } from '../../protocol/problems.ts';
import { certifiedNames, hostName } from '../../protocol/verbs.ts';
import * as field from '../fields.ts';
import type { System } from '../host.ts';
import { operation } from '../operation.ts';

/** What a browser would send as Host if this were typed into it, less the port. */
function hostOf(text: string): string {
  if (isIP(text)) return text;
  const address = text.replace(/^([a-z][a-z\d+.-]*:)?[/\\]{2}/i, '');
  return URL.parse(`http://${address}`)?.hostname.replace(/^\[|[\].]$/g, '') ?? '';
}

const name = z
  .string()
  .trim()
  .min(1)
  .max(2000)
  .transform(hostOf)
  .refine((host) => !isIP(host), meaning('the box already answers at its addresses', { problem: 'name_is_address' }))
  .pipe(hostName)
  .describe('Such as nas.example.org, or a whole address with it');

const names = {
  names: z.array(
    z.object({
      name: z.string().describe('As people read it'),
      host: z.string().describe('In ASCII, as DNS has it'),
      source: z.enum(['mdns', 'router', 'owner']),
      https: z.boolean().describe("The box's authority vouches for it"),
    }),
  ),
};

type Names = z.input<z.ZodObject<typeof names>>;

async function namesOf(system: System): Promise<Names> {
  const { name, hostNames } = await system.refresh();
  const certified = Object.values(certifiedNames(name, hostNames)).flat();
  const from = (source: Names['names'][number]['source'], hosts: string[] = []): Names['names'] =>
    hosts.map((host) => ({ name: domainToUnicode(host), host, source, https: certified.includes(host) }));
  return {
    names: [
      ...from('mdns', [`${name}.local`]),
      ...from('router', hostNames?.router),
      ...from('owner', hostNames?.added),
    ],
  };
}

export const nameOperations = {
  'operator/names/list': operation({
    summary: 'List the names that the box answers to',
    input: {},
    output: names,
    run: ({ system }) => namesOf(system),
  }),

  'operator/names/add': operation({
    summary: 'Answer to one more name, which your router or DNS leads to the box',
    writes: true,
    input: { name, password: field.password },
    output: names,
    run: ({ system }, { name, password }) =>
      system.keeper.ask('addHostName', { name, password }).then(() => namesOf(system)),
  }),

  'operator/names/remove': operation({
    summary: 'Stop answering to a name that was added',
    writes: true,
    input: { name, password: field.password },
    output: names,
    async run({ system, browser }, { name, password }) {
      const { names } = await namesOf(system);
      const isOnlyAdded = names.every(({ host, source }) => host !== name || source === 'owner');
      if (isOnlyAdded && hostOf(browser?.hostname ?? '') === name)
        throw invalid('name', 'you are using it. Reach the box by another name or by its address first.', {
          problem: 'host_name_in_use',
        });
      await system.keeper.ask('removeHostName', { name, password });
      return namesOf(system);
    },
  }),
};
