/** A real SMTP server on loopback, for host tests and stories. */
import { chmodSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { execa } from 'execa';
import PostalMime from 'postal-mime';

/**
 * `security` is none, starttls or tls. With `login: { user, password }` it takes mail only after that, and it never takes
 * any from or for an address in `refused`. A client trusts it by `certificate`. The caller must `stop` it.
 *
 * For a guest: boot it with `reaches: smtp.port`, and call `operator/mail/set` with `smtp.settings(HOST_ADDRESS)` and the
 * owner's password.
 */
export async function startSmtp({ security = 'none', login, refused = [], port = 0 } = {}) {
  const dir = mkdtempSync(join(tmpdir(), 'agent-nas-smtp-'));
  const [certificate, key] = ['certificate.pem', 'key.pem'].map((name) => join(dir, name));
  // The box sends its mail as nobody.
  chmodSync(dir, 0o755);
  if (security !== 'none')
    await execa('openssl', [
      ...'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=mail.test'.split(' '),
      ...['-addext', 'subjectAltName=IP:127.0.0.1', '-keyout', key, '-out', certificate],
    ]);
  const settings = JSON.stringify({ security, login, refused, port, certificate, key });
  const child = execa('/usr/bin/python3', [join(import.meta.dirname, 'smtp-server.py'), settings], { reject: false });
  const listening = Promise.withResolvers();
  void child.then(({ stderr }) => listening.reject(new Error(`aiosmtpd has ended: ${stderr}`)));

  /** Each has `subject`, `text`, `headers`, `sender`, `recipients` and `encrypted`. */
  const mails = [];
  const logins = [];
  const reading = (async () => {
    for await (const line of createInterface(child.stdout)) {
      const { port, raw, login, ...facts } = JSON.parse(line);
      if (port) listening.resolve(port);
      else if (login) logins.push({ ...login, ...facts });
      else mails.push({ ...(await PostalMime.parse(Buffer.from(raw, 'base64'))), ...facts });
    }
  })();
  const at = await listening.promise;
  return {
    port: at,
    certificate,
    mails,
    logins,
    subjects: () => mails.map(({ subject }) => subject),
    settings: (server = '127.0.0.1') => ({
      to: 'ana@example.org',
      server,
      port: at,
      security,
      user: login?.user,
      mail_password: login?.password,
    }),
    async stop() {
      child.stdin.end();
      await Promise.all([child, reading]);
      rmSync(dir, { recursive: true, force: true });
    },
  };
}
