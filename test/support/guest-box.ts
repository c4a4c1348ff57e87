/** A box in a guest, with the steps that every story takes. */
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { afterAll, beforeEach, expect, onTestFailed, vi } from 'vitest';
import { EVERYTHING, User } from './box.ts';
import { CHECKOUT } from './cli.ts';
import { blankDisk, flashedDisk, Machine } from '../../test-vm/machine.ts';

export const password = 'correct horse battery';
export const eventually = (check, timeout = 300_000) => vi.waitFor(check, { timeout, interval: 1000 });
export const built = (board, extension = 'img') => join(CHECKOUT, `out/agent-nas-${board}.${extension}`);

/** Call it once, at the top of a story's file. */
export function guestBox(board = 'generic-x86-64') {
  const dir = mkdtempSync(join(tmpdir(), 'agent-nas-story-'));
  const as = (token) => new User(() => box.machine.url, token);
  const owner = as(undefined);
  const box = {
    machine: undefined,
    owner,
    as,
    at: (name) => join(dir, name),
    sh: (script) => box.machine.shell.run(script),
    flash: (size) => flashedDisk(box.at('SYSTEM'), built(board), size),
    blank: async (serial, size = '2G', bus = 'scsi') => ({ ...(await blankDisk(box.at(serial), serial, size)), bus }),
    /** Cuts the power of the machine before it. */
    async boot(disks, settings = {}) {
      await box.machine?.cutPower();
      box.machine = await Machine.start({ dir, disks, shell: true, cpus: 1, coldRestarts: !settings.tap, ...settings });
      return box.machine.answering();
    },
    /** Runs `cause`, and waits until the box has gone down and answers again. */
    async restarted(cause = () => owner.call('operator/system/power', { action: 'reboot' })) {
      const starts = () => box.machine.console.match(/^ {2}Agent NAS is starting/gm)?.length ?? 0;
      const before = starts();
      await cause();
      await eventually(() => expect(starts()).toBeGreaterThan(before), 900_000);
      const status = await box.machine.answering();
      if (status.state !== 'unclaimed') await box.logIn();
      return status;
    },
    claim: async () => void (owner.token = (await as(undefined).call('system/claim', { password })).token),
    logIn: async () => void (owner.token = (await as(undefined).call('system/login', { password })).token),
    disk: (serial) =>
      eventually(async () => {
        const disk = (await owner.call('operator/system/disks')).disks.find((each) => each.serial === serial);
        expect(disk, serial).toBeDefined();
        return disk;
      }),
    async erasing(serials) {
      const disks = await Promise.all(serials.map(box.disk));
      return { disks: disks.map(({ name }) => name), confirm: disks.map(({ confirmation }) => confirmation), password };
    },
    async makePool(serials, more = {}) {
      const layout = serials.length > 1 ? 'mirror' : 'single';
      return owner.call('operator/system/create_pool', { layout, ...(await box.erasing(serials)), ...more });
    },
    async hire(request) {
      const terms = { role: 'cleo', grants: EVERYTHING, password: request?.ttl && password, ...request };
      const lease = await owner.call('operator/leases/create', terms);
      return Object.assign(as(lease.token), { lease });
    },
    /** Changes main as the owner. */
    async change(work) {
      const { branch } = await owner.call('branches/create', { name: `own/${crypto.randomUUID()}` });
      await work(owner);
      await owner.propose().catch(async (error) => {
        if (error.body?.code !== 'gate_required') throw error;
        const { gate_id } = error.body.details;
        const { commit } = await owner.call('operator/gates/show', { gate_id });
        await owner.call('operator/gates/approve', { gate_id, commit, password });
      });
      await owner.call('branches/switch', { branch: 'main' });
      await owner.call('branches/discard', { branch });
    },
    /** Calls an operation that starts a job, and gives the job as it ended. */
    async job(name, request) {
      const { kind } = (await owner.call(name, request)).job;
      return eventually(async () => {
        const job = (await owner.call('operator/system/jobs')).jobs.find((each) => each.kind === kind);
        expect(job.state).not.toBe('running');
        return job;
      }, 900_000);
    },
    async done(name, request) {
      const { state, message } = await box.job(name, request);
      expect(state, message).toBe('done');
      return message;
    },
    alerts: async () => (await owner.call('operator/alerts/list')).alerts.map(({ kind }) => kind),
    records: async () => [await owner.call('operator/commits/list'), await owner.call('operator/trash/list')],
  };
  async function printLogs() {
    if (!box.machine) return;
    console.error(box.machine.console.slice(-1500));
    const units = '-u nasd -u nas-keeper -u rauc -u systemd-networkd';
    const asked = box.machine.shell.attempt(`systemctl --failed; journalctl -n 80 --no-pager ${units}; dmesg | tail`);
    const silence = setTimeout(50_000, { output: "The guest's shell does not answer." }, { ref: false });
    console.error((await Promise.race([asked, silence])).output);
  }
  let isSetUp = false;
  beforeEach(() => {
    isSetUp = true;
    onTestFailed(printLogs, 60_000);
  });
  afterAll(async () => {
    // No test begins after a `beforeAll` that failed.
    if (!isSetUp) await printLogs();
    await box.machine?.cutPower();
    rmSync(dir, { recursive: true, force: true });
  });
  return box;
}
