/** Where a person's account is: the owner's with the keeper on ZFS, and every other in the ledger. */
import type { Box } from '../core/box.ts';
import { sha256 } from '../core/base/ids.ts';
import { OWNER } from '../core/trust/trust.ts';
import { Account } from '../protocol/account.ts';
import type { Host, System } from './host.ts';

export type PersonAccount = Pick<
  Account,
  | 'claimed'
  | 'hasFactor'
  | 'signIn'
  | 'check'
  | 'change'
  | 'recover'
  | 'renewRecoveryCode'
  | 'offerFactor'
  | 'confirmFactor'
  | 'removeFactor'
>;

function keptBy(system: System): PersonAccount {
  const { keeper } = system;
  /** The change is made, so a pool that then fails to open must not cost its reply. */
  const noted = async <Result>(change: Promise<Result>): Promise<Result> => {
    const result = await change;
    await system.refresh().catch((error: Error) => console.error(error.message));
    return result;
  };
  return {
    claimed: system.status().claimed,
    hasFactor: system.status().hasFactor,
    signIn: (password, code, from) => keeper.for(from).ask('signIn', { password, code }),
    check: (password, from) => keeper.for(from).ask('checkPassword', { password: password ?? '' }),
    change: (password, newPassword, from) => noted(keeper.for(from).ask('changePassword', { password, newPassword })),
    recover: async (recoveryCode, newPassword, from) =>
      (await noted(keeper.for(from).ask('recover', { recoveryCode, newPassword }))).recoveryCode,
    renewRecoveryCode: (password, from) => keeper.for(from).ask('renewRecoveryCode', { password }),
    offerFactor: (password, from) => keeper.for(from).ask('offerFactor', { password }),
    confirmFactor: (code, from) => noted(keeper.for(from).ask('confirmFactor', { code })),
    removeFactor: (password, from) => noted(keeper.for(from).ask('removeFactor', { password })),
  };
}

export function accountOf({ system }: Host, box: () => Box, name: string): PersonAccount {
  if (system && name === OWNER) return keptBy(system);
  const { people } = box();
  return name === OWNER || people.find(name) ? people.account(name) : Account.ofNobody(people.strangers.at(name));
}

/** For `Sessions`. The operator's token can buy the owner's sign-ins too, so replacing it ends them. */
export function stampOf(host: Host, name: string, operatorToken = ''): string | undefined {
  if (name !== OWNER) return host.box()?.people.account(name).stamp;
  const stamp = host.system ? host.system.status().stamp : host.box()?.people.account(name).stamp;
  return stamp && sha256(`${stamp} ${operatorToken}`);
}
