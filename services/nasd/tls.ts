/** Which certificate each HTTPS connection gets. */
import type { Server, ServerOptions } from 'node:https';
import { isIP, type Socket } from 'node:net';
import { networkInterfaces } from 'node:os';
import { createSecureContext, type SecureContext } from 'node:tls';
import type { Host } from '../api/host.ts';
import { plainAddress } from '../core/access/guessers.ts';
import { certifiedNames } from '../protocol/verbs.ts';
import { issueCertificates, type Certificates, type Identity } from './certificates.ts';

export const EVERYWHERE = ['0.0.0.0', '::'];

/** IPv4 first. A link-local IPv6 address is left out, since no browser takes one. */
function lanAddresses(): string[] {
  const all = Object.values(networkInterfaces()).flatMap((each) => each ?? []);
  const usable = all.filter(({ internal, scopeid }) => !internal && !scopeid);
  return ['IPv4', 'IPv6'].flatMap((wanted) =>
    usable.flatMap(({ family, address }) => (family === wanted ? plainAddress(address) : [])).sort(),
  );
}

function identityOf(host: Host, address: string): Identity {
  const { own, added } = certifiedNames(host.status().name, host.system?.status().hostNames);
  const addresses = isIP(address) && !EVERYWHERE.includes(address) ? [plainAddress(address)] : lanAddresses();
  return { names: own, exactNames: added, addresses };
}

export class Tls {
  readonly options: ServerOptions = { SNICallback: (name, done) => done(null, this.#contextFor(name)) };
  readonly #host: Host;
  readonly #dir: string;
  readonly #address: string;
  #issued: Certificates | undefined;
  #issuedFor = '';
  #named = new Map<string, SecureContext>();
  #isUsed = false;

  /** `address` is the one that the servers listen on. */
  constructor(host: Host, dir: string, address: string) {
    this.#host = host;
    this.#dir = dir;
    this.#address = address;
  }

  /** A client that calls an address gives no name, so its certificate is chosen before the handshake. */
  serve(server: Server): void {
    this.#isUsed = true;
    let inUse: string | undefined;
    server.prependListener('connection', ({ localAddress = '' }: Socket) => {
      if (!this.#issued) return;
      const { key, byAddress } = this.#issued;
      const cert = byAddress.get(plainAddress(localAddress)) ?? byAddress.values().next().value;
      if (cert !== inUse) server.setSecureContext({ key, cert: (inUse = cert) });
    });
  }

  /** Issuing again each day also mends certificates that were made while the clock was wrong. */
  async renew(): Promise<void> {
    if (!this.#isUsed) return;
    const identity = identityOf(this.#host, this.#address);
    const wanted = JSON.stringify([identity, new Date().toDateString()]);
    if (wanted === this.#issuedFor) return;
    const { authority, key, byName } = (this.#issued = await issueCertificates(this.#dir, identity));
    this.#host.authority = authority;
    this.#named = new Map(byName.entries().map(([name, cert]) => [name, createSecureContext({ key, cert })]));
    this.#issuedFor = wanted;
  }

  #contextFor(name: string): SecureContext | undefined {
    return this.#named.get(name.toLowerCase().replace(/\.$/, '')) ?? this.#named.values().next().value;
  }
}
