import type { Grant } from '../../trust/scope.ts';
import { trayOf } from './tasks.ts';

export interface Skill {
  id: string;
  name: string;
  description: string;
  tags: string[];
  examples?: string[];
}

/** What the owner says of a role. */
export interface Profile {
  description?: string;
  skills?: Skill[];
}

const LEASES_EXTENSION = 'urn:agent-nas:a2a:leases:v1';

/** `url` and `binding` are the runtime's endpoint, since it is the runtime that publishes the card. */
export function cardOf(
  role: string,
  { description, skills }: Profile,
  facts: { tree: string; grants: Grant[]; version: string; url: string; binding: string },
): Record<string, unknown> {
  const { tree, version, url, binding } = facts;
  const trays: Grant[] = [
    { path: trayOf(role, 'inbox'), actions: ['write', 'propose'] },
    { path: trayOf(role, 'outbox'), actions: ['write', 'propose'] },
  ];
  const own = facts.grants.filter(({ path }) => !trays.some((tray) => tray.path === path));
  const grants = [...new Map([...own, ...trays].map((grant) => [JSON.stringify(grant), grant])).values()];
  const summary = description ?? `Works on files as ${role}, on a branch that a person can review.`;
  const modes = ['text/plain', 'application/json'];
  return {
    name: role,
    description: summary,
    version,
    supportedInterfaces: [{ url, protocolBinding: binding, protocolVersion: '1.0' }],
    capabilities: {
      extensions: [
        {
          uri: LEASES_EXTENSION,
          description: 'The leases that this role needs',
          required: false,
          params: { leases: [{ tree, grants }] },
        },
      ],
    },
    defaultInputModes: modes,
    defaultOutputModes: modes,
    skills: skills ?? [{ id: 'files', name: 'Work on files', description: summary, tags: ['files'] }],
  };
}
