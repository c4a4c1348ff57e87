/** Loaded first in a confined Node, since the permission model of Node 24 leaves the network open. */
import dgram from 'node:dgram';
import dns from 'node:dns';
import { syncBuiltinESMExports } from 'node:module';
import net from 'node:net';

function refuse(): never {
  throw new Error('a parser has no network');
}

const WAYS_OUT: [owner: object, names: RegExp][] = [
  [net.Socket.prototype, /^connect$/],
  [net.Server.prototype, /^listen$/],
  [dgram.Socket.prototype, /^(bind|connect|send)$/],
  ...[dns, dns.promises, dns.Resolver.prototype, dns.promises.Resolver.prototype].map((owner): [object, RegExp] => [
    owner,
    /^(lookup|resolve|reverse)/,
  ]),
];

for (const [owner, names] of WAYS_OUT)
  for (const name of Object.getOwnPropertyNames(owner)) if (names.test(name)) Reflect.set(owner, name, refuse);
syncBuiltinESMExports();
