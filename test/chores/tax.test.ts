import { expect, onTestFinished, test } from 'vitest';
import { sample } from '../../bench/chores/household.ts';
import { startBox } from '../support/box.ts';
import { connectMcp } from '../support/mcp.ts';

const BANK = [
  'Umsätze Girokonto;;',
  '',
  'Datum;Empfänger;Betrag',
  '03.02.2025;Bäckerei Schön;-4,20',
  '15.03.2025;Steuerbüro Müller für die Erklärung;-489,90',
  '01.04.2025;Möbelhaus Süd;-1.250,00',
  '',
].join('\r\n');

const SOURCES = [
  ['/Scans/scan0042.pdf', sample('media/wage-statement.pdf'), 'how much income tax was withheld in 2025?', '7,412.80'],
  ['/Money/income-2025.xlsx', sample('documents/income-2025.xlsx'), 'gross income', '48,250.00'],
  ['/Mail/thanks.eml', sample('documents/donation.eml'), 'donation total', '350.00 EUR'],
  ['/Money/export.csv', Buffer.from(BANK, 'latin1'), 'Steuerbüro', '-489,90'],
  ['/Downloads/receipts.zip', sample('documents/receipts.zip'), 'childcare fees', '2,160.00 EUR'],
];

test(
  'a tax folder is gathered from five kinds of source, each figure with a pointer that resolves',
  { timeout: 180_000 },
  async () => {
    const box = await startBox();
    await box.import({ ...Object.fromEntries(SOURCES), '/Notes/shopping.md': 'Milk and bread.\n' });
    const waiting = async () => (await box.owner.call('operator/search/status')).merges_waiting;
    await expect.poll(waiting, { timeout: 120_000 }).toBe(0);
    const { client, use } = await connectMcp(box.url(), (await box.agent()).token);
    onTestFinished(() => client.close());

    const lines = [];
    for (const [path, , query, figure] of SOURCES) {
      const { hits } = await use('nas_search', { query });
      const hit = hits.slice(0, 2).find((each) => each.path === path);
      expect(hit, query).toMatchObject({ snippet: expect.stringContaining(figure) });
      expect(hit.recognised ?? false).toBe(path.startsWith('/Scans'));
      lines.push(`- ${query}: ${figure} <${hit.pointer}>\n`);
    }
    const steps = [
      ...SOURCES.map(([from]) => ({ action: 'copy', from, to: '/Tax 2025/' })),
      { path: '/Tax 2025/Figures.md', content: lines.join('') },
    ];
    expect(await use('nas_write', { action: 'batch', steps })).toMatchObject({ count: 6 });
    expect(await use('nas_propose', { intent: 'Gather the tax papers' })).toMatchObject({ status: 'merged' });

    const cited = [...(await box.owner.read('/Tax 2025/Figures.md')).matchAll(/<(nas:.*#L\d+-L\d+)>/g)];
    for (const [at, [path, bytes, , figure]] of SOURCES.entries()) {
      expect(await box.owner.bytes(`/Tax 2025/${path.split('/').at(-1)}`)).toEqual(bytes);
      const found = { verified: true, changed_since: false, content: expect.stringContaining(figure) };
      expect(await use('nas_read', { path: cited[at][1] })).toMatchObject(found);
      expect(await box.owner.call('evidence/resolve', { pointer: cited[at][1] })).toMatchObject(found);
    }
  },
);
