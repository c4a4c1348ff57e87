/** The only command that an SSH key runs. It joins the session to the box's socket, and imports nothing that is slow to load. */
import { connect } from 'node:net';

const [path = '', key] = process.argv.slice(2);
const { SSH_ORIGINAL_COMMAND: command = '', GIT_PROTOCOL: protocol } = process.env;
if (!command.startsWith('git')) {
  console.error('This key runs only git. Use: git clone ssh://USER@BOX:PORT/TREE.git');
  process.exit(1);
}
const socket = connect({ path, allowHalfOpen: true });
socket.write(`${JSON.stringify({ key, command, protocol })}\n`);
socket.on('error', () => process.exit(1)).on('end', () => process.stdout.write('', () => process.exit(0)));
process.stdin.pipe(socket).pipe(process.stdout);
