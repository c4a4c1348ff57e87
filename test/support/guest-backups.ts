/** The steps that the stories about backups share. */
import { expect } from 'vitest';
import { eventually, password } from './guest-box.ts';

export const backup_passphrase = 'kept in another house';
const far = { login: 'root@127.0.0.1', port: 2200 };
export const FAR_PLACES = {
  zfs: { ...far, dataset: 'far/box' },
  sftp: { ...far, folder: '/run/far/my backups', backup_passphrase },
};
export const NEW_FAR_POOL = 'zpool create -o cachefile=none -m /run/far far /dev/disk/by-id/*FAR; zfs create far/box';

export function guestBackups(box, places = FAR_PLACES) {
  const { owner, sh } = box;
  const ids = {};
  const list = () => owner.call('operator/backups/list');
  const backups = {
    ids,
    list,
    stateOf: async (kind) => (await list()).backups.find((each) => each.kind === kind),
    /** The other ZFS host is a pool and an SSH server in the guest, of which the box knows nothing. */
    async startFarHost(poolCommand = 'zpool import -f far', publicKey = undefined) {
      await sh(`${poolCommand}; mkdir -p /run/sshd; echo '${publicKey ?? (await list()).public_key}' >/run/far-keys
        [ -e /run/far/key ] || ssh-keygen -q -t ed25519 -N '' -f /run/far/key
        systemd-run -q /usr/sbin/sshd -D -f /dev/null -h /run/far/key -o ListenAddress=127.0.0.1:2200 -o AuthorizedKeysFile=/run/far-keys -o UsePAM=yes -o 'Subsystem=sftp internal-sftp'
        until ss -Hltn | grep -q :2200; do sleep 1; done`);
    },
    async add(kind, place = places[kind]) {
      const added = await owner.call(`operator/backups/add_${kind}`, { ...place, password });
      ids[kind] = added.backup_id;
      return added;
    },
    /** Waits for the run that a box starts by itself. */
    async firstRun(kind) {
      const state = await eventually(async () => {
        const mine = await backups.stateOf(kind);
        expect(mine.last_good ?? mine.failure).toBeDefined();
        return mine;
      }, 900_000);
      expect(state.failure ?? state.proof_failure).toBeUndefined();
      return state;
    },
    async addAndWait(kind, place) {
      expect((await backups.add(kind, place)).found).toBeUndefined();
      return backups.firstRun(kind);
    },
    run: (kind) => box.done('operator/backups/run', { backup_id: ids[kind] }),
    prove: (kind) => box.job('operator/backups/prove', { backup_id: ids[kind] }),
    browse: (kind, request) => owner.call('operator/backups/browse', { backup_id: ids[kind], password, ...request }),
    bringBack: (kind, request) =>
      box.done('operator/backups/bring_back', { backup_id: ids[kind], password, ...request }),
    fetch: (request) => box.done('operator/backups/fetch', { backup_id: ids.zfs, password, ...request }),
    /** As the schedule does. A call through the API is written in the ledger, which is itself a change. */
    async runUnasked(kind) {
      const request = JSON.stringify({ verb: 'runBackup', input: { id: ids[kind] } });
      const script = `net.connect("/run/agent-nas/keeper.sock").end(process.argv[1]).pipe(process.stdout)`;
      const node = '"$(readlink /proc/$(systemctl show -P MainPID nas-keeper)/exe)"';
      expect(await sh(`${node} -e '${script}' '${request}'`)).toBe('{}');
      const job = await eventually(async () => {
        const found = (await owner.call('operator/system/jobs')).jobs.find((each) => each.kind === 'backup');
        expect(found.state).not.toBe('running');
        return found;
      });
      expect(job.state, job.message).toBe('done');
    },
  };
  return backups;
}
