import type { Account } from '../protocol/account.ts';
import type { Handlers, Status } from '../protocol/verbs.ts';

/** What the keeper's status says of the owner's account. */
export function accountFacts(owner: Account): Pick<Status, 'claimed' | 'claimNeedsCode' | 'hasFactor' | 'stamp'> {
  const { claimed, claimNeedsCode, hasFactor, stamp } = owner;
  return { claimed, claimNeedsCode, hasFactor, stamp };
}

type AccountVerb =
  | 'claim'
  | 'signIn'
  | 'checkPassword'
  | 'changePassword'
  | 'recover'
  | 'renewRecoveryCode'
  | 'offerFactor'
  | 'confirmFactor'
  | 'removeFactor';

export function accountHandlers(owner: Account, rename: (name: string) => void): Pick<Handlers, AccountVerb> {
  return {
    async claim({ name, password, code }, from) {
      const recoveryCode = await owner.claim(password, code, from);
      rename(name);
      return { recoveryCode };
    },
    signIn: ({ password, code }, from) => owner.signIn(password, code, from),
    checkPassword: ({ password }, from) => owner.check(password, from),
    changePassword: ({ password, newPassword }, from) => owner.change(password, newPassword, from),
    recover: async ({ recoveryCode, newPassword }, from) => ({
      recoveryCode: await owner.recover(recoveryCode, newPassword, from),
    }),
    renewRecoveryCode: ({ password }, from) => owner.renewRecoveryCode(password, from),
    offerFactor: ({ password }, from) => owner.offerFactor(password, from),
    confirmFactor: ({ code }, from) => owner.confirmFactor(code, from),
    removeFactor: ({ password }, from) => owner.removeFactor(password, from),
  };
}
