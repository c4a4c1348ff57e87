/** A box with the owner's checkout, in a process of its own. Its parent moves its clock, and names the step at which it dies. */
import { Disk } from '../../services/core/features/checkouts/disk.ts';
import { Opens } from '../../services/core/features/checkouts/opens.ts';
import { Mainline } from '../../services/core/history/mainline.ts';
import { startNasd } from '../../services/nasd/nasd.ts';
import { EmbeddedEngine } from '../../services/storage/embedded/embedded-engine.ts';
import { letPass, openCheckout } from './checkout.ts';

const [data, started] = process.argv.slice(2);
let [shift, stepsLeft] = [Number(started), Infinity];
const step = () => stepsLeft-- === 0 && process.kill(process.pid, 'SIGKILL');
for (const [type, ...names] of [
  [Disk, 'flush'],
  [Opens, 'refresh'],
  [Mainline, 'queue'],
  [EmbeddedEngine, 'stageFile', 'copyOut', 'apply', 'seal'],
]) {
  for (const name of names) {
    const work = type.prototype[name];
    type.prototype[name] = async function (...given) {
      step();
      const result = await work.apply(this, given);
      step();
      return result;
    };
  }
}

const time = { wall: () => Date.now() + shift, monotonic: () => performance.now() + shift };
const { url, box } = await startNasd({ data, host: '127.0.0.1', port: 0, name: 'home-box', time });
process.on('message', async ({ times, dieAfter = Infinity }) => {
  stepsLeft = dieAfter;
  await letPass(box, (by) => (shift += by), times);
  stepsLeft = Infinity;
  process.send({ shift });
});
process.on('disconnect', () => process.exit());
process.send({ url, dir: await openCheckout(box, 'owner') });
