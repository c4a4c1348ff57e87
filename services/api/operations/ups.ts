import { z } from 'zod';
import { invalid } from '../../core/base/errors.ts';
import { UPS_STATES, upsDriver, upsOption, upsPort } from '../../protocol/verbs.ts';
import * as field from '../fields.ts';
import type { System } from '../host.ts';
import { operation } from '../operation.ts';

const { password, count } = field;
const trimmed = z.string().trim();
const mode = z.enum(['auto', 'manual', 'off']);
/** As NUT's manuals write it, too: `offdelay = "60"`. */
const option = trimmed
  .max(1000, { abort: true })
  .overwrite((text) => text.replace(/\s*=\s*"?(.*?)"?$/, '=$1'))
  .pipe(upsOption);

const ups = {
  state: z.enum(UPS_STATES).describe('One that is silent has never answered, and one that is lost has stopped'),
  model: z.string().optional(),
  charge_percent: count.optional(),
  runtime_seconds: count.optional(),
  load_percent: count.optional(),
  battery_low: z.boolean().optional(),
  battery_worn: z.boolean().optional(),
  mode,
  driver: z.string().optional(),
  port: z.string().optional(),
  options: z.array(z.string()).optional(),
};

async function upsOf({ keeper }: System): Promise<z.input<z.ZodObject<typeof ups>>> {
  const { state, model, reading, choice } = await keeper.ask('ups', {});
  return {
    state,
    model,
    charge_percent: reading?.charge,
    runtime_seconds: reading?.runtime,
    load_percent: reading?.load,
    battery_low: reading?.isLow,
    battery_worn: reading?.needsBattery,
    ...choice,
  };
}

export const upsOperations = {
  'operator/ups/show': operation({
    summary: 'Show the UPS: mains or battery, its charge, and how long it would last',
    input: {},
    output: ups,
    run: ({ system }) => upsOf(system),
  }),

  'operator/ups/set': operation({
    summary: "Have the box find a UPS on USB by itself, name one of NUT's drivers for it, or use none",
    writes: true,
    input: {
      mode,
      driver: trimmed.toLowerCase().pipe(upsDriver).optional().describe('With manual'),
      port: trimmed.pipe(upsPort).optional().describe('With manual. By default auto, which is USB'),
      options: z.array(option).max(20).default([]).describe('With manual, as in ups.conf: offdelay=60'),
      password,
    },
    output: ups,
    async run({ system }, { mode, driver, port, options, password }) {
      if (mode !== 'manual' && (driver ?? port ?? options[0]))
        throw invalid('mode', 'a driver, a port and options need manual.', { problem: 'bad_choice' });
      if (mode === 'manual' && !driver) throw invalid('driver', 'it is required with manual.', { problem: 'required' });
      const choice = mode === 'manual' ? { mode, driver: driver ?? '', port: port ?? 'auto', options } : { mode };
      await system.keeper.ask('setUps', { choice, password });
      return upsOf(system);
    },
  }),

  'operator/ups/forget': operation({
    summary: 'Stop missing a UPS that was taken away',
    writes: true,
    input: { password },
    output: ups,
    run: ({ system }, { password }) => system.keeper.ask('forgetUps', { password }).then(() => upsOf(system)),
  }),
};
