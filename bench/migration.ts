/** The migration of a ledger of format 3 that has a million files. */
import { randomBytes } from 'node:crypto';
import { mkdtempDisposableSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { MIGRATIONS } from '../services/core/ledger/migrations.ts';
import { Database } from '../services/storage/sqlite.ts';
import { atMost, timed, under, type Row } from './measure.ts';

const [PARTS, PART_FILES] = [10, 100_000];

/** In a process of its own, so that the memory is the migration's alone. */
const MIGRATE = `
  const { Ledger } = await import(${JSON.stringify(import.meta.resolve('../services/core/ledger/ledger.ts'))});
  const start = performance.now();
  let [last, stall] = [start, 0];
  const turn = () => ([last, stall] = [performance.now(), Math.max(stall, performance.now() - last)]);
  const turns = setInterval(turn, 1);
  (await Ledger.open(process.argv[1])).close();
  turn();
  clearInterval(turns);
  const peak = /VmHWM:\\s*(\\d+)/.exec(fs.readFileSync('/proc/self/status', 'utf8'))[1];
  console.log(JSON.stringify({ time: last - start, stall, megabytes: peak / 1024 }));`;

/** Ten merges of 100,000 files each, a hundred to a folder and the last all in one. An eleventh renames the first. */
function writeLedger(file: string): void {
  const db = new Database(file, MIGRATIONS.slice(0, 3));
  const add = (since: number, parent: string, name: string, type: 'file' | 'directory'): string => {
    const path = `${parent === '/' ? '' : parent}/${name}`;
    const content = type === 'file' ? { hash: randomBytes(32).toString('hex'), size: 30 } : { size: 0 };
    const entry = {
      path,
      node: randomBytes(9).toString('base64url'),
      type,
      mode: 0o755,
      mtime: Date.now(),
      ...content,
    };
    db.insert('entries', { layer: 1, parent, fold: name, name, since, ...entry });
    return path;
  };
  for (let seq = 1; seq <= PARTS; seq++) {
    db.transaction(() => {
      const part = add(seq, '/', `part-${seq}`, 'directory');
      for (let [index, folder] = [0, part]; index < PART_FILES; index++) {
        if (seq < PARTS && index % 100 === 0) folder = add(seq, part, `d${index / 100}`, 'directory');
        add(seq, folder, `f${index}.md`, 'file');
      }
    });
  }
  db.transaction(() => {
    const seq = PARTS + 1;
    const moved = (column: string): string => `replace(${column}, 'part-1', 'renamed')`;
    db.run(
      `INSERT INTO entries SELECT layer, ${['parent', 'fold', 'name'].map(moved).join()}, @seq, NULL, ${moved('path')},
       node, type, hash, size, mode, mtime, target FROM entries WHERE since = 1`,
      { seq },
    );
    db.run('UPDATE entries SET until = @seq WHERE since = 1', { seq });
    db.run(
      'INSERT INTO entries (layer, parent, fold, name, since) SELECT layer, parent, fold, name, @seq FROM entries WHERE since = 1',
      { seq },
    );
    db.insert('layers', { tree: 'home', seq: seq + 1 });
  });
  db.close();
}

export async function benchMigration(): Promise<Row[]> {
  using dir = mkdtempDisposableSync(join(tmpdir(), 'agent-nas-bench-'));
  const file = join(dir.path, 'ledger.db');
  const writing = await timed(() => Promise.try(writeLedger, file));
  const before = statSync(file).size;
  const { stdout } = await execa(process.execPath, ['--eval', MIGRATE, file]);
  const { time, stall, megabytes } = JSON.parse(stdout) as Record<'time' | 'stall' | 'megabytes', number>;
  return [
    atMost('Migrating 1,000,000 files', time / 1000, 'writing their old rows', writing / 1000, 5, 's'),
    under('Most memory', megabytes, 400, 'MB'),
    under('Longest stall; the watchdog allows 300 s', stall / 1000, 30, 's'),
    under(
      `Growth of the ledger's ${Math.round(before / 2 ** 20)} MB`,
      (100 * (statSync(file).size - before)) / before,
      100,
      '%',
    ),
  ];
}
