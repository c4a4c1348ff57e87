import { z } from 'zod';
import { invalid } from '../../core/base/errors.ts';
import { rfc3339 } from '../../core/base/time.ts';
import { gapsIn, withMainsSpelling, type Gap } from '../../core/review/policy/coverage.ts';
import { parsePolicy, policySchema, type Policy } from '../../core/review/policy/document.ts';
import type { PolicyVersion } from '../../core/review/policy/policies.ts';
import { charsetOf, decodeAs } from '../../core/base/text.ts';
import type { Call } from '../call.ts';
import { operation } from '../operation.ts';
import * as field from '../fields.ts';

const { count } = field;
const strings = z.array(z.string());
const verdict = z.enum(['merged', 'gated']);
const REPLAYED = 500;

const candidate = {
  content: z.string().optional().describe('The policy as YAML or JSON text'),
  encoding: field.encoding,
  policy: z.record(z.string(), z.unknown()).optional().describe('Or as an object'),
};

const shown = {
  version: count,
  policy: z.object({
    checks: strings,
    max_files: count,
    rules: z.array(
      z.object({
        path: z.string(),
        roles: strings.optional(),
        review: z.string().optional(),
        allow: strings.optional(),
        checks: strings.optional(),
        schema: z.string().optional(),
      }),
    ),
  }),
  gaps: z
    .array(z.object({ rule: count.describe('From 0'), paths: strings, roles: strings }))
    .describe('What rules name, and the box does not have'),
  author: z.string().optional(),
  created_at: field.time.optional(),
};

function describe(call: Call, { created_at, ...rest }: PolicyVersion): z.input<z.ZodObject<typeof shown>> {
  return {
    ...rest,
    gaps: gapsOf(call, rest.policy),
    created_at: created_at === undefined ? undefined : rfc3339(created_at),
  };
}

async function policyOf(
  call: Call,
  { content, encoding, policy }: z.output<z.ZodObject<typeof candidate>>,
): Promise<Policy> {
  if ((content === undefined) === (policy === undefined))
    throw invalid('content', 'give either it or "policy".', { problem: 'required' });
  const bytes = field.bytesOf(content ?? '', encoding);
  const charset = charsetOf(bytes);
  // A wrong guess at an encoding would make a rule miss the folder that it names.
  const text = policy ? JSON.stringify(policy, null, 1) : decodeAs(bytes, charset)?.slice(Number(charset.bom));
  if (text === undefined)
    throw invalid('content', 'it is not UTF-8, or UTF-16 with a byte order mark. Save it as UTF-8.', {
      problem: 'policy_encoding',
    });
  return withMainsSpelling(await parsePolicy(text, !!policy), (await call.reader('main')).state());
}

function gapsOf(call: Call, policy: Policy): Gap[] {
  const { catalog, mainline, leases } = call.box;
  const { tree } = call.lease;
  const gaps = gapsIn(policy, catalog.stateAt(mainline.head(tree)), leases.roles(tree));
  const [paths, roles] = [gaps.flatMap((gap) => gap.paths), gaps.flatMap((gap) => gap.roles)].map((all) =>
    [...new Set(all)].join(', '),
  );
  if (paths) call.notices.push(`main has no ${paths} yet, so a rule covers nothing there. Check the spelling.`);
  if (roles) call.notices.push(`No lease has the role ${roles} yet. Check the spelling.`);
  return gaps;
}

const tally = { merges: count, auto_merged: count, approved: count, denied: count };

export const policyOperations = {
  'operator/policy/show': operation({
    summary: 'Show the policy in force, or an earlier version',
    input: { at: count.optional().describe('A version') },
    output: { ...shown, content: z.string().describe('The same as YAML') },
    async run(call, { at }) {
      const found = call.box.policies.get(call.lease.tree, at);
      const { stringify } = await import('yaml');
      return {
        ...describe(call, found),
        content: `# Version ${found.version}\n${stringify(policySchema.parse(found.policy))}`,
      };
    },
  }),

  'operator/policy/edit': operation({
    summary: 'Replace the policy, as a new version',
    writes: true,
    input: {
      ...candidate,
      base_version: count.optional().describe('Refuse if the policy is no longer at this version'),
      password: field.password.optional(),
    },
    output: shown,
    async run(call, input) {
      const policy = await policyOf(call, input);
      await call.confirmPerson(input.password);
      return describe(
        call,
        call.box.idempotency.step('policy', () =>
          call.box.policies.save(call.lease.tree, policy, call.caller.id, input.base_version),
        ),
      );
    },
  }),

  'operator/policy/dry_run': operation({
    summary: `Show what a policy would have decided on agents' last ${REPLAYED} proposals, and change nothing`,
    input: candidate,
    output: {
      proposals: count,
      gaps: shown.gaps,
      newly_gated: count,
      newly_merged: count,
      differences: z.array(
        z.object({
          proposal_id: z.string(),
          role: z.string(),
          intent: z.string().optional(),
          created_at: field.time,
          was: verdict,
          would_be: verdict,
          reasons: strings,
          unchecked: strings.describe('Checks that it would need, and that were not run then'),
        }),
      ),
    },
    async run(call, input) {
      const policy = await policyOf(call, input);
      const replays = await call.box.dryRun.replay(call.lease.tree, policy, REPLAYED);
      const differences = replays
        .map(({ proposal: { id, intent, created_at, gate_id }, role, reasons, unchecked }) => ({
          proposal_id: id,
          role,
          intent: intent ?? undefined,
          created_at: rfc3339(created_at),
          unchecked,
          was: gate_id ? ('gated' as const) : ('merged' as const),
          would_be: reasons.length ? ('gated' as const) : ('merged' as const),
          reasons: reasons.map(({ message }) => message),
        }))
        .filter(({ was, would_be, unchecked }) => was !== would_be || unchecked.length);
      const turned = (to: string): number =>
        differences.filter(({ was, would_be }) => was !== to && would_be === to).length;
      return {
        gaps: gapsOf(call, policy),
        proposals: replays.length,
        newly_gated: turned('gated'),
        newly_merged: turned('merged'),
        differences,
      };
    },
  }),

  'operator/gates/stats': operation({
    summary: 'Measure merges and the approval rate, to show review fatigue',
    input: { days: z.number().int().min(1).max(366).default(30) },
    output: {
      ...tally,
      approval_rate: z.number().optional(),
      median_seconds_to_answer: count.optional(),
      fatigue: z.boolean(),
      reasons: z.array(z.object({ code: z.string(), approved: count, denied: count })),
      days: z.array(z.object({ date: z.string(), ...tally })),
    },
    run(call, { days }) {
      const statistics = call.box.fatigue.statistics(call.lease.tree, days);
      if (statistics.fatigue)
        call.notices.push(
          'Nearly every gate is approved. Waive the routine reasons in the policy, so that the rest get read.',
        );
      return statistics;
    },
  }),
};
