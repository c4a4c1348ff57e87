import type { Box } from '../core/box.ts';
import { OWNER } from '../core/trust/trust.ts';
import type { Host } from './host.ts';

/** The owner's password: the keeper's on ZFS, and in the ledger on the embedded engine. */
export interface OwnerAccount {
  exists: boolean;
  check(password: string): Promise<void>;
  change(password: string, newPassword: string): Promise<void>;
  /** Returns the next recovery code. */
  recover(recoveryCode: string, newPassword: string): Promise<string>;
}

export function ownerAccount({ system }: Host, box: () => Box): OwnerAccount {
  if (system) {
    const { keeper } = system;
    return {
      exists: system.status().claimed,
      check: async (password) => void (await keeper.ask('checkPassword', { password })),
      change: async (password, newPassword) => void (await keeper.ask('changePassword', { password, newPassword })),
      recover: async (recoveryCode, newPassword) =>
        (await keeper.ask('recover', { recoveryCode, newPassword })).recoveryCode,
    };
  }
  const account = box().people.account(OWNER);
  return {
    exists: account.claimed,
    check: (password) => account.check(password),
    change: (password, newPassword) => account.change(password, newPassword),
    recover: (recoveryCode, newPassword) => account.recover(recoveryCode, newPassword),
  };
}
