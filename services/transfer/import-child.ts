/** The process of `importApart`. */
import { getOneMessage, sendMessage } from 'execa';
import { ApiError, Client } from '../api/client.ts';
import { childOf, markedName, nameOf, parentOf, parsePath } from '../core/base/paths.ts';
import { byteSize } from '../plumbing/byte-size.ts';
import { tuneHeapForStreams } from '../plumbing/heap.ts';
import type { ImportOrder } from '../protocol/verbs.ts';
import type { ImportNews } from './import-apart.ts';
import { importFolder, type ImportReport } from './import.ts';
import { weightOf, type Amount, type Progress } from './progress.ts';

const TELL_EVERY_MS = 1000;

const send = (news: ImportNews): Promise<void> => sendMessage(news);

function telling(total: Amount): Progress {
  const done = { files: 0, bytes: 0 };
  const start = performance.now();
  let toldAt = -Infinity;
  return {
    advance(files, bytes) {
      done.files += files;
      done.bytes += bytes;
      const now = performance.now();
      if (now - toldAt < TELL_EVERY_MS || weightOf(done) === 0) return;
      toldAt = now;
      const share = Math.min(1, weightOf(done) / weightOf(total));
      const minutes = Math.ceil(((now - start) * (1 / share - 1)) / 60_000);
      const amounts = `${done.files} of ${total.files} files, ${byteSize(done.bytes)} of ${byteSize(total.bytes)}`;
      const message = `${amounts}, about ${minutes} min left`;
      const step = {
        stage: 'copying',
        message,
        done: done.files,
        files: total.files,
        done_bytes: done.bytes,
        total_bytes: total.bytes,
        left_seconds: minutes * 60,
      };
      // If the parent has gone, this rejects, and so ends the process.
      void send({ step, share });
    },
    [Symbol.dispose]: () => undefined,
  };
}

/** "plan.md" if main has none, and otherwise "plan (MARK).md", then "plan (MARK 2).md". */
async function freePath(client: Client, tree: string, wanted: string, mark: string): Promise<string> {
  const first = parsePath(wanted);
  for (let count = 1, path = first; ; count++) {
    if (!(await client.call('files/stat', { tree, branch: 'main', paths: [path] })).entries[0]) return path;
    path = childOf(parentOf(first), markedName(nameOf(first), count > 1 ? `${mark} ${count}` : mark));
  }
}

async function carryOut({ door, folder, tree, into, makeTree, ifTaken }: ImportOrder): Promise<ImportReport> {
  const client = new Client(`http://127.0.0.1:${door.port}`, door.token);
  if (makeTree) {
    await client.call('operator/trees/create', { name: tree }).catch((error: unknown) => {
      if (!(error instanceof ApiError && error.body.code === 'already_exists')) throw error;
    });
  }
  const free = ifTaken && (await freePath(client, tree, into, ifTaken));
  return { ...(await importFolder(client, folder, free ?? into, { tree }, telling)), into: free };
}

tuneHeapForStreams();
await send(
  await carryOut((await getOneMessage()) as ImportOrder).then(
    (report) => ({ report }),
    (error: Error) => ({ failure: error.message }),
  ),
);
