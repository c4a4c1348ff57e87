/** The checks of `nas doctor` that come before any HTTP: address, name, port and certificate. */
import { lookup } from 'node:dns/promises';
import { once } from 'node:events';
import { connect, isIP } from 'node:net';
import { connect as connectTls } from 'node:tls';
import { briefly, PATIENCE_MS } from './reach.ts';

export interface Finding {
  status: 'ok' | 'warning' | 'failed';
  detail: string;
  /** What to do about it. */
  fix?: string;
}

export const ok = (detail: string): Finding => ({ status: 'ok', detail });
export const failed = (detail: string, fix: string): Finding => ({ status: 'failed', detail, fix });

function endpoint({ hostname, port, protocol }: URL): { host: string; port: number } {
  return { host: hostname.replace(/^\[|\]$/g, ''), port: Number(port || (protocol === 'https:' ? 443 : 80)) };
}

export async function checkName(url: URL, resolver = lookup): Promise<Finding> {
  const { host } = endpoint(url);
  if (isIP(host)) return ok(`${host} is an address.`);
  try {
    const found = await resolver(host, { all: true });
    return ok(`${host} is ${found.map(({ address }) => address).join(', ')}.`);
  } catch (error) {
    const hint = host.endsWith('.local')
      ? 'A .local name often fails in containers, WSL and VPNs.'
      : 'Check the spelling.';
    return failed(
      `The name ${host} does not resolve (${briefly(error)}).`,
      `${hint} Give the box's IP address with --url; nas discover or your router lists it.`,
    );
  }
}

export async function checkPort(url: URL): Promise<Finding> {
  const { host, port } = endpoint(url);
  const socket = connect({ host, port });
  try {
    await once(socket, 'connect', { signal: AbortSignal.timeout(PATIENCE_MS) });
    return ok(`Port ${port} accepts connections.`);
  } catch (error) {
    const reason = briefly(error);
    if (reason === 'ECONNREFUSED') {
      return failed(
        `Nothing listens on port ${port} of ${host}.`,
        'Start the box, or check the port. Other computers reach nas serve only if it was given --host.',
      );
    }
    const privacy =
      process.platform === 'darwin' ? ' Allow the application under Privacy & Security, Local Network.' : '';
    return failed(
      `${host} cannot be reached on port ${port} (${reason}).`,
      `Check that the box is on, that both are on one network, and that no VPN or firewall is between.${privacy}`,
    );
  } finally {
    socket.destroy();
  }
}

export async function checkCertificate(url: URL): Promise<Finding> {
  const { host, port } = endpoint(url);
  // Nothing is sent on this connection. It only looks at the certificate.
  const socket = connectTls({ host, port, servername: isIP(host) ? undefined : host, rejectUnauthorized: false });
  try {
    await once(socket, 'secureConnect', { signal: AbortSignal.timeout(PATIENCE_MS) });
    const { valid_from, valid_to, subjectaltname = 'no name' } = socket.getPeerCertificate();
    const problem = String(socket.authorizationError);
    if (socket.authorized) return ok(`It is trusted, and valid until ${valid_to}.`);
    if (['CERT_HAS_EXPIRED', 'CERT_NOT_YET_VALID'].includes(problem)) {
      return failed(
        `The certificate ${problem === 'CERT_HAS_EXPIRED' ? 'has expired' : 'is not valid yet'}: it runs from ` +
          `${valid_from} to ${valid_to}, and this computer's clock says ${new Date().toUTCString()}.`,
        "If that is wrong, set this computer's clock. Otherwise let the box reach a time server, and restart it.",
      );
    }
    if (problem === 'ERR_TLS_CERT_ALTNAME_INVALID') {
      return failed(`The certificate is for ${subjectaltname}, not for ${host}.`, 'Use a name that it lists in --url.');
    }
    return failed(
      `This computer does not trust the certificate (${problem}).`,
      `Save the box's authority with "nas system certificate --url http://${url.hostname} > box-ca.pem", and set ` +
        'NODE_EXTRA_CA_CERTS to that file. Fetch it again after a reflash, or for a name or address that the box did not have then.',
    );
  } catch (error) {
    return failed(
      `Port ${port} does not speak TLS (${briefly(error)}).`,
      'Use http://, or the port that serves HTTPS.',
    );
  } finally {
    socket.destroy();
  }
}
