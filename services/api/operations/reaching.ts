/** Mail and the monitor's ping. Their settings are the keeper's, so these answer while the pool is locked or missing. */
import { z } from 'zod';
import { invalid } from '../../core/base/errors.ts';
import { rfc3339 } from '../../core/base/time.ts';
import {
  LANGUAGES,
  MAIL_PORTS,
  MAIL_SECURITIES,
  mailAddress,
  mailServer,
  webAddress,
  type Failure,
} from '../../protocol/verbs.ts';
import * as field from '../fields.ts';
import type { System } from '../host.ts';
import { operation } from '../operation.ts';

const { password } = field;
const trimmed = z.string().trim().max(1000);
const security = z.enum(MAIL_SECURITIES);
const language = z.enum(LANGUAGES);
const port = z.int().min(1).max(65_535);

/** A provider's page may give it as `smtps://host:465`. */
export const server = trimmed.toLowerCase().transform((text, context) => {
  const [, scheme, bracketed, name, digits] =
    /^(?:(\w+):\/\/)?(?:\[(.*)\]|([^:]*?))\.?(?::(\d{1,5}))?\/?$/.exec(text) ?? [];
  const parsed = z.object({ name: mailServer, port: port.optional() }).safeParse({
    name: bracketed ?? name ?? text,
    port: digits && Number(digits),
  });
  if (parsed.success) return { ...parsed.data, isTls: ['smtps', 'ssl'].includes(scheme ?? '') };
  context.addIssue(parsed.error.issues[0]?.message ?? '');
  return z.NEVER;
});

/** As it is copied from a mail program, with or without the name. */
const bare = (text: string): string => (/<(.*)>/.exec(text)?.[1] ?? text).trim().replace(/^mailto:/i, '');
export const recipients = trimmed
  .transform((text) => text.split(/[\s,;]+/).filter((word) => word.includes('@') || !text.includes('<')))
  .transform((words) => [...new Set(words.filter(Boolean).map(bare))])
  .pipe(z.array(mailAddress).min(1).max(5));

const failure = {
  failure: z.string().optional().describe('Why the last try failed'),
  failure_details: z.record(z.string(), z.unknown()).optional().describe('The same, as a problem and its values'),
};
const failureOf = (failed: Failure | undefined): z.input<z.ZodObject<typeof failure>> => ({
  failure: failed?.message,
  failure_details: failed?.problem,
});

const mailShown = {
  enabled: z.boolean(),
  to: z.array(z.string()).optional(),
  from: z.string().optional(),
  server: z.string().optional(),
  port: field.count.optional(),
  security: security.optional(),
  user: z.string().optional(),
  language: language.optional(),
  ...failure,
};

async function mailOf({ keeper }: System): Promise<z.input<z.ZodObject<typeof mailShown>>> {
  const { mail } = await keeper.ask('channels', {});
  if (!mail) return { enabled: false };
  const { failure, ...settings } = mail;
  return { enabled: true, ...settings, ...failureOf(failure) };
}

const pingShown = {
  enabled: z.boolean(),
  host: z.string().optional().describe('The rest of the address is a secret'),
  reached_at: field.time.optional().describe('When a ping last got through, since the box started'),
  withheld: z.boolean().optional().describe('Storage is not serving, so the monitor is not told that all is well'),
  ...failure,
};

async function pingOf({ keeper }: System): Promise<z.input<z.ZodObject<typeof pingShown>>> {
  const { ping } = await keeper.ask('channels', {});
  if (!ping) return { enabled: false };
  const reached_at = ping.goodAt === undefined ? undefined : rfc3339(ping.goodAt);
  return { enabled: true, host: ping.host, reached_at, withheld: ping.isWithheld, ...failureOf(ping.failure) };
}

export const reachingOperations = {
  'operator/mail/show': operation({
    summary: 'Show where alerts are mailed',
    input: {},
    output: mailShown,
    run: ({ system }) => mailOf(system),
  }),

  'operator/mail/set': operation({
    summary: 'Send alerts by mail. The settings are kept if a test gets through',
    writes: true,
    input: {
      to: recipients.describe('Up to five addresses, with commas between them'),
      server: server.describe("The provider's SMTP server"),
      port: port.optional().describe('By default 587, or 465 for tls, or 25 for none'),
      security: security.optional().describe('By default starttls, or tls on port 465. With none there is no login'),
      user: trimmed.max(256).optional(),
      mail_password: z.string().max(1024).optional().describe('For the same server and user, the saved one is kept'),
      from: trimmed.optional().describe('By default the user, or else the first recipient'),
      language: language.default('en'),
      password,
    },
    output: mailShown,
    async run({ system }, { to, server, user, mail_password: secret, language, password, ...input }) {
      const given = input.port ?? server.port;
      const security = input.security ?? (given === MAIL_PORTS.tls || server.isTls ? 'tls' : 'starttls');
      const from = input.from ? bare(input.from) : mailAddress.safeParse(user).data || (to[0] ?? '');
      if (!mailAddress.safeParse(from).success)
        throw invalid('from', 'give a mail address, such as ana@example.com.', { problem: 'bad_mail_address' });
      const port = given ?? MAIL_PORTS[security];
      const mail = { to, from, server: server.name, port, security, user: user || undefined, secret, language };
      await system.keeper.ask('setMail', { mail, password });
      return mailOf(system);
    },
  }),

  'operator/mail/test': operation({
    summary: 'Send a test mail',
    input: {},
    output: mailShown,
    run: ({ system }) => system.keeper.ask('testMail', {}).then(() => mailOf(system)),
  }),

  'operator/mail/off': operation({
    summary: "Stop mailing alerts, and forget the account's password",
    writes: true,
    input: { password },
    output: mailShown,
    run: ({ system }, { password }) => system.keeper.ask('setMail', { password }).then(() => mailOf(system)),
  }),

  'operator/ping/show': operation({
    summary: 'Show when the monitor was last reached',
    input: {},
    output: pingShown,
    run: ({ system }) => pingOf(system),
  }),

  'operator/ping/set': operation({
    summary: 'Ping a monitor such as Healthchecks every five minutes, starting now',
    writes: true,
    input: { secret_url: z.string().trim().pipe(webAddress).describe("The monitor's ping address"), password },
    output: pingShown,
    run: ({ system }, { secret_url: url, password }) =>
      system.keeper.ask('setPing', { url, password }).then(() => pingOf(system)),
  }),

  'operator/ping/off': operation({
    summary: 'Stop pinging the monitor',
    writes: true,
    input: { password },
    output: pingShown,
    run: ({ system }, { password }) => system.keeper.ask('setPing', { password }).then(() => pingOf(system)),
  }),
};
