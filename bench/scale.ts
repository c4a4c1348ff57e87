/** A tree of a million files, against one of ten thousand. */
import { mkdirSync, mkdtempDisposableSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { atMost, median, samplePath, sampler, timed, under, type Row } from './measure.ts';
import { edit, importInto, lease, serve, type Server } from './server.ts';

const [PARTS, PART_FILES, SMALL_FILES] = [10, 100_000, 10_000];

/** Every file has one line of its own. */
function writePart(dir: string, part: number, files: number, pathOf = samplePath): string {
  for (let index = 0; index < files; index++) {
    const file = join(dir, pathOf(index));
    if (index % 100 === 0) mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, `Note ${index} of part ${part}.\n`);
  }
  return dir;
}

async function pageTimes({ client }: Server, path: string): Promise<number[]> {
  const pages = client.pages('files/list', { path, limit: 1000 });
  const times = [];
  for (let page = 0; page < PART_FILES / 1000; page++) times.push(await timed(() => pages.next()));
  return times;
}

export async function benchScale(): Promise<Row[]> {
  using dir = mkdtempDisposableSync(join(tmpdir(), 'agent-nas-bench-'));
  const at = (name: string): string => join(dir.path, name);
  await using large = await serve(at('large'));
  const imports: number[] = [];
  for (let part = 0; part < PARTS; part++) {
    const isFlat = part === PARTS - 1;
    const folder = writePart(
      at(isFlat ? 'flat' : 'part'),
      part,
      PART_FILES,
      isFlat ? (index) => `f${index}.md` : samplePath,
    );
    imports.push(await timed(() => importInto(large, folder, part ? `/part-${part}` : '/')));
    console.error(
      `${(part + 1) * PART_FILES} files, the last ${PART_FILES} in ${Math.round((imports[part] ?? 0) / 1000)} s.`,
    );
  }
  await using small = await serve(at('small'));
  await importInto(small, writePart(at('few'), 0, SMALL_FILES));

  const { sample, of } = sampler();
  for (let round = 0; round < 35; round++) {
    for (const [name, server] of Object.entries({ large, small })) {
      const agent = await lease(server);
      await sample(`${name} branch`, () => agent.call('branches/create', { name: `bench/${round}` }));
      await edit(agent);
      await sample(`${name} diff`, () => agent.call('branches/diff', { patch: true }));
      await sample(`${name} merge`, () => agent.call('proposals/create'));
    }
  }
  const pages = await pageTimes(large, `/part-${PARTS - 1}`);
  const scaling = (what: string, name: string): Row =>
    atMost(`${what}, 1,000,000 files`, of(`large ${name}`), '10,000 files', of(`small ${name}`), 1.5);
  const seconds = (part: number): number => (imports[part] ?? NaN) / 1000;
  return [
    scaling('A branch', 'branch'),
    scaling('A 10-file diff', 'diff'),
    scaling('A 10-file merge', 'merge'),
    under('Most memory, import included', large.megabytes('VmHWM'), 400, 'MB'),
    atMost('Import and index, the ninth 100,000', seconds(8), 'the first', seconds(0), 1.5, 's'),
    atMost(
      'A page of a folder of 100,000, last ten',
      median(pages.slice(-10)),
      'first ten',
      median(pages.slice(0, 10)),
      1.5,
    ),
  ];
}
