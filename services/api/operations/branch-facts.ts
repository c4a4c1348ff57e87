import { z } from 'zod';
import { rfc3339 } from '../../core/base/time.ts';
import type { Branch } from '../../core/branches/branches.ts';
import type { Call } from '../call.ts';
import * as field from '../fields.ts';

const { count } = field;

export const describedBranch = {
  branch: z.string(),
  base_commit: z.string(),
  expires_at: field.time,
  quota_bytes: count,
  run_id: z.string(),
};

export function describeBranch({ box }: Call, found: Branch): z.input<z.ZodObject<typeof describedBranch>> {
  const { name, expires_at, quota_bytes, run_id } = found;
  return {
    branch: name,
    base_commit: box.diffs.baseOf(found).id,
    expires_at: rfc3339(expires_at),
    quota_bytes,
    run_id,
  };
}
