import { X509Certificate } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { isIPv4 } from 'node:net';
import { join } from 'node:path';
import { execa } from 'execa';
import { sha256 } from '../core/base/ids.ts';
import { writeWhole } from '../plumbing/write-whole.ts';

export interface Identity {
  names: string[];
  /** Those beneath which the authority may vouch for nothing. */
  exactNames?: string[];
  addresses: string[];
}

export interface Certificates {
  authority: string;
  key: string;
  /** A certificate for each, in the order given. */
  byName: Map<string, string>;
  byAddress: Map<string, string>;
}

const NEW_KEY = ['genpkey', '-algorithm', 'EC', '-pkeyopt', 'ec_paramgen_curve:P-256'];

async function openssl(dir: string, args: string[]): Promise<string> {
  return (await execa('openssl', args, { cwd: dir, stripFinalNewline: false })).stdout;
}

function extensions(...each: string[]): string[] {
  return each.flatMap((extension) => ['-addext', extension]);
}

function isCurrent(pem: string): boolean {
  const { validFromDate, validToDate } = new X509Certificate(pem);
  return validFromDate <= new Date() && new Date() < validToDate;
}

/**
 * The authority can vouch only for this box's names and addresses, so trusting it trusts the box with nothing else. When
 * those change it is issued again under the same key. A client refuses a certificate if any one name in it is beyond the
 * authority that it holds. So each name and address has its own, and an older authority still serves for all that it knew.
 */
export async function issueCertificates(dir: string, identity: Identity): Promise<Certificates> {
  const { exactNames = [], addresses } = identity;
  const names = [...identity.names, ...exactNames];
  mkdirSync(dir, { recursive: true, mode: 0o700 });
  const read = (name: string): string | undefined =>
    existsSync(join(dir, name)) ? readFileSync(join(dir, name), 'utf8') : undefined;
  const save = (name: string, text: string): string => {
    writeWhole(join(dir, name), text, 0o600);
    return text;
  };
  const key = read('server.key') ?? save('server.key', await openssl(dir, NEW_KEY));
  const authorityKey = read('authority.key') ?? save('authority.key', await openssl(dir, NEW_KEY));

  // With no address permitted at all, every address would be.
  const permitted = addresses.length ? addresses : ['127.0.0.1'];
  const mask = (address: string): string => (isIPv4(address) ? '255.255.255.255' : Array(8).fill('ffff').join(':'));
  const limits = [
    ...names.map((name) => `permitted;DNS:${name}`),
    ...permitted.map((address) => `permitted;IP:${address}/${mask(address)}`),
    ...exactNames.map((name) => `excluded;DNS:.${name}`),
  ];
  const constraints = `nameConstraints=critical,${limits.join(',')}`;
  const request = ['req', '-x509', '-new', '-config', '/dev/null'];

  let authority = read('authority.pem');
  if (!authority || read('authority.limits') !== constraints || !isCurrent(authority)) {
    const subject = `/CN=Agent NAS ${sha256(authorityKey).slice(0, 8)}`;
    const own = extensions(
      'basicConstraints=critical,CA:TRUE,pathlen:0',
      'keyUsage=critical,keyCertSign',
      'subjectKeyIdentifier=hash',
      constraints,
    );
    authority = save(
      'authority.pem',
      await openssl(dir, [...request, '-key', 'authority.key', '-days', '7300', '-subj', subject, ...own]),
    );
    save('authority.limits', constraints);
  }
  // Apple's systems refuse a server certificate that lasts past 825 days.
  const leaf = (subject: string): Promise<string> =>
    openssl(dir, [
      ...request,
      '-key',
      'server.key',
      '-CA',
      'authority.pem',
      '-CAkey',
      'authority.key',
      '-days',
      '820',
      '-subj',
      '/O=Agent NAS',
      ...extensions('basicConstraints=CA:FALSE', 'extendedKeyUsage=serverAuth', `subjectAltName=${subject}`),
    ]);
  const leaves = async (kind: string, subjects: string[]): Promise<Map<string, string>> =>
    new Map(await Array.fromAsync(subjects, async (each) => [each, await leaf(`${kind}:${each}`)] as const));
  return { authority, key, byName: await leaves('DNS', names), byAddress: await leaves('IP', permitted) };
}
