/** A person's checkout with no Samba before it: a test saves straight into the folder, as Samba would. */
import { closeSync, constants, mkdirSync, openSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect } from 'vitest';
import { sweep } from '../../services/core/upkeep.ts';

/** Reads without counting as the person's read. */
export function peek(file) {
  const fd = openSync(file, constants.O_RDONLY | constants.O_NOATIME);
  const bytes = readFileSync(fd);
  closeSync(fd);
  return bytes;
}

/** As `User.tree` gives main's. */
export function treeIn(dir, path = '') {
  const entries = readdirSync(dir + path, { withFileTypes: true });
  const files = entries.length || path === '' ? {} : { [`${path}/`]: '' };
  for (const entry of entries) {
    const own = `${path}/${entry.name}`;
    Object.assign(files, entry.isDirectory() ? treeIn(dir, own) : { [own]: peek(dir + own).toString() });
  }
  return files;
}

export function save(file, content) {
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, content);
}

/** Gives the shared folder. `open` is what Samba would list. */
export async function openCheckout(core, person, open = []) {
  core.checkouts.start({ sync: async () => {}, openFiles: async () => open, recall: async () => {} });
  const lease = core.people.leaseOf(person);
  await core.shares.open(lease, 'smb');
  await core.checkouts.provide(lease);
  return join(await core.engine.folders.open(core.checkouts.volumeOf(lease.id)), 'files');
}

/** Lets the time of a few passes go by. `advance` moves the box's clock. */
export async function letPass(core, advance, times = [0, 1100, 9000, 2100, 2100]) {
  for (const time of times) {
    // The watcher's events come in the next turns of the loop.
    await new Promise((resolve) => setTimeout(resolve, 5));
    await advance(time);
    await core.checkouts.tick();
  }
  await sweep(core);
}

export async function checkoutIn(box, person = 'owner') {
  const open = [];
  const dir = await openCheckout(box.core(), person, open);
  const share = {
    dir,
    open,
    at: (path) => dir + path,
    save: (files) => Object.entries(files).forEach(([path, content]) => save(dir + path, content)),
    read: (path) => readFileSync(dir + path, 'utf8'),
    tree: () => treeIn(dir),
    pass: (times) => letPass(box.core(), box.wait, times),
    state: async () => (await box.owner.call('operator/shares/list')).shares.find((each) => each.person === person),
    async expectInStep() {
      await share.pass();
      expect(await share.state()).toMatchObject({ state: 'in_step' });
      if (person === 'owner') expect(share.tree()).toEqual(await box.main());
    },
  };
  return share;
}
