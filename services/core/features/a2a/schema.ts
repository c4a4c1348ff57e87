/** A2A 1.0's Task, as JSON. Fields that it does not know are kept. */
import { z } from 'zod';

const STATES = [
  'SUBMITTED',
  'WORKING',
  'INPUT_REQUIRED',
  'AUTH_REQUIRED',
  'COMPLETED',
  'FAILED',
  'CANCELED',
  'REJECTED',
];
const CONTENTS = ['text', 'raw', 'url', 'data'] as const;

const id = z.string().min(1);
const text = z.string().nullish();
const metadata = z.record(z.string(), z.unknown()).nullish();

const part = z
  .looseObject({
    text,
    raw: z.union([z.base64(), z.base64url()]).nullish(),
    url: text,
    data: z.unknown().optional(),
    filename: text,
    mediaType: text,
    metadata,
  })
  .refine(
    (given) => CONTENTS.filter((name) => (given[name] ?? undefined) !== undefined).length === 1,
    `a part has exactly one of ${CONTENTS.join(', ')}`,
  );
const parts = z.array(part).min(1);

const message = z.looseObject({
  messageId: id,
  role: z.enum(['ROLE_USER', 'ROLE_AGENT']),
  parts,
  contextId: text,
  taskId: text,
  metadata,
});

export const taskSchema = z.looseObject({
  id,
  contextId: text,
  status: z.looseObject({
    state: z.enum(STATES.map((state) => `TASK_STATE_${state}`)),
    message: message.nullish(),
    timestamp: z.iso.datetime({ offset: true }).nullish(),
  }),
  artifacts: z.array(z.looseObject({ artifactId: id, parts, name: text, description: text, metadata })).nullish(),
  history: z.array(message).nullish(),
  metadata,
});

export type Task = z.output<typeof taskSchema>;
