import type { Entry } from '../catalog/entry.ts';
import { NasError } from '../base/errors.ts';
import type { PathKey, TreePath } from '../base/paths.ts';
import type { Side } from '../formats/hunks.ts';

export const CONFLICTS = {
  content: 'both sides changed the same lines',
  binary: 'both sides changed a file that is not text',
  structured: 'both sides changed a structured file in ways that no merger can join',
  mode: 'both sides changed its mode',
  added_both: 'both sides put something different at this path',
  name_clash: 'main has a name that differs from this one only in case',
  deleted_in_main: 'main deleted it',
  deleted_in_branch: 'the branch deleted it, and main changed or moved it',
  renamed_both: 'the two sides moved it to different places',
  parent_deleted: 'main deleted its folder',
  directory_changed: 'the branch deleted this folder, and main added to it',
  moved_outside: 'main moved it beyond what this lease may change, so the owner must decide',
  repository: 'both sides changed this .git folder',
  package: 'both sides changed this package, which is one document',
} as const;

export type ConflictKind = keyof typeof CONFLICTS;

export interface Conflict {
  /** As the branch knows it, never a path that only main has. */
  path: TreePath;
  key: PathKey;
  kind: ConflictKind;
  /** A digest of main's side. A resolution given for one holds only while main's side is unchanged. */
  against: string;
  main?: Entry;
  branch?: Entry;
  /** Where both changed one file: what it was. */
  base?: Entry;
}

export const TAKES = ['main', 'branch', 'both', 'content'] as const;

export interface Resolution {
  key: PathKey;
  take: (typeof TAKES)[number];
  /** Base64. */
  content?: string;
  /** The content was typed as text, so it takes the file's encoding and line ends. */
  isText?: boolean;
  /** For each place where the two sides clash, in order. `take` decides the rest. */
  hunks?: Side[];
  against?: string;
}

export function conflictError(conflicts: Conflict[], advice: string, details: object = {}): NasError {
  const shown = conflicts.slice(0, 3).map(({ path, kind }) => `${path} (${CONFLICTS[kind]})`);
  const more = conflicts.length > shown.length ? ` and ${conflicts.length - shown.length} more` : '';
  return new NasError('merge_conflict', `Nothing was changed: a conflict at ${shown.join(', ')}${more}. ${advice}`, {
    problem: 'changed_elsewhere',
    path: conflicts[0]?.path,
    count: conflicts.length,
    ...details,
    conflicts: conflicts.map(({ path, kind }) => ({ path, kind })),
  });
}
