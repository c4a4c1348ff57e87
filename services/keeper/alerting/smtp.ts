import { createTransport } from 'nodemailer';
import type { Failure, Mail } from '../../protocol/verbs.ts';
import type { Letter } from './courier.ts';

interface SmtpError extends Error {
  code?: string;
  command?: string;
  response?: string;
  responseCode?: number;
}

const PATIENCE_MS = 30_000;

function failureOf({ code, command, responseCode, message: said }: SmtpError, mail: Mail): Failure {
  const { server, port, user, secret } = mail;
  const output = (secret ? said.replaceAll(secret, '[removed]') : said).trim().slice(0, 1000);
  const because = (advice: string, problem: Failure['problem']): Failure => ({
    message: `${advice} (${output})`,
    problem: { ...problem, output },
  });
  if (code === 'EDNS')
    return because(`No server is named ${server}, or the box has no internet.`, {
      problem: 'mail_no_server',
      server,
      field: 'server',
    });
  if (/certificate/i.test(said) && !responseCode)
    return because("The server's certificate is not trusted. Check its name, and the box's clock.", {
      problem: 'mail_certificate',
      field: 'server',
    });
  if (code === 'ETLS' || /SSL routines|Greeting never received|must issue a STARTTLS/i.test(said))
    return because(`The server wants another kind of encryption on port ${port}.`, {
      problem: 'mail_security',
      port: String(port),
      field: 'security',
    });
  if (code === 'EAUTH')
    return because('The server refused the user or the password. Many providers want an app password.', {
      problem: 'mail_login',
      field: 'mail_password',
    });
  if (responseCode === 530 && !user)
    return because('The server wants a login.', { problem: 'mail_needs_login', field: 'user' });
  if (code === 'EENVELOPE' && command === 'MAIL FROM')
    return because('The server refused the sender.', { problem: 'mail_sender', field: 'from' });
  if (code === 'EENVELOPE' && command === 'RCPT TO')
    return because('The server refused a recipient.', { problem: 'mail_recipient', field: 'to' });
  if (responseCode) return because('The server refused the message.', { problem: 'mail_refused' });
  return because(`${server} does not answer on port ${port}.`, {
    problem: 'mail_unanswered',
    server,
    port: String(port),
    field: 'server',
  });
}

export async function sendMail(
  { mail, box, words }: Letter,
  content: { subject: string; text: string },
): Promise<Failure | undefined> {
  const { server, port, security, user, secret, from, to } = mail;
  const transport = createTransport({
    host: server,
    port,
    name: `${box}.local`,
    secure: security === 'tls',
    // Otherwise whoever hides the server's offer of STARTTLS gets the password.
    requireTLS: security === 'starttls',
    ignoreTLS: security === 'none',
    auth: user ? { user, pass: secret } : undefined,
    connectionTimeout: PATIENCE_MS,
    greetingTimeout: PATIENCE_MS,
    socketTimeout: 2 * PATIENCE_MS,
  });
  try {
    const { rejectedErrors: [refusal] = [] } = await transport.sendMail({
      ...content,
      from: { name: box, address: from },
      to: to.map((address) => ({ name: '', address })),
      headers: { 'Auto-Submitted': 'auto-generated' },
    });
    // An alert that reached somebody is not sent again, but a test must reach everybody.
    return refusal && words.length === 0 ? failureOf(refusal, mail) : undefined;
  } catch (error) {
    return failureOf(error as SmtpError, mail);
  }
}
