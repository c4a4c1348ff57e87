import { z } from 'zod';
import { rfc3339 } from '../../core/base/time.ts';
import { SHARE_ALERT_KINDS, type ShareAlert } from '../../core/features/checkouts/alerts.ts';
import { OWNER } from '../../core/trust/leases.ts';
import { ALERT_KINDS } from '../../protocol/verbs.ts';
import type { Call } from '../call.ts';
import * as field from '../fields.ts';
import { operation } from '../operation.ts';

const alerts = {
  alerts: z.array(
    z.object({
      alert_id: z.string(),
      kind: z.enum([...ALERT_KINDS, ...SHARE_ALERT_KINDS]),
      subject: z.string(),
      message: z.string(),
      values: z
        .record(z.string(), z.union([z.string(), z.number()]))
        .optional()
        .describe('What the message says'),
      since: field.time,
    }),
  ),
};

/** A member has only those of their own share. */
function ofShares({ host, caller }: Call): ShareAlert[] {
  return (host.box()?.checkouts.alerts.list() ?? []).filter(({ person }) => [OWNER, person].includes(caller.id));
}

async function alertsOf(call: Call): Promise<z.input<z.ZodObject<typeof alerts>>> {
  const { host, caller } = call;
  const ofBox = caller.id === OWNER ? ((await host.system?.keeper.ask('status', {}))?.alerts ?? []) : [];
  return {
    alerts: [...ofBox, ...ofShares(call)].map(({ id, kind, subject, message, since, ...rest }) => ({
      alert_id: id,
      kind,
      subject,
      message,
      values: 'values' in rest ? rest.values : undefined,
      since: rfc3339(since),
    })),
  };
}

export const alertOperations = {
  'operator/alerts/list': operation({
    summary: 'List what somebody should see to: shares, disks, backups and updates',
    members: true,
    input: {},
    output: alerts,
    run: alertsOf,
  }),

  'operator/alerts/dismiss': operation({
    summary: 'Hide an alert, until its cause ends and comes back',
    writes: true,
    input: { alert_id: field.id, password: field.password.optional() },
    output: alerts,
    async run(call, { alert_id, password }) {
      await call.confirmPerson(password);
      if (ofShares(call).some(({ id }) => id === alert_id)) call.box.checkouts.alerts.dismiss(alert_id);
      else await call.host.system?.keeper.ask('dismissAlert', { id: alert_id });
      return alertsOf(call);
    },
  }),
};
