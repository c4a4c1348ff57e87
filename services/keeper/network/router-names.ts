/** Many routers give each device a name: the one in its DHCP request, under their own domain. */
import { existsSync, readFileSync } from 'node:fs';
import { writeWhole } from '../../plumbing/write-whole.ts';
import { hostName } from '../../protocol/verbs.ts';
import { command } from '../command.ts';

/** A drop-in of each .network file links to it, so the first request after a start already has the name. */
const DROP_IN = '/var/lib/agent-nas-name.conf';
/** systemd-resolved gathers in it the domains from DHCP's options 15 and 119, DHCPv6 and router advertisements. */
const RESOLVER = '/run/systemd/resolve/resolv.conf';
const MOST_DOMAINS = 8;

const read = (file: string): string => (existsSync(file) ? readFileSync(file, 'utf8') : '');

export function searchDomains(resolverFile = read(RESOLVER)): string[] {
  const listed = /^search (.*)$/m.exec(resolverFile)?.[1]?.toLowerCase().split(/\s+/) ?? [];
  const domains = new Set(listed.map((domain) => domain.replace(/\.$/, '')));
  return [...domains]
    .filter((domain) => domain !== 'local' && hostName.safeParse(domain).success)
    .slice(0, MOST_DOMAINS)
    .sort();
}

export class RouterName {
  #told = read(DROP_IN);

  /** The box keeps its address meanwhile. */
  async tell(name: string): Promise<void> {
    const text = `[DHCPv4]\nHostname=${name}\n[DHCPv6]\nHostname=${name}\n`;
    if (text === this.#told) return;
    writeWhole(DROP_IN, text, 0o644);
    await command('networkctl', ['reload']);
    this.#told = text;
  }
}
