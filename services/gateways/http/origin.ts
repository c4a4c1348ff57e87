import type { IncomingHttpHeaders } from 'node:http';
import { isIP } from 'node:net';
import { NasError } from '../../core/base/errors.ts';

const LOOPBACK = ['localhost', '127.0.0.1', '[::1]'];

/**
 * Stops a web page from using the box through its visitor's browser. A page that rebinds its own DNS name to the box
 * arrives with that name as Host; an address cannot be rebound, so any is accepted.
 */
export function checkHostAndOrigin({ host, origin }: IncomingHttpHeaders, names: string[], appliance = false): void {
  // Some clients name their own card after a link-local address.
  const target = URL.parse(`http://${host?.replace(/%[^\]]*\]/, ']') ?? ''}`);
  const hostname = target?.hostname.replace(/\.$/, '') ?? '';
  if (!isIP(hostname.replace(/^\[|\]$/g, '')) && ![...LOOPBACK, ...names].includes(hostname)) {
    const advice = appliance
      ? 'Open it by its address or its .local name, and add this name in Settings, or with: nas name add'
      : 'Use its address, or serve with --allow-host.';
    throw new NasError('forbidden', `The Host header is not one of this box's names. ${advice}`, {
      problem: 'unknown_address',
      appliance,
    });
  }
  if (origin === undefined) return;
  const page = URL.parse(origin);
  if (page && (page.host === host?.toLowerCase() || (LOOPBACK.includes(page.hostname) && LOOPBACK.includes(hostname))))
    return;
  throw new NasError('forbidden', 'The Origin header names another site, which may not call this box.', {
    problem: 'unknown_address',
  });
}
