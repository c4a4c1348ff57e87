/**
 * A *pass* lets one import or export outlast the login that began it. It opens only the routes and fields that the
 * transfer needs, on one branch or one commit, and buys no other token.
 */
import { z } from 'zod';
import { NasError } from '../base/errors.ts';

export const passTerms = z.object({
  purpose: z.enum(['import', 'export']),
  tree: z.string(),
  branch: z.string(),
  commit: z.string().optional(),
});
export type Pass = z.output<typeof passTerms>;

const SIGN_OUT = 'POST /v1/operator/session/close';

/** With the fields that each may be given, besides those of the pass. */
const ROUTES: Record<Pass['purpose'], Record<string, string[]>> = {
  import: {
    'POST /v1/files/stat': ['paths'],
    'PUT /data/:tree/*': ['*', 'format'],
    'POST /v1/proposals/create': ['intent'],
    'POST /v1/branches/discard': [],
  },
  export: {
    'POST /v1/files/list': ['path', 'cursor'],
    'GET /data/:tree/*': ['*'],
  },
};

function outside({ purpose }: Pass): NasError {
  return new NasError('forbidden', `This token is for one ${purpose}, and nothing else. Log in again.`);
}

export function requireRoute(pass: Pass, route = ''): void {
  if (route !== SIGN_OUT && !Object.hasOwn(ROUTES[pass.purpose], route)) throw outside(pass);
}

export function requireFields(pass: Pass, route: string, fields: object): void {
  if (route === SIGN_OUT) return;
  const { tree, branch, commit, ...rest } = fields as Record<string, unknown>;
  const isAllowed = (name: string): boolean => ROUTES[pass.purpose][route]?.includes(name) ?? false;
  if (tree !== pass.tree || branch !== pass.branch || commit !== pass.commit || !Object.keys(rest).every(isAllowed))
    throw outside(pass);
}
