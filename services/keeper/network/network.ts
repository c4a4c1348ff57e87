/** The box on the home's network: its names, and whom its firewall takes for a neighbour. */
import { join } from 'node:path';
import { repeat } from '../../plumbing/repeat.ts';
import { KeeperError, MOST_ADDED_NAMES, type HostNames } from '../../protocol/verbs.ts';
import type { Alerts } from '../alerts.ts';
import { command } from '../command.ts';
import { RecordFile } from '../record.ts';
import { homePrefixes, ownAddresses } from './addresses.ts';
import type { Avahi } from './avahi.ts';
import { BoxName } from './name.ts';
import { RouterName, searchDomains } from './router-names.ts';

interface Parts {
  state: string;
  avahi: Avahi;
  identity: RecordFile<{ name: string }>;
  alerts: Pick<Alerts, 'set'>;
  hasOwner: () => boolean;
}

export class Network {
  readonly #identity: Parts['identity'];
  readonly #record: RecordFile<{ added: string[] }>;
  readonly #name: BoxName;
  readonly #router = new RouterName();
  #domains: string[] = [];
  #admitted: string | undefined;

  constructor({ state, ...parts }: Parts) {
    this.#identity = parts.identity;
    this.#record = new RecordFile(join(state, 'names.json'), { added: [] as string[] });
    const addresses = (): string[] => ownAddresses().map(({ address }) => address);
    this.#name = new BoxName({ ...parts, addresses, now: () => performance.now() });
  }

  get hostNames(): HostNames {
    const { passing } = this.#name;
    return {
      router: this.#domains.map((domain) => `${this.#identity.value.name}.${domain}`),
      added: this.#record.value.added,
      passing: passing && `${passing}.local`,
    };
  }

  rename(name: string): Promise<void> {
    return this.#name.rename(name);
  }

  add(name: string): void {
    const added = [...new Set([...this.#record.value.added, name])];
    if (added.length > MOST_ADDED_NAMES)
      throw new KeeperError('invalid', `name: the box takes at most ${MOST_ADDED_NAMES} more names.`, {
        problem: 'too_many',
        field: 'name',
        limit: MOST_ADDED_NAMES,
      });
    this.#record.update({ added });
  }

  remove(name: string): void {
    const { added } = this.#record.value;
    if (!added.includes(name))
      throw new KeeperError('missing', `name: ${name} is not one of the names that were added.`, {
        problem: 'host_name_gone',
      });
    this.#record.update({ added: added.filter((each) => each !== name) });
  }

  tend(): void {
    repeat(3000, async () => {
      await this.#name.tend();
      // Only a name that is known to be free goes to the router, which would take it from whoever has it.
      if (this.#name.held) await this.#router.tell(this.#name.held);
    });
    repeat(10_000, () => this.#name.giveWay());
    // Avahi takes about as long to publish a new address.
    repeat(2000, () => {
      this.#domains = searchDomains();
      return this.#admitNeighbours();
    });
  }

  /** Fills the set `home` of nftables.conf. */
  async #admitNeighbours(): Promise<void> {
    const lines = homePrefixes(ownAddresses()).map((prefix) => `add element inet filter home { ${prefix} }`);
    const change = ['flush set inet filter home', ...lines].join('; ');
    if (change === this.#admitted) return;
    await command('nft', [change]);
    this.#admitted = change;
  }
}
