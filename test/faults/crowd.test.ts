import { expect, onTestFinished, test } from 'vitest';
import { runCrowd, THOUSAND } from '../../bench/crowd/crowd.ts';
import { scratch } from '../support/box.ts';
import { freePort } from '../support/mount.ts';
import { processBox } from '../support/process-box.ts';

const CROWD = process.env.NAS_LONG
  ? THOUSAND
  : { agents: 100, people: 3, longestPause: { agent: 500, person: 1500 }, rounds: 4 };

test(
  `${CROWD.agents} agents and ${CROWD.people} people's shares meet no error but a retryable one, and lose no update`,
  { timeout: 240_000 + 2000 * (CROWD.seconds ?? 0) },
  async () => {
    const box = await processBox(scratch(), '--smb-port', String(await freePort()));
    // Samba outlives a server that is killed.
    onTestFinished(box.stop);
    const { errors, wrong, merges, conflicts, saves, retries } = await runCrowd(box.owner.client, scratch(), CROWD);
    console.log({ merges, conflicts, saves, retries });
    expect(errors).toEqual([]);
    expect(wrong).toEqual([]);
    expect(merges).toBeGreaterThan(3 * CROWD.agents);
    expect(saves).toBeGreaterThan(3 * CROWD.people);
    await box.owner.expectClean();
  },
);
