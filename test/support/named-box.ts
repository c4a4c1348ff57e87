/** A locked box with the keeper's own list of names, on a network whose router has the domain `lan`. */
import { Network } from '../../services/keeper/network/network.ts';
import { PASSWORD } from './browser.ts';
import { startLockedBox } from './locked-box.ts';

export async function startNamedBox(settings = {}) {
  const box = await startLockedBox(settings, ({ dir, account, facts }) => {
    const network = new Network({ state: dir, identity: { value: facts } });
    const get = () => ({ ...network.hostNames, router: ['home-box.lan'] });
    Object.defineProperty(facts, 'hostNames', { enumerable: true, get });
    const asOwner = (work) => (input, from) => account.check(input.password, from).then(() => work(input.name));
    return {
      addHostName: asOwner((name) => network.add(name)),
      removeHostName: asOwner((name) => network.remove(name)),
    };
  });
  const { token } = await box.as().call('system/claim', { password: PASSWORD, code: box.account.setupCode });
  return Object.assign(box, { owner: box.as(token) });
}
