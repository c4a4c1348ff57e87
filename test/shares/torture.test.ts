import { execa } from 'execa';
import { expect, test } from 'vitest';
import { plainSamba, reaching } from '../../bench/plain-samba.ts';
import { scratch, startBox } from '../support/box.ts';
import { freePort } from '../support/mount.ts';

const SUITES = 'connect create read rw rename lock streams sharemode setinfo getinfo timestamps lease'.split(' ');

/** The cases that pass. Each runs by itself, since one that crashes ends its suite. */
async function passedOn(login) {
  const cwd = scratch();
  const passed = [];
  for (const suite of SUITES) {
    const { stdout } = await execa('smbtorture', [...reaching(login), '--list', `smb2.${suite}`], {
      cwd,
      reject: false,
    });
    // Each is listed with its own name once more.
    const cases = stdout.match(new RegExp(`^smb2\\.${suite}\\b.*(?=\\.[^.\\n]+$)`, 'gm'));
    for (const name of cases.filter((each) => each.split('.')[1] === suite)) {
      const run = await execa('smbtorture', [...reaching(login), name], { cwd, reject: false, timeout: 180_000 });
      if (/^success: /m.test(run.stdout) && !run.failed) passed.push(name);
    }
  }
  return passed;
}

test.runIf(process.env.NAS_LONG)(
  "a person's share passes 95% as many of smbtorture's cases as plain Samba",
  async () => {
    const box = await startBox({ smbPort: await freePort() });
    await using plain = await plainSamba(scratch(), await freePort());
    const [ours, theirs] = await Promise.all([await box.owner.call('operator/shares/open'), plain].map(passedOn));
    const [fewer, more] = [
      theirs.filter((name) => !ours.includes(name)),
      ours.filter((name) => !theirs.includes(name)),
    ];
    console.log(`${ours.length} pass, and ${theirs.length} on plain Samba. Only there: ${fewer}. Only here: ${more}.`);
    expect(theirs.length).toBeGreaterThan(80);
    expect(ours.length).toBeGreaterThanOrEqual(0.95 * theirs.length);
  },
  3_600_000,
);
