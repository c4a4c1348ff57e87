import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { assembleBox, type Box, type Foundation } from '../core/box.ts';
import { Ledger } from '../core/ledger/ledger.ts';
import { adoptStorage } from '../core/restored.ts';
import { recover, sweep } from '../core/upkeep.ts';
import type { Engine } from '../storage/engine.ts';
import { tryLock } from '../storage/sqlite.ts';

const SWEEP_EVERY_MS = 5000;

export interface Store {
  box: Box;
  close(): Promise<void>;
}

/** Opens the ledger in `dir` over an engine, recovers both, and keeps sweeping until closed. */
export async function openStore(
  dir: string,
  openEngine: () => Promise<Engine> | Engine,
  settings: Pick<Foundation, 'time' | 'name' | 'sandboxLimits'>,
  { storageId, beforeUse }: { storageId?: string; beforeUse?: (box: Box) => Promise<void> } = {},
): Promise<Store> {
  await using undo = new AsyncDisposableStack();
  mkdirSync(dir, { recursive: true, mode: 0o700 });
  const lock = tryLock(join(dir, 'server.lock'));
  if (!lock) throw new Error(`Another server is using ${dir}. Stop it, or give this one another data folder.`);
  undo.defer(() => lock.release());
  const files = {
    ledger: join(dir, 'ledger.db'),
    index: join(dir, 'index.db'),
    git: join(dir, 'git'),
    uploads: join(dir, 'uploads'),
  };
  const ledger = undo.adopt(new Ledger(files.ledger), (opened) => opened.close());
  const engine = undo.adopt(await openEngine(), (opened) => opened.close());
  const madeWith = ledger.setting<string>('engine');
  if (!madeWith) ledger.setSetting('engine', engine.kind);
  else if (madeWith !== engine.kind)
    throw new Error(`${dir} was made with the ${madeWith} engine. Serve it with that one.`);

  const box = assembleBox({ ledger, engine, files, ...settings, report: (error) => console.error(error) });
  undo.defer(() => box.stop());
  if (storageId) await adoptStorage(box, storageId);
  await recover(box);
  await beforeUse?.(box);

  const stop = new AbortController();
  const sweeping = (async () => {
    while (await setTimeout(SWEEP_EVERY_MS, true, { signal: stop.signal }).catch(() => false)) {
      await sweep(box, () => stop.signal.aborted);
    }
  })();
  undo.defer(async () => {
    stop.abort();
    await sweeping;
    await box.branches.idle();
    box.meter.flush();
    box.clock.save();
  });
  const opened = undo.move();
  return { box, close: () => opened.disposeAsync() };
}
