import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { AxeBuilder } from '@axe-core/playwright';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { launchChromium } from '../../bench/chromium.ts';

export const PASSWORD = 'correct horse battery';
const PHONE = { width: 360, height: 740 };
const DESKTOP = { width: 1280, height: 860 };

export { launchChromium };

/** A page with shorthands. `troubles` gathers script errors, CSP violations and requests that leave the box. */
export async function openPage(browser, address, { timeout = 15_000, ...options } = {}) {
  const context = await browser.newContext({ viewport: DESKTOP, locale: 'en-GB', ...options });
  const page = await context.newPage();
  const { origin } = new URL(address);
  const troubles = [];
  page.setDefaultTimeout(timeout);
  page.on('pageerror', (error) => troubles.push(String(error)));
  page.on('dialog', (dialog) => (troubles.push(`A script ran: ${dialog.message()}`), dialog.dismiss()));
  page.on(
    'console',
    (message) => /Content Security Policy|svelte-i18n/.test(message.text()) && troubles.push(message.text()),
  );
  page.on('request', (request) => request.url().startsWith(origin) || troubles.push(request.url()));
  await page.goto(address);

  /** The topmost dialog, or else the page, at the moment of each try. */
  const front = page.locator('xpath=(//body | //dialog)[last()]');
  /** A busy button may be about to open a dialog with one of the same name. */
  const named = (name) =>
    front
      .getByRole('button', { name, exact: true })
      .or(front.getByRole('link', { name, exact: true }))
      .and(page.locator(':not([aria-busy=true])'));
  return Object.assign(page, {
    troubles,
    /** As a typed address does, it loads the page. SvelteKit would do that by itself, at a moment that nobody awaits. */
    async visit(route) {
      // While it starts, it writes back the address that it began with.
      await page.locator('main').waitFor({ state: 'attached' });
      await page.evaluate((hash) => location.hash === hash || history.pushState(null, '', hash), `#${route}`);
      await page.reload();
      await page.locator('main').waitFor({ state: 'attached' });
    },
    see: (text) => page.getByText(text).first().waitFor(),
    use: (name) => named(name).first().click(),
    enter: (label, text) => front.getByLabel(label).first().fill(text),
    tick: (label) => front.getByLabel(label, { exact: true }).first().click(),
    async choosePassword(submit) {
      await page.enter(/^Password/, PASSWORD);
      await page.enter('Type it again', PASSWORD);
      await page.use(submit);
      await page.see('Your recovery code');
      const code = await page.locator('pre').innerText();
      await page.inspect('recovery');
      await page.tick('I have written it down');
      await page.use('Continue');
      return code;
    },
    /** At both widths, and in both themes. With SCREENSHOTS=DIR it also keeps pictures. */
    async inspect(name, themes = ['dark', 'light']) {
      for (const [size, colorScheme] of [
        [PHONE, themes[0]],
        [DESKTOP, themes[1]],
      ]) {
        await page.setViewportSize(size);
        await page.emulateMedia({ colorScheme });
        await page.waitForFunction(() => !document.querySelector('.waiting'));
        const { violations } = await new AxeBuilder({ page })
          .setLegacyMode()
          .options({ resultTypes: ['violations'], preload: false })
          .analyze();
        const serious = violations.filter(({ impact }) => ['serious', 'critical'].includes(impact));
        expect(
          serious.map(({ id, nodes }) => `${id}: ${nodes[0].html}`),
          `${name} at ${size.width}`,
        ).toEqual([]);
        expect(await page.evaluate(() => document.documentElement.scrollWidth), name).toBeLessThanOrEqual(size.width);
        if (!process.env.SCREENSHOTS) continue;
        mkdirSync(process.env.SCREENSHOTS, { recursive: true });
        const height = await page.evaluate(() =>
          document.querySelector('dialog') ? 0 : document.documentElement.scrollHeight,
        );
        await page.setViewportSize({ ...size, height: Math.max(size.height, Math.min(height, 2600)) });
        await page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}-${size.width}.png`) });
      }
      await page.setViewportSize(DESKTOP);
    },
  });
}

/** Call it once, at the top of a test file. A page's troubles fail its test. */
export function inChromium() {
  let browser;
  beforeAll(async () => (browser = await launchChromium()) && undefined);
  afterAll(() => browser.close());

  async function open(address, options) {
    const page = await openPage(browser, address, options);
    onTestFinished(async () => {
      await page.context().close();
      expect(page.troubles).toEqual([]);
    });
    return page;
  }

  async function signedIn(box, route = '/', options = {}) {
    await box.owner.call('operator/system/first_password', { new_password: PASSWORD });
    const { link } = await box.owner.call('operator/session/link');
    const page = await open(box.url() + link, options);
    await page.locator('nav').waitFor();
    await page.visit(route);
    return page;
  }

  return { open, signedIn };
}
