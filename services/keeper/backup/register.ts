/**
 * Which backups the box has. The system disk says where each is and how it has fared, so a locked box lists them and
 * raises their alerts. The pool has the way in to each, so a reflashed box goes on with them.
 */
import { existsSync, linkSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { Mutex } from 'async-mutex';
import { command } from '../command.ts';
import { KeeperError, type BackupState } from '../../protocol/verbs.ts';
import { RecordFile } from '../record.ts';
import { shred } from './erasing.ts';
import { KNOWN_HOSTS, SSH_KEY, Vault, type Entry, type Place } from './vault.ts';

export interface Backup extends BackupState {
  /** Only a disk's, which is no secret. An earlier release kept every place here. */
  place?: Place;
  /** What the last restic run held, as a hash, and the version that it made. */
  sent?: { state: string; version: string };
  /** When a tenth of a restic repository was last read back, and how many have been. */
  readBack?: { at: number; turns: number };
}

interface Stored {
  backups: Backup[];
  publicKey?: string;
  /** Free blocks of the system disk may still hold passphrases. */
  isSoiled?: boolean;
  /** When a version that was fetched to the pool was last used. */
  fetchedAt?: number;
}

interface Parts {
  state: string;
  /** Where an earlier release kept restic's cache. */
  oldCache: string;
  /** Gives the folder of the keys, or throws why there is none now. */
  mount: () => Promise<string>;
  overwriteFreeSpace: (dir: string) => Promise<void>;
}

const RECORD = 'backups.json';
/** The SSH key, and copies of the record that a move or a power cut left. */
const LEFT_OVER = /^(backup_ed25519|known_hosts|backups\.json\.)/;

const isSecret = ({ place }: Backup): boolean => !!place && place.kind !== 'usb';
const isSame = (a: Entry | Backup, b: Entry | Backup): boolean => a.kind === b.kind && a.where === b.where;
const entryOf = ({ id, kind, where, interval }: Backup, place: Place): Entry => ({ id, kind, where, interval, place });

function openPartOf({ place, ...backup }: Backup): Backup {
  return place?.kind === 'usb' ? { ...backup, place } : backup;
}

export class Register {
  readonly record: RecordFile<Stored>;
  readonly #parts: Parts;
  readonly #changes = new Mutex();
  #entries: Entry[] | undefined;
  #cleaning: Promise<void> | undefined;

  constructor(parts: Parts) {
    this.#parts = parts;
    this.record = new RecordFile<Stored>(join(parts.state, RECORD), { backups: [] });
  }

  get all(): Backup[] {
    return this.record.value.backups;
  }

  get isOpen(): boolean {
    return this.#entries !== undefined;
  }

  /** Empty until the box has had a pool. */
  get publicKey(): string {
    return this.#old(`${SSH_KEY}.pub`) || (this.record.value.publicKey ?? '');
  }

  get(id: string): Backup {
    const backup = this.all.find((each) => each.id === id);
    if (!backup)
      throw new KeeperError('missing', 'There is no such backup. List the backups.', { problem: 'backup_gone' });
    return backup;
  }

  note(id: string, fields: Partial<Backup>): void {
    this.record.update({ backups: this.all.map((each) => (each.id === id ? { ...each, ...fields } : each)) });
  }

  /** Idempotent. It must wait until an update is kept, since the system before needs its keys where it left them. */
  open(): Promise<void> {
    return this.#withVault(() => undefined);
  }

  async placeOf(id: string): Promise<Place> {
    await this.open();
    const place = this.get(id).place ?? this.#entries?.find((each) => each.id === id)?.place;
    if (!place)
      throw new KeeperError('missing', 'Its keys were on another pool. Add the same place again.', {
        problem: 'backup_keys_gone',
      });
    return place;
  }

  /** It takes the place of one that goes to the same place. */
  add(backup: Backup, place: Place): Promise<void> {
    return this.#withVault(async (vault, entries) => {
      await this.#save(vault, [...entries.filter((each) => !isSame(each, backup)), entryOf(backup, place)]);
      const others = this.all.filter((each) => !isSame(each, backup));
      this.record.update({ backups: [...others, openPartOf({ ...backup, place })] });
    });
  }

  async remove(id: string, { hasPool }: { hasPool: boolean }): Promise<void> {
    const without = <Item extends { id: string }>(all: Item[]): Item[] => all.filter((each) => each.id !== id);
    if (hasPool) await this.#withVault((vault, entries) => this.#save(vault, without(entries)));
    this.record.update({ backups: without(this.all) });
  }

  /** The slow end of a move. Idempotent. */
  clean(): Promise<void> {
    if (!this.record.value.isSoiled || !this.isOpen) return Promise.resolve();
    const { state, oldCache, overwriteFreeSpace } = this.#parts;
    // One try for each start, since a try writes gigabytes.
    return (this.#cleaning ??= (async () => {
      await command('rm', ['-rf', oldCache]);
      await overwriteFreeSpace(state);
      this.record.update({ isSoiled: undefined });
    })().catch((error: Error) => console.error(error.message)));
  }

  #withVault(work: (vault: Vault, entries: Entry[]) => Promise<void> | undefined): Promise<void> {
    return this.#changes.runExclusive(async () => {
      const vault = new Vault(await this.#parts.mount());
      await work(vault, (this.#entries ??= await this.#reconcile(vault)));
    });
  }

  async #save(vault: Vault, entries: Entry[]): Promise<void> {
    await vault.save(entries);
    this.#entries = entries;
  }

  /** Gives each side what only the other has. Nothing leaves the system disk before the pool has it for good. */
  async #reconcile(vault: Vault): Promise<Entry[]> {
    const { state, oldCache } = this.#parts;
    const found = await vault.entries();
    const brought = this.all.flatMap((backup) => (backup.place ? entryOf(backup, backup.place) : []));
    const entries = [...found.filter((entry) => !brought.some((each) => isSame(each, entry))), ...brought];
    if (brought.some(({ id }) => !found.some((each) => each.id === id))) await vault.save(entries);
    await this.#moveSshFiles(vault);

    const publicKey = await vault.publicKey();
    const isKnown = ({ id }: Entry | Backup, among: (Entry | Backup)[]): boolean =>
      among.some((each) => each.id === id);
    const adopted = entries.filter((entry) => !isKnown(entry, this.all));
    const backups = [
      ...this.all.filter((backup) => !adopted.some((entry) => isSame(entry, backup))),
      ...adopted.map((entry) => ({ ...entry, addedAt: Date.now() })),
    ].map(openPartOf);
    if (this.all.some(isSecret)) {
      // Replacing the record would free its blocks unwritten, so a second name keeps them for `shred`.
      rmSync(join(state, `${RECORD}.old`), { force: true });
      linkSync(join(state, RECORD), join(state, `${RECORD}.old`));
    }
    const hadPassphrases = existsSync(oldCache) || this.all.some(({ place }) => place && 'passphrase' in place);
    this.record.update({ backups, publicKey, ...(hadPassphrases && { isSoiled: true }) });
    // A cut in the middle of shredding must not leave noise that passes for a key.
    for (const name of [SSH_KEY, KNOWN_HOSTS])
      if (existsSync(join(state, name))) await command('mv', [join(state, name), join(state, `${name}.old`)]);
    await command('sync', [state]);
    await shred(state, LEFT_OVER);
    return entries;
  }

  async #moveSshFiles(vault: Vault): Promise<void> {
    const [key, hosts] = [this.#old(SSH_KEY), this.#old(KNOWN_HOSTS)];
    // The earlier release made a key whether or not it needed one, and that must not displace one which hosts know.
    const isInUse = this.all.some(({ place }) => place && 'login' in place);
    if (key && (isInUse || !(await vault.read(SSH_KEY)))) await vault.write(SSH_KEY, key);
    if (!hosts) return;
    const lines = `${await vault.read(KNOWN_HOSTS)}\n${hosts}`.split('\n').filter(Boolean);
    await vault.write(KNOWN_HOSTS, [...new Set(lines)].join('\n'));
  }

  #old(name: string): string {
    const file = join(this.#parts.state, name);
    return existsSync(file) ? readFileSync(file, 'utf8').trim() : '';
  }
}
