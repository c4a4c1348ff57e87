// Readies the checkout, and prints the path of the Node to run it with. One process does both, since every
// `scripts/nas` pays for its start.
import { findNode, messageOf, say } from '../../bin/find-node.js';
import { refresh } from './checkout.js';

try {
  const node = findNode();
  await refresh(node);
  console.log(node);
} catch (error) {
  say(messageOf(error));
  process.exitCode = 1;
}
