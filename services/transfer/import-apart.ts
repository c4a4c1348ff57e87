/** The importer in a process of its own, since it reads synchronously, and a source can stall for minutes. */
import { extname } from 'node:path';
import { execaNode } from 'execa';
import type { ImportOrder, Stage } from '../protocol/verbs.ts';
import type { ImportReport } from './import.ts';

export type ImportNews = { step: Stage; share: number } | { report: ImportReport } | { failure: string };

const CHILD = new URL(`./import-child${extname(import.meta.url)}`, import.meta.url);

/** The process is of the caller's user. The order goes over its channel, so the token is in no process list. */
export async function importApart(
  order: ImportOrder,
  tell: (step: Stage, share: number) => void,
): Promise<ImportReport> {
  const child = execaNode(CHILD, {
    ipcInput: order,
    nodeOptions: [],
    stdio: ['ignore', 'ignore', 'inherit'],
    buffer: false,
    reject: false,
  });
  let last: ImportNews | undefined;
  for await (const news of child.getEachMessage()) {
    last = news as ImportNews;
    if ('step' in last) tell(last.step, last.share);
  }
  const { signal, exitCode } = await child;
  if (last && 'report' in last) return last.report;
  throw new Error(last && 'failure' in last ? last.failure : `The import ended early (${signal ?? exitCode}).`);
}
