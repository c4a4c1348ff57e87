/** The verbs of the ways by which the box reaches its owner, and of its UPS. */
import { z } from 'zod';
import { meaning, type Problem } from './problems.ts';
import type { Undelivered } from './webhook.ts';

const verb = z.strictObject;
const password = z.string().max(1024);
const address = z.url({ protocol: /^https?$/, error: 'give a whole address, with http:// or https://' });

export const LANGUAGES = ['en', 'es'] as const;
export const MAIL_SECURITIES = ['starttls', 'tls', 'none'] as const;
export const MAIL_PORTS = { starttls: 587, tls: 465, none: 25 };
export const MOST_SHARE_ALERTS = 32;

export const mailServer = z
  .string()
  .regex(
    /^([a-z\d][a-z\d.-]{0,252}|[a-f\d]*:[a-f\d]*:[a-f\d:]{1,35})$/,
    meaning("give the server's name, such as smtp.example.com", { problem: 'bad_mail_server' }),
  );
export const mailAddress = z
  .string()
  .regex(
    /^[^\s\p{C}@<>()[\]",;:\\]{1,64}@[\p{L}\p{N}][\p{L}\p{M}\p{N}.-]{0,252}$/u,
    meaning('give a mail address, such as ana@example.com', { problem: 'bad_mail_address' }),
  );

const mail = verb({
  server: mailServer,
  port: z.int().min(1).max(65_535),
  security: z.enum(MAIL_SECURITIES),
  user: z.string().min(1).max(256).optional(),
  /** With a `user` and none of this, the saved one is kept. */
  secret: password.optional(),
  from: mailAddress,
  to: z.array(mailAddress).min(1).max(5),
  language: z.enum(LANGUAGES),
});
export type Mail = z.output<typeof mail>;

/** None of these can end a value or a line of NUT's settings. */
export const upsDriver = z
  .string()
  .regex(/^[a-z][\w-]{0,40}$/, meaning("give one of NUT's drivers, such as nutdrv_qx", { problem: 'bad_ups_driver' }));
export const upsPort = z
  .string()
  .regex(/^[\w./:@+-]{1,200}$/, meaning('give auto, or a device such as /dev/ttyUSB0', { problem: 'bad_ups_port' }));
export const upsOption = z
  .string()
  .regex(
    /^(?!(?:user|group|driver|port)\b)[a-z][\w.]{0,60}(=[\w .,:/*+-]{1,100})?$/i,
    meaning('write each as name=value, other than user, group, driver and port', { problem: 'bad_ups_option' }),
  );

const upsChoice = z.discriminatedUnion('mode', [
  verb({ mode: z.enum(['auto', 'off']) }),
  verb({ mode: z.literal('manual'), driver: upsDriver, port: upsPort, options: z.array(upsOption).max(20) }),
]);
export type UpsChoice = z.output<typeof upsChoice>;

export const ALERT_VERBS = {
  /**
   * nasd's sign of life, with what its ledger holds for the keeper. The endpoint takes no password, since it is nasd's
   * own setting, and the keeper calls it with no more privilege than nasd has. Nothing here can silence mail.
   */
  checkIn: verb({
    /** It has outlasted its start, and has its ledger if the pool is there. */
    isWell: z.boolean(),
    ledger: verb({
      channel: verb({ endpoint: address, format: z.enum(['ntfy', 'webhook']), link: address }).optional(),
      /** The ids of the alerts that nasd sent there, when that was its job. */
      told: z.array(z.string().max(100)).max(200),
      shares: z
        .array(
          verb({
            kind: z.enum(['share_stuck', 'share_scrambled']),
            person: z.string().regex(/^[\p{L}\p{M}\p{N}_-]{1,64}$/u),
          }),
        )
        .max(MOST_SHARE_ALERTS)
        .optional(),
    }).optional(),
  }),
  channels: verb({}),
  setMail: verb({ mail: mail.optional(), password }),
  testMail: verb({}),
  setPing: verb({ url: address.max(2000).optional(), password }),

  ups: verb({}),
  setUps: verb({ choice: upsChoice, password }),
  forgetUps: verb({ password }),
};

export interface Failure {
  message: string;
  problem: Problem;
}

export const UPS_STATES = ['none', 'off', 'connecting', 'silent', 'lost', 'mains', 'battery'] as const;

export interface UpsReading {
  model: string;
  onBattery: boolean;
  isLow: boolean;
  needsBattery: boolean;
  /** In percent. */
  charge?: number;
  load?: number;
  /** In seconds. */
  runtime?: number;
}

export interface AlertOutputs {
  /** Holds no secret. */
  channels: {
    mail?: Omit<Mail, 'secret'> & { failure?: Failure };
    ping?: { host: string; goodAt?: number; isWithheld: boolean; failure?: Failure };
    endpointFailure?: Undelivered;
  };
  ups: { state: (typeof UPS_STATES)[number]; choice: UpsChoice; model?: string; reading?: UpsReading };
}
