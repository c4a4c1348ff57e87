/** The words of the charts and diagrams in Office files, which are parts of their own. */
import { aside, oneLine } from './notation.ts';
import { targets, type Package, type Relation } from './package.ts';
import { all, rawText, type Element } from './xml.ts';

export const wordsOfDrawing = (part: Element | undefined): string[] =>
  all(part, 'p')
    .map((paragraph) => oneLine(all(paragraph, 't').map(rawText).join('')))
    .filter(Boolean);

function seriesOf(series: Element): string {
  const [name = [], labels = [], values = []] = ['tx', 'cat', 'val'].map((part) =>
    all(
      series.children.find((each) => each.name === part),
      'v',
    ).map(rawText),
  );
  return `${name.join(' ')}: ${values.map((value, at) => `${labels[at] ?? ''} ${value}`.trim()).join(', ')}`;
}

export async function drawingsOf(file: Package, relations: Map<string, Relation>): Promise<string[]> {
  const found: string[] = [];
  for (const name of targets(relations, 'diagramData'))
    found.push(aside('Diagram', wordsOfDrawing(await file.xml(name)).join('; ')));
  for (const name of targets(relations, 'chart')) {
    const chart = await file.xml(name);
    found.push(aside('Chart', [...wordsOfDrawing(chart), ...all(chart, 'ser').map(seriesOf)].join('; ')));
  }
  return found.filter(Boolean);
}
