/** The changes that an agent asks for by name, one or many to a call. A call changes the branch wholly or not at all. */
import { each } from '../../../storage/slices.ts';
import { NasError } from '../../base/errors.ts';
import type { TreePath } from '../../base/paths.ts';
import type { Facts } from '../../formats/extract.ts';
import type { Sandbox } from '../../formats/sandbox/sandbox.ts';
import { duplicatesAmong } from '../duplicates.ts';
import type { FactsOf } from '../listing.ts';
import type { Reader } from '../reader.ts';
import type { Writer } from '../writer.ts';
import { Chore, type Report } from './chore.ts';
import { namesakesOf, nameTaken, requireKept } from './naming.ts';
import { copy, move, NeedsFacts } from './placing.ts';
import { append, edit, prepend, replace, write } from './revising.ts';

function mkdir(chore: Chore, { path, mode, exclusive }: { path: TreePath; mode?: number; exclusive?: boolean }): void {
  chore.editor.authorize(path);
  const [taken] = namesakesOf(chore, path);
  if (taken && exclusive) throw nameTaken(taken);
  if (!taken) requireKept(path, 'path');
  chore.report.entry = chore.editor.put({ type: 'directory', path, mode });
  chore.did(path);
}

/** With `duplicates`, one of each stays. */
async function remove(
  chore: Chore,
  step: { path: TreePath; recursive?: boolean; glob?: string; duplicates?: boolean },
): Promise<void> {
  const { editor, report } = chore;
  const { scope } = editor.lease;
  const removeOne = async (path: TreePath, recursive = false): Promise<void> => {
    report.deleted = (report.deleted ?? 0) + (await editor.delete(path, recursive));
    chore.did(path);
  };
  report.deleted ??= 0;
  if (step.glob === undefined && !step.duplicates) return removeOne(step.path, step.recursive);
  const files = await chore.select(step.path, step.glob, step.duplicates ? 'read' : 'write');
  const copies = step.duplicates ? (await duplicatesAmong(files, scope)).flatMap((group) => group.slice(1)) : files;
  await each(copies, (entry) =>
    scope.allows('write', entry.key) ? removeOne(entry.path) : chore.skip(entry, 'this lease may not write it'),
  );
}

const ACTIONS = { write, edit, append, prepend, replace, mkdir, move, copy, delete: remove };

export type Action = keyof typeof ACTIONS;
export type StepOf<Name extends Action> = Parameters<(typeof ACTIONS)[Name]>[1];
export type Step = { [Name in Action]: StepOf<Name> & { action: Name } }[Action];

interface Means {
  reader: Reader;
  writer: Writer;
  sandbox: Sandbox;
  factsOf: FactsOf;
}

/** With `isBatch`, an error names its step. */
export async function perform(
  { reader, writer, sandbox, factsOf }: Means,
  steps: Step[],
  options: { intent?: string; dryRun?: boolean; isBatch?: boolean },
): Promise<Report> {
  const facts = new Map<string, Facts>();
  const take = async (chore: Chore, step: Step, at: number): Promise<void> => {
    try {
      await (ACTIONS[step.action] as (chore: Chore, step: Step) => unknown)(chore, step);
    } catch (error) {
      if (!options.isBatch || !(error instanceof NasError)) throw error;
      const message = `steps.${at} (${step.action}) failed, so no step was taken. ${error.message}`;
      throw new NasError(error.code, message, { ...error.details, step: at }, { cause: error.cause });
    }
  };
  for (;;) {
    try {
      return await writer.edit(async (editor, contents) => {
        const chore = new Chore(editor, contents, { reader, sandbox, comparer: writer.comparer, facts });
        await each(steps.entries(), ([at, step]) => take(chore, step, at));
        return chore.report;
      }, options);
    } catch (error) {
      if (!(error instanceof NeedsFacts)) throw error;
      const found = await factsOf(error.entries);
      for (const { hash } of error.entries) facts.set(hash ?? '', found.get(hash ?? '') ?? {});
    }
  }
}
