/** One round of `zfs-import`. It runs as root inside the guest, and prints its times as JSON. */
import { run, timeCopy, timeRsync, writeHousehold } from './moving-in.ts';

const [files, round] = process.argv.slice(2).map(Number) as [number, number];
const [source, tree] = ['/run/source', `round-${round}`];
const nas = (...args: string[]): Promise<unknown> => run('nas', ['--url', 'http://127.0.0.1', ...args]);

/** As the box's own are. */
function makeDataset(name: string): Promise<unknown> {
  const properties = [`mountpoint=/run/${name}`, 'compression=lz4', 'atime=off', 'xattr=sa'];
  return run('zfs', ['create', ...properties.flatMap((each) => ['-o', each]), `nas/${name}`]);
}

if (round === 0) {
  await makeDataset('source');
  writeHousehold(source, files);
}
await makeDataset(tree);
await nas('tree', 'create', tree);
// On ZFS, `sync` writes only the intent log, and leaves the rest to the next transaction.
await run('zpool', ['sync']);
const rsync = await timeRsync(source, `/run/${tree}`);
await run('zpool', ['sync']);
console.log(JSON.stringify({ rsync, nas: await timeCopy(source, () => nas('import', source, '/in', '--tree', tree)) }));
