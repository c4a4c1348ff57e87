/** The floor of a call that changes something: Node's own server, one row, one sync. It prints its address. */
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { Database } from '../services/storage/sqlite.ts';

const db = new Database(process.argv[2] ?? '', ['CREATE TABLE calls (body TEXT)']);
const server = createServer((request, response) => {
  void text(request).then((body) => {
    db.insert('calls', { body });
    response.setHeader('content-type', 'application/json').end('{"token":"none"}');
  });
});
server.listen(0, '127.0.0.1', () => console.log(`http://127.0.0.1:${(server.address() as AddressInfo).port}`));
