/** A box that a family has lived in, for the tour of every page and the pictures of the owner's guide. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { startBox } from '../support/box.ts';
import { PASSWORD } from '../support/browser.ts';
import { CHECKOUT } from '../support/cli.ts';
import { freePort } from '../support/mount.ts';
import { photograph } from '../support/photographs.ts';

const sample = (name) => readFileSync(join(CHECKOUT, 'test/samples', name));
const DAYS = { '2026:08:15': 7, '2026:08:02': 3, '2026:05:23': 6, '2025:12:25': 4, '2024:07:06': 5, '2022:04:17': 4 };
const BUDGET =
  '# Household budget\n\n## Every month\n\n- Rent: 950\n- Electricity: 70\n- Internet: 35\n\n## This year\n\n- Boiler service in October\n';

async function album() {
  const shots = Object.entries(DAYS).flatMap(([day, count]) =>
    Array.from({ length: count }, (_, at) => `${day} ${20 - at}:00:00`),
  );
  const named = shots.map(async (taken, at) => [
    `/Photos/${at < 10 ? 'Summer in the mountains' : 'Camera'}/IMG_${2041 + at}.jpg`,
    await photograph(at + Math.floor(at / 10) * 3, taken),
  ]);
  return Object.fromEntries(await Promise.all(named));
}

export async function familyBox() {
  const box = await startBox({ smbPort: await freePort() });
  const { owner } = box;
  await box.import({
    ...(await album()),
    '/Documents/Budget.md': BUDGET,
    '/Documents/Budget (old copy).md': BUDGET.replace('950', '900'),
    '/Documents/Income 2025.xlsx': sample('documents/income-2025.xlsx'),
    '/Documents/Lease.docx': sample('documents/lease.docx'),
    '/Documents/Receipts.zip': sample('documents/receipts.zip'),
    '/Documents/Wage statement.pdf': sample('media/wage-statement.pdf'),
    '/Documents/Bills/Water bill.pdf': sample('media/water-bill.pdf'),
    '/Documents/Mail/Donation.eml': sample('documents/donation.eml'),
    '/Documents/Recipes/Gazpacho.md': '# Gazpacho\n\nTomatoes, a cucumber, garlic, olive oil and cold water.\n',
    '/Documents/Shopping list.txt': 'Light bulbs\nOlive oil\nStamps\n',
    '/Documents/Blurred.jpg': await photograph(3, '2026:03:01 10:00:00'),
    '/Ana/Hike.jpg': await photograph(6, '2026:06:01 10:00:00'),
    '/Ana/Old plan.md': '# Plan\n\nCarry water.\n',
    '/Ana/Water plants.md': '# Plants\n\nOn Sundays.\n',
  });
  await owner.call('operator/people/add', { name: 'ana', folders: ['/Ana'], new_password: PASSWORD });
  await owner.call('operator/snapshots/create', { name: 'Before tidying' });
  await box.byOwner((on) =>
    owner.call('files/batch', {
      ...on,
      steps: ['/Documents/Shopping list.txt', '/Documents/Blurred.jpg', '/Ana/Old plan.md'].map((path) => ({
        action: 'delete',
        path,
      })),
    }),
  );
  const hire = (role, path) => box.agent({ role, grants: [{ path, actions: ['write', 'propose'] }], ttl: '90d' });

  const bookkeeper = await hire('bookkeeper', '/Documents');
  const path = '/Documents/Budget.md';
  await bookkeeper.call('files/edit', { path, old_text: 'Internet: 35', new_text: 'Internet: 32' });
  await bookkeeper.propose({ intent: 'Enter the new price of the internet' });
  await bookkeeper.call('files/edit', {
    path,
    old_text: 'Electricity: 70',
    new_text: 'Electricity: 78, on the new tariff',
  });
  await bookkeeper.delete('/Documents/Budget (old copy).md');
  const budget = await bookkeeper.gated({ intent: 'Update the budget for the new tariff, and remove the old copy' });

  const sorter = await hire('photo-helper', '/Photos');
  await sorter.call('files/move', { from: '/Photos/Camera', glob: '*.jpg', to: '/Photos/{year}' });
  await sorter.delete('/Photos/Summer in the mountains/IMG_2050.jpg');
  const sorting = await sorter.gated({ intent: 'File the camera roll by year, and delete one poor shot' });

  const cook = await hire('cook', '/Documents/Recipes');
  const recipe = (oil) => ({
    '/Documents/Recipes/Gazpacho.md': `# Gazpacho\n\nTomatoes, a cucumber, garlic, ${oil} and cold water.\n`,
  });
  await cook.write(recipe('50 ml of olive oil'));
  await box.save(recipe('plenty of olive oil'));
  const conflict = await cook.conflicted();

  await expect
    .poll(async () => (await owner.call('operator/search/status')).merges_waiting, { timeout: 120_000 })
    .toBe(0);
  await box.core().photos.date();
  return { box, budget, sorting, conflict, lease: bookkeeper.lease };
}
