import { z } from 'zod';
import { invalid, NasError } from '../../core/base/errors.ts';
import { rfc3339 } from '../../core/base/time.ts';
import { boxName, layout, newPassphrase, poolGuid, OBSTACLES, POOL_STATES } from '../../protocol/verbs.ts';
import * as field from '../fields.ts';
import { operation } from '../operation.ts';
import { logIn, recoveryCode, session } from './accounts.ts';
import type { System } from '../host.ts';

const { password } = field;
const strings = z.array(z.string());
const name = z
  .string()
  .trim()
  .toLowerCase()
  .overwrite((text) => text.replace(/\.local$/, '').replace(/\s+/g, '-'))
  .pipe(boxName);

const setup = {
  name: z.string(),
  claimed: z.boolean(),
  claim_needs_code: z.boolean(),
  pool: z.enum(POOL_STATES),
  time: field.time,
  warnings: strings,
};

async function setupOf(system: System): Promise<z.input<z.ZodObject<typeof setup>>> {
  const { name, claimed, claimNeedsCode, pool, holdup, clockSynchronized } = await system.refresh();
  const time = rfc3339(Date.now());
  const warnings = [
    !clockSynchronized && `The box has not reached a time server, so its clock (${time}) may be wrong.`,
    !!holdup && 'The pool has not been started. See why with: nas system holdup',
    pool === 'missing' &&
      !holdup &&
      "Storage missing: the pool's disks were not found. Nothing is written until they are back.",
    pool === 'suspended' && 'The box has lost contact with its disks. Check their cables and power.',
    pool === 'locked' && 'The box is locked. Unlock it with: nas system unlock',
  ].filter((warning) => warning !== false);
  return { name, claimed, claim_needs_code: claimNeedsCode, pool, time, warnings };
}

export const systemOperations = {
  'system/setup': operation({
    summary: 'Show how far set-up has come, with any warnings',
    public: true,
    input: {},
    output: setup,
    run: ({ system }) => setupOf(system),
  }),

  'system/certificate': operation({
    summary: "Give the box's certificate authority, for HTTPS",
    public: true,
    input: {},
    output: { content: z.string() },
    run({ host: { authority: content } }) {
      if (!content)
        throw new NasError('not_found', 'This box does not serve HTTPS. Start it with --https-port.', {
          problem: 'no_https',
        });
      return { content };
    },
  }),

  'system/claim': operation({
    summary: 'Become the owner of an unclaimed box',
    public: true,
    input: {
      name: name.prefault('home-box'),
      password,
      code: z.string().max(100).optional().describe("From the box's screen"),
    },
    output: { ...session, recovery_code: recoveryCode },
    async run(call, { name, password, code }) {
      const { system } = call;
      const claimed = await system.keeper.ask('claim', { name, password, code });
      await system.refresh();
      return { ...logIn(call), recovery_code: claimed.recoveryCode };
    },
  }),

  'operator/system/rename': operation({
    summary: 'Rename the box',
    writes: true,
    input: { name },
    output: setup,
    run: ({ system }, { name }) => system.keeper.ask('rename', { name }).then(() => setupOf(system)),
  }),

  'operator/system/disks': operation({
    summary: 'List the disks, with what is on each',
    input: {},
    output: {
      disks: z.array(
        z.object({
          name: z.string(),
          model: z.string(),
          serial: z.string(),
          size: field.count,
          contents: strings,
          volumes: z
            .array(z.object({ format: z.string().optional(), label: z.string().optional() }))
            .describe('The contents, as values'),
          rest: z.boolean().describe('It is the rest of the system disk'),
          unusable: z.string().optional(),
          obstacle: z.enum(OBSTACLES).optional().describe('Why it is unusable, as a code'),
          confirmation: z.string().describe('The words that allow erasing it'),
          pool: z.object({ name: z.string(), guid: z.string() }).optional(),
          backup: z.string().optional().describe('Set if it holds a backup'),
        }),
      ),
    },
    run: async ({ system }) => ({ disks: await system.keeper.ask('disks', {}) }),
  }),

  'operator/system/create_pool': operation({
    summary: 'Erase disks and make the pool on them',
    writes: true,
    input: {
      layout,
      ...field.erasing,
      encrypt: z.boolean().optional().describe('The box is then locked at each start, until it gets the passphrase'),
      new_passphrase: newPassphrase.optional(),
    },
    output: {
      ...setup,
      recovery_key: z.string().optional().describe('Shown once. It unlocks the pool without the passphrase'),
    },
    async run({ system }, { layout, disks, confirm, password, encrypt, new_passphrase: passphrase }) {
      if (encrypt && !passphrase)
        throw new NasError('invalid_request', 'new_passphrase: encryption needs one.', {
          problem: 'required',
          field: 'new_passphrase',
          secret_required: 'new_passphrase',
        });
      const { recoveryKey } = await system.keeper.ask('createPool', {
        layout,
        disks,
        confirmations: confirm,
        passphrase,
        password,
      });
      return { ...(await setupOf(system)), recovery_key: recoveryKey };
    },
  }),

  'operator/system/import_pool': operation({
    summary: 'Use a pool that the disks already hold; nothing is erased',
    writes: true,
    input: {
      guid: z.string().trim().pipe(poolGuid),
      password,
    },
    output: setup,
    run: ({ system }, { guid, password }) =>
      system.keeper.ask('importPool', { guid, password }).then(() => setupOf(system)),
  }),

  'operator/system/forget_pool': operation({
    summary: 'Give up on a missing pool, so that another can be made or imported',
    writes: true,
    input: { password },
    output: setup,
    run: ({ system }, { password }) => system.keeper.ask('forgetPool', { password }).then(() => setupOf(system)),
  }),

  'operator/system/unlock': operation({
    summary: 'Unlock an encrypted box, with its passphrase or its recovery key',
    input: { passphrase: field.passphrase },
    output: setup,
    run: ({ system }, { passphrase }) => system.keeper.ask('unlock', { passphrase }).then(() => setupOf(system)),
  }),

  'operator/system/passphrase': operation({
    summary: "Change an encrypted box's passphrase. The recovery key stays as it is",
    writes: true,
    input: { passphrase: field.passphrase, new_passphrase: newPassphrase },
    output: {},
    run: ({ system }, { passphrase, new_passphrase }) =>
      system.keeper.ask('changePassphrase', { passphrase, newPassphrase: new_passphrase }).then(() => ({})),
  }),

  'operator/system/https_only': operation({
    summary: 'Show or set whether plain HTTP is refused',
    writes: true,
    input: { enabled: z.boolean().optional(), disabled: z.boolean().optional(), password: field.password.optional() },
    output: { enabled: z.boolean(), port: field.count.optional() },
    async run(call, input) {
      const { box, browser, host } = call;
      void call.system;
      const wanted = input.disabled ? false : input.enabled;
      if (wanted && !browser?.secure)
        throw invalid('enabled', 'set it over HTTPS, which shows that you will not be locked out.', {
          problem: 'https_first',
        });
      if (wanted === false && box.transport.httpsOnly) await call.confirmPerson(input.password);
      if (wanted !== undefined) box.transport.httpsOnly = wanted;
      return { enabled: box.transport.httpsOnly, port: host.ports.https };
    },
  }),

  'operator/system/power': operation({
    summary: 'Restart or shut down the box',
    writes: true,
    input: { action: z.enum(['reboot', 'poweroff']) },
    output: { action: z.string() },
    run: ({ system }, { action }) => system.keeper.ask('power', { action }).then(() => ({ action })),
  }),
};
