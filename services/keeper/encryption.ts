/**
 * ZFS's own passphrase is the recovery key, so that any OpenZFS system can open the pool with it. The owner's passphrase
 * unwraps a copy of that key, which is a property of the dataset and travels with it.
 */
import { createCipheriv, createDecipheriv, randomBytes } from 'node:crypto';
import { asTyped, COST, derive, newCode } from '../protocol/codes.ts';
import { command, zfsProperty } from './command.ts';
import { KeeperError } from '../protocol/verbs.ts';

export const WRAPPED_KEY = 'agent-nas:key';

const KEY_GROUPS = 8;

export async function wrapKey(key: string, passphrase: string): Promise<string> {
  const salt = randomBytes(12);
  const cipher = createCipheriv('aes-256-gcm', await derive(passphrase, salt.toString('hex'), COST), salt);
  const sealed = Buffer.concat([cipher.update(key), cipher.final()]);
  return [salt, cipher.getAuthTag(), sealed].map((part) => part.toString('hex')).join('.');
}

/** The recovery key, from the passphrase or from itself, however it was typed. */
export async function keyFrom(typed: string, wrapped: string | undefined): Promise<string> {
  const [salt = '', tag = '', sealed = ''] = wrapped?.split('.') ?? [];
  try {
    const decipher = createDecipheriv('aes-256-gcm', await derive(typed, salt, COST), Buffer.from(salt, 'hex'));
    decipher.setAuthTag(Buffer.from(tag, 'hex'));
    return decipher.update(sealed, 'hex', 'utf8') + decipher.final('utf8');
  } catch {
    const groups = asTyped(typed).match(/.{4}/g);
    if (groups?.length === KEY_GROUPS) return groups.join('-');
    throw wrongKey();
  }
}

function wrongKey(): KeeperError {
  return new KeeperError('denied', 'That is neither the passphrase nor the recovery key.', {
    problem: 'wrong_passphrase',
    field: 'passphrase',
  });
}

/** Returns the recovery key. */
export async function createEncrypted(dataset: string, passphrase: string): Promise<string> {
  const key = newCode(KEY_GROUPS);
  // The key has 160 random bits, so stretching it further gains nothing.
  const properties = ['encryption=on', 'keyformat=passphrase', 'pbkdf2iters=100000'];
  const options = [...properties, `${WRAPPED_KEY}=${await wrapKey(key, passphrase)}`].flatMap((each) => ['-o', each]);
  await command('zfs', ['create', '-u', ...options, dataset], [], { input: key });
  return key;
}

export async function loadKey(dataset: string, key: string, flags: '-n'[] = []): Promise<void> {
  await command('zfs', ['load-key', ...flags, dataset], ['exists'], { input: key }).catch((error: KeeperError) => {
    throw error.fault === 'denied' ? wrongKey() : error;
  });
}

export async function unlock(dataset: string, typed: string): Promise<void> {
  await loadKey(dataset, await keyFrom(typed, await zfsProperty(dataset, WRAPPED_KEY)));
}

export async function changePassphrase(dataset: string, typed: string, next: string): Promise<void> {
  const wrapped = await zfsProperty(dataset, WRAPPED_KEY);
  if (!wrapped) throw new KeeperError('invalid', 'This pool is not encrypted.', { problem: 'pool_unencrypted' });
  const key = await keyFrom(typed, wrapped);
  await loadKey(dataset, key, ['-n']);
  await command('zfs', ['set', `${WRAPPED_KEY}=${await wrapKey(key, next)}`, dataset]);
}
