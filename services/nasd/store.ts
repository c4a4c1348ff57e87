import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { assembleBox, type Box, type Foundation } from '../core/box.ts';
import { recover, sweeper } from '../core/upkeep.ts';
import { repeat } from '../plumbing/repeat.ts';
import type { Engine } from '../storage/engine.ts';
import { tryLock } from '../storage/sqlite.ts';
import type { Migration } from './migration.ts';

const SWEEP_EVERY_MS = 5000;
/** In nasd's own data folder, which on the appliance is on the system disk. */
export const RUNNING_TIME = 'running-time.json';

export interface Store {
  box: Box;
  close(): Promise<void>;
}

/** Opens the ledger in `dir` over an engine, recovers both, and keeps sweeping until closed. */
export async function openStore(
  dir: string,
  openEngine: () => Promise<Engine> | Engine,
  settings: Pick<Foundation, 'time' | 'runningTime' | 'name' | 'sandboxLimits'>,
  {
    migration,
    storageId,
    beforeUse,
  }: { migration: Migration; storageId?: string; beforeUse?: (box: Box) => Promise<void> },
): Promise<Store> {
  await using undo = new AsyncDisposableStack();
  mkdirSync(dir, { recursive: true, mode: 0o700 });
  const lock = tryLock(join(dir, 'server.lock'));
  if (!lock) throw new Error(`Another server is using ${dir}. Stop it, or give this one another data folder.`);
  undo.defer(() => lock.release());
  const files = {
    ledger: join(dir, 'ledger.db'),
    index: join(dir, 'index.db'),
    recognised: join(dir, 'recognised.db'),
    photos: join(dir, 'photos.db'),
    git: join(dir, 'git'),
    uploads: join(dir, 'uploads'),
    pieces: join(dir, 'pieces'),
  };
  const ledger = undo.adopt(await migration.openLedger(files.ledger), (opened) => opened.close());
  const engine = undo.adopt(await openEngine(), (opened) => opened.close());
  const madeWith = ledger.setting<string>('engine');
  if (!madeWith) ledger.setSetting('engine', engine.kind);
  else if (madeWith !== engine.kind)
    throw new Error(`${dir} was made with the ${madeWith} engine. Serve it with that one.`);

  const box = assembleBox({ ledger, engine, files, storageId, ...settings, report: (error) => console.error(error) });
  undo.defer(() => box.stop());
  if (storageId) await box.restoredStorage.adopt(storageId);
  await recover(box);
  await beforeUse?.(box);

  undo.defer(async () => {
    await box.branches.idle();
    box.meter.flush();
    box.mounts.saveSightings();
    box.clock.save();
  });
  const sweep = sweeper(box);
  undo.use(repeat(SWEEP_EVERY_MS, (stopping) => sweep(() => stopping.aborted), { waitFirst: true }));
  const opened = undo.move();
  return { box, close: () => opened.disposeAsync() };
}
