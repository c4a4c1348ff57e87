/** A locked box with the keeper's own alerts, channels and UPS logic. Only NUT, which needs systemd, is stood in for. */
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { onTestFinished, vi } from 'vitest';
import { openWatch } from '../../services/keeper/alerting/watch.ts';
import { Alerts } from '../../services/keeper/alerts.ts';
import { readingIn } from '../../services/keeper/ups/nut.ts';
import { startLockedBox } from './locked-box.ts';
import { startSmtp } from './smtp.ts';

export const password = 'correct horse battery';

/** A test sets `nodes` to plug a device in, and `listing` to what upsc would print. */
export function standInNut(state) {
  const nut = {
    nodes: [],
    listing: '',
    running: undefined,
    restarts: 0,
    lastWords: join(state, 'ups-shutdown'),
    hasDriver: (name) => ['usbhid-ups', 'nutdrv_qx'].includes(name),
    plugged: () => nut.nodes,
    scan: async () => ({ driver: 'usbhid-ups', port: 'auto', options: [] }),
    run: async (device, afresh) => void Object.assign(nut, { running: device, restarts: nut.restarts + afresh }),
    stop: async () => void (nut.running = undefined),
    read: async () => readingIn(nut.running ? nut.listing : ''),
  };
  return nut;
}

/** It ends with the test. The box trusts its certificate unless that is `untrusted`. */
export async function mailServer({ untrusted, ...settings } = {}) {
  const smtp = await startSmtp(settings);
  if (settings.security && !untrusted) vi.stubEnv('NODE_EXTRA_CA_CERTS', smtp.certificate);
  onTestFinished(() => (vi.unstubAllEnvs(), smtp.stop()));
  return smtp;
}

function ownerOf(port) {
  const local = `0100007F:${port.toString(16).toUpperCase().padStart(4, '0')}`;
  const rows = readFileSync('/proc/net/tcp', 'utf8')
    .split('\n')
    .map((line) => line.trim().split(/\s+/));
  return Number(rows.find(([, address, , state]) => address === local && state === '01')?.[7]);
}

/** A notification service, or a monitor. */
export async function webService() {
  const service = { status: 200, answer: 'OK', got: [] };
  const server = createServer(async (request, response) => {
    const { method, url, headers } = request;
    service.got.push({ method, url, headers, uid: ownerOf(request.socket.remotePort), body: await text(request) });
    response.writeHead(service.status).end(service.answer);
  }).listen(0, '127.0.0.1');
  onTestFinished(() => void server.close());
  await once(server, 'listening');
  return Object.assign(service, { url: `http://127.0.0.1:${server.address().port}` });
}

export async function startWatchedBox() {
  let alerts, nut, watch, state;
  const box = await startLockedBox({}, ({ dir, account: owner, facts }) => {
    [state, alerts, nut] = [dir, new Alerts(join(dir, 'alerts.json')), standInNut(dir)];
    Object.defineProperty(facts, 'alerts', { enumerable: true, get: () => alerts.list() });
    const [name, zone, pool] = [() => facts.name, () => 'Europe/Madrid', () => facts.pool];
    watch = openWatch({ state, alerts, owner, name, zone, pool }, nut);
    return watch.handlers;
  });
  const loops = watch.start();
  onTestFinished(() => loops.disposeAsync());
  const { token } = await box.as().call('system/claim', { password, code: box.account.setupCode });
  return Object.assign(box, { state, alerts, nut, token, owner: box.as(token) });
}
