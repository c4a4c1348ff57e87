/** The names by which an appliance is reached, beside its own under `.local`. */
import { z } from 'zod';
import { meaning } from './problems.ts';

const LABEL = String.raw`[a-z\d]([a-z\d-]{0,61}[a-z\d])?`;

/** As it travels: small ASCII letters and no final dot. One that ends in a number is an address to a browser. */
export const hostName = z
  .string()
  .regex(
    new RegExp(String.raw`^(?=.{1,253}$)(${LABEL}\.)*(?!\d+$)${LABEL}$`),
    meaning('give a name such as nas.example.org', { problem: 'bad_host_name' }),
  );

export const MOST_ADDED_NAMES = 16;

const password = z.string().max(1024);

export const NETWORK_VERBS = {
  addHostName: z.strictObject({ name: hostName, password }),
  removeHostName: z.strictObject({ name: hostName, password }),
};

export interface HostNames {
  /** The box's own name, under each of the router's search domains. */
  router: string[];
  /** By the owner. */
  added: string[];
  /** What mDNS publishes for the moment, while the box's own name is in dispute. */
  passing?: string;
}

/**
 * Those that the box's authority may vouch for. Leave to vouch for a name is leave for all that is beneath it, unless that
 * is taken back. So a name with no dot, which may be a top-level domain, is left out. What is beneath an added name may be
 * the owner's other sites, and is taken back: hence one that is above or beneath an earlier name is left out too.
 */
export function certifiedNames(boxName: string, others?: HostNames): { own: string[]; added: string[] } {
  const own = [`${boxName}.local`, ...(others?.router ?? [])];
  const added: string[] = [];
  for (const name of others?.added ?? []) {
    const overlaps = (other: string): boolean => `.${name}`.endsWith(`.${other}`) || other.endsWith(`.${name}`);
    if (name.includes('.') && ![...own, ...added].some(overlaps)) added.push(name);
  }
  return { own, added };
}
