/** `nas serve --demo`: sample files, a waiting gate and a trash entry, all made as an owner and agents would make them. */
import sharp from 'sharp';
import { ApiError, Client } from '../api/client.ts';

const BUDGET = `# Household budget

## Every month

- Rent: 950
- Electricity: 70
- Internet: 35
- Groceries: about 420

## This year

- Boiler service in October
- Car insurance renews in March
`;

const FILES = {
  '/Documents/Home/Budget.md': BUDGET,
  '/Documents/Home/Budget (old copy).md': BUDGET.replace('950', '900'),
  '/Documents/Home/Boiler.md': '# Boiler\n\nIt is serviced every October. The warranty runs for five years.\n',
  '/Documents/Recipes/Gazpacho.md':
    '# Gazpacho\n\nTomatoes, a cucumber, a green pepper, garlic, bread and olive oil.\n',
  '/Documents/Shopping list.txt': 'Light bulbs\nOlive oil\nStamps\n',
  '/Documents/Meter readings.csv': 'month,electricity_kwh,water_m3\nJanuary,212,9\nFebruary,198,8\nMarch,176,9\n',
  '/Mail/Electricity.eml': 'Subject: Your new tariff\n\nFrom next month your fixed payment is 78.\n',
};

function landscape(sky: string, land: string): Promise<Buffer> {
  const scene = `<svg xmlns="http://www.w3.org/2000/svg" width="1200" height="800"><rect width="1200" height="800" fill="${sky}"/>
    <circle cx="880" cy="230" r="110" fill="#fff3c4"/><path d="M0 800V560l300-220 260 230 220-130 420 240v120z" fill="${land}"/></svg>`;
  return sharp(Buffer.from(scene)).jpeg().toBuffer();
}

async function agent(owner: Client, role: string, paths: string[]): Promise<Client> {
  const grants = paths.map((path) => ({ path, actions: ['write' as const, 'propose' as const] }));
  return new Client(owner.url, (await owner.call('operator/leases/create', { role, grants, ttl: '30d' })).token);
}

/** Returns the id of the gate that the proposal opens. */
async function proposeToGate(client: Client, intent: string): Promise<string> {
  const error: unknown = await client.call('proposals/create', { intent }).catch((thrown: unknown) => thrown);
  if (error instanceof ApiError && error.body.code === 'gate_required') return String(error.body.details.gate_id);
  throw new Error('The demo expected a gate.', { cause: error });
}

/** False, with nothing changed, if the box is not new. */
export async function fillWithDemo(owner: Client): Promise<boolean> {
  if ((await owner.call('operator/commits/list', { limit: 1 })).commits.length) return false;
  const { branch } = await owner.call('branches/create', { name: `demo/${Date.now()}`, kind: 'personal' });
  const photos = {
    '/Photos/Morning.jpg': await landscape('#9fd3f5', '#4d8b5a'),
    '/Photos/Evening.jpg': await landscape('#f2a56b', '#5b4a74'),
  };
  for (const [path, bytes] of Object.entries({ ...FILES, ...photos }))
    await owner.call('files/write', {
      branch,
      path,
      content: Buffer.from(bytes).toString('base64'),
      encoding: 'base64',
    });
  await owner.call('proposals/create', { branch, intent: 'Add the sample files' });
  await owner.call('branches/discard', { branch });
  await owner.call('operator/labels/set', { path: '/Mail', labels: ['external'] });

  const tidy = await agent(owner, 'tidy', ['/Documents']);
  await tidy.call('files/delete', { path: '/Documents/Shopping list.txt' });
  const gate_id = await proposeToGate(tidy, 'Remove a shopping list that is done');
  await owner.call('operator/gates/approve', {
    gate_id,
    commit: (await owner.call('operator/gates/show', { gate_id })).commit,
  });

  const bookkeeper = await agent(owner, 'bookkeeper', ['/Documents', '/Mail']);
  const path = '/Documents/Home/Budget.md';
  await bookkeeper.call('files/read', { path });
  await bookkeeper.call('memory/remember', {
    title: 'Budget',
    content: 'The budget lists monthly costs in whole euros.',
    sources: [path],
  });
  await bookkeeper.call('files/read', { path: '/Mail/Electricity.eml' });
  await bookkeeper.call('files/edit', {
    path,
    old_text: 'Electricity: 70',
    new_text: 'Electricity: 78, on the new tariff',
  });
  await bookkeeper.call('files/delete', { path: '/Documents/Home/Budget (old copy).md' });
  await proposeToGate(bookkeeper, 'Update the budget for the new electricity tariff, and remove the old copy');
  return true;
}
