/** Another device on a `Lan`, to be run only inside its namespace: `neighbour.ts reflector` or `neighbour.ts host NAME`. */
import { createSocket } from 'node:dgram';
import { networkInterfaces } from 'node:os';
import { Bonjour } from 'bonjour-service';

const MDNS = { port: 5353, group: '224.0.0.251' };
const LATE_MS = 700;

/** Repeats the others' packets a little late, as a router that relays mDNS may. */
function reflect(own: string[]): void {
  const socket = createSocket({ type: 'udp4', reuseAddr: true });
  socket.on('message', (packet, { address }) => {
    if (!own.includes(address)) setTimeout(() => socket.send(packet, MDNS.port, MDNS.group), LATE_MS);
  });
  socket.bind(MDNS.port, () => socket.addMembership(MDNS.group));
}

const [role, name = ''] = process.argv.slice(2);
const { lan } = networkInterfaces();
if (!lan) throw new Error('This is not the namespace of a Lan.');
if (role === 'reflector') reflect(lan.map(({ address }) => address));
else new Bonjour().publish({ name: 'Printer', type: 'ipp', port: 631, host: `${name}.local` });
