import { z } from 'zod';
import { operation } from '../operation.ts';

export const firstStepOperations = {
  'operator/session/first_steps': operation({
    summary: 'Show how far this person has come with putting files in, connecting an agent and meeting a gate',
    members: true,
    input: {},
    output: {
      steps: z
        .object({
          has_files: z.boolean(),
          agent: z
            .object({ role: z.string(), folder: z.string().optional().describe('One that it may change') })
            .optional(),
          has_met_gate: z.boolean(),
        })
        .optional()
        .describe('Absent once they are done or skipped'),
    },
    async run({ box, lease }) {
      const progress = await box.firstSteps.of(lease);
      if (!progress) return {};
      const { hasFiles, agent, hasMetGate } = progress;
      const grant = agent?.terms.grants.find(({ actions }) => actions.includes('write') && actions.includes('propose'));
      return {
        steps: {
          has_files: hasFiles,
          has_met_gate: hasMetGate,
          agent: agent && { role: agent.role, folder: grant?.path },
        },
      };
    },
  }),

  'operator/session/skip_first_steps': operation({
    summary: 'Stop showing this person the first steps',
    members: true,
    writes: true,
    input: {},
    output: {},
    run({ box, lease }) {
      box.firstSteps.putAway(lease);
      return {};
    },
  }),
};
