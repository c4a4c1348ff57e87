import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, afterEach, beforeAll, expect } from 'vitest';
import { startNasd } from '../../services/nasd/nasd.ts';
import { EVERYTHING, User } from '../support/box.ts';
import { launchChromium, openPage, PASSWORD } from '../support/browser.ts';

/** Where it is about noon, so that no test runs across the page's midnight. */
function zoneOfNoon() {
  const west = new Date().getUTCHours() - 12;
  return `Etc/GMT${west < 0 ? '' : '+'}${west}`;
}

/** As a link in the page does. An address that is typed loads the whole control room again. */
async function follow(page, route) {
  await page.locator('main').waitFor();
  await page.evaluate((href) => {
    const link = document.querySelector('main').appendChild(Object.assign(document.createElement('a'), { href }));
    link.click();
    link.remove();
  }, `#${route}`);
  await page.waitForFunction((hash) => location.hash === hash, `#${route}`);
}

/**
 * One box and one signed-in page for all the tests of a file, each of which keeps to a folder and a role of its own.
 * Call it once, at the top.
 */
export function sharedRoom() {
  let data, nasd, browser;
  const url = () => nasd.url;

  const room = {
    owner: undefined,
    page: undefined,
    async agent(role, request = {}) {
      const lease = await room.owner.call('operator/leases/create', { role, grants: EVERYTHING, ...request });
      return Object.assign(new User(url, lease.token), { role });
    },
    /** Changes main as the owner. `work` is given the branch, to pass with each call. */
    async byOwner(work) {
      const { branch } = await room.owner.call('branches/create', { name: crypto.randomUUID(), kind: 'personal' });
      await work({ branch });
      return room.owner.propose({ branch });
    },
    save: (files) => room.byOwner((on) => room.owner.write(files, on)),
    /** Proposes, and opens the page of the gate at which that stops. */
    async openGate(agent, request) {
      const gate = await agent.gated(request);
      await room.page.visit(`/gates/${gate.gate_id}`);
      await room.page.getByRole('heading', { name: `${agent.role} wants to change your files` }).waitFor();
      return gate;
    },
    async openConflict(agent) {
      const conflict = await agent.conflicted();
      await room.page.visit(`/proposals/${conflict.proposal_id}`);
      await room.page.getByRole('heading', { name: `A conflict in the work of ${agent.role}` }).waitFor();
      return conflict;
    },
    /** Presses the button that settles a gate or a conflict, which leads back to what waits. */
    async answer(button) {
      await room.page.use(button);
      await room.page.waitForURL(/#\/$/);
    },
    card: (heading) =>
      room.page.locator('section', { has: room.page.getByRole('heading', { name: heading, exact: true }) }),
    /** The session ends, which the page learns from its next call, and the owner signs in again. */
    async loseSession() {
      await room.page.context().clearCookies();
      await room.page.getByLabel('Password').fill(PASSWORD);
      await room.page.use('Sign in');
      await room.page.locator('nav').waitFor();
    },
    async speak(language) {
      await room.page.evaluate((tag) => localStorage.setItem('language', tag), language);
      await room.page.reload();
    },
  };

  beforeAll(async () => {
    data = mkdtempSync(join(tmpdir(), 'agent-nas-test-'));
    [nasd, browser] = await Promise.all([
      startNasd({ data, host: '127.0.0.1', port: 0, name: 'home-box' }),
      launchChromium(),
    ]);
    room.owner = new User(url, readFileSync(nasd.tokenFile, 'utf8').trim());
    await room.owner.call('operator/system/first_password', { new_password: PASSWORD });
    const { link } = await room.owner.call('operator/session/link');
    room.page = await openPage(browser, url() + link, { timezoneId: zoneOfNoon() });
    await room.page.locator('nav').waitFor();
    room.page.visit = (route) => follow(room.page, route);
  });

  afterEach(async () => {
    await room.page.visit('/');
    expect(room.page.troubles.splice(0)).toEqual([]);
  });

  afterAll(async () => {
    await browser?.close();
    await nasd?.stop();
    rmSync(data, { recursive: true, force: true });
  });

  return room;
}

/** The lines of the diffs within a part of the page that go and that come. */
export function changedLines(part) {
  return part
    .locator('.line.deleted, .line.added')
    .evaluateAll((all) =>
      all.map((line) => `${line.matches('.added') ? '+' : '-'}${line.querySelector('bdi').textContent}`),
    );
}
