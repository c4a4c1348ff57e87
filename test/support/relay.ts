import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { onTestFinished } from 'vitest';

/** A network between a browser and a box, which can fail. It counts the bytes that the browser sends. */
export async function relayTo(box) {
  const sockets = new Set();
  let limit;
  let isDown = false;
  const cut = () => sockets.forEach((socket) => socket.destroy());
  const server = createServer((near) => {
    if (isDown) return near.destroy();
    const far = connect(Number(new URL(box.url()).port), '127.0.0.1');
    for (const socket of [near, far]) {
      sockets.add(socket);
      socket.on('error', () => undefined).on('close', () => sockets.delete(socket));
    }
    far.on('close', () => near.end()).pipe(near);
    near.on('close', () => far.end());
    near.on('data', (chunk) => {
      const room = limit ? limit.at - relay.sent : Infinity;
      relay.sent += Math.min(room, chunk.length);
      far.write(chunk.subarray(0, Math.min(room, chunk.length)));
      if (chunk.length < room) return;
      const { reached, cuts } = limit;
      [limit, isDown] = [undefined, cuts];
      if (cuts) near.destroy();
      else near.pause();
      reached();
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => (cut(), void server.close()));
  const after = (bytes, cuts) => new Promise((reached) => (limit = { at: relay.sent + bytes, cuts, reached }));
  const relay = {
    url: `http://127.0.0.1:${server.address().port}`,
    sent: 0,
    /** The network goes down after so many more bytes. */
    cutAfter: (bytes) => after(bytes, true).then(() => sockets.forEach((socket) => socket.end())),
    /** The connection that carries that byte takes no more, and stays open. */
    stallAfter: (bytes) => after(bytes, false),
    mend: () => void (isDown = false),
  };
  return relay;
}
