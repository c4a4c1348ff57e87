/** Four chores of a household: the files, the calls that an agent makes, and the files as they must be afterwards. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';

export type Files = Record<string, string | Buffer>;

export interface Chore {
  before: Files;
  after: Files;
  /** Tools and their arguments, without the proposal. */
  calls: [string, Record<string, unknown>][];
  checks?: string[];
  gates?: true;
}

export const sample = (name: string): Buffer => readFileSync(join(import.meta.dirname, '../../test/samples', name));

const two = (number: number): string => String(number).padStart(2, '0');
const range = (length: number): number[] => Array.from({ length }, (_, index) => index);

/** What exiftool wrote, with another date in its place. */
export function photo(taken: string, kind = 'jpg'): Buffer {
  const bytes = sample(`media/photo.${kind}`).toString('latin1');
  return Buffer.from(bytes.replace(/\d{4}:\d\d:\d\d \d\d:\d\d:\d\d/g, taken), 'latin1');
}

function sortPhotos(count: number): Chore {
  const [before, after]: [Files, Files] = [{}, {}];
  for (const index of range(count)) {
    const [year, month] = [2019 + (index % 6), two(1 + ((index >> 3) % 12))];
    const name = `IMG_${1000 + index}.${index % 5 ? 'JPG' : 'HEIC'}`;
    const taken = `${year}:${month}:${two(1 + (index % 28))} 23:${two(index % 60)}:${two(Math.floor(index / 60) % 60)}`;
    const bytes = photo(taken, index % 5 ? 'jpg' : 'heic');
    before[`/Photos/Camera/${index % 3}00APPLE/${name}`] = after[`/Photos/${year}/${month}/${name}`] = bytes;
  }
  before['/Photos/Camera/phone.mov'] = after['/Photos/2025/01/phone.mov'] = sample('media/phone.mov');
  before['/Photos/Camera/notes.txt'] = after['/Photos/Camera/notes.txt'] = 'From the old phone.\n';
  const move = { action: 'move', from: '/Photos/Camera', glob: '**/*.{jpg,heic,mov}', to: '/Photos/{year}/{month}' };
  return { before, after, calls: [['nas_write', move]] };
}

function tagNotes(count: number): Chore {
  const [before, after]: [Files, Files] = [{}, {}];
  const matters = [
    ['', '---\ntags: [recipe]\n---\n'],
    ['---\ntitle: Soup\n---\n', '---\ntitle: Soup\ntags: [recipe]\n---\n'],
    ['---\ntags:\n  - winter\nserves: 4\n---\n', '---\ntags:\n  - winter\n  - recipe\nserves: 4\n---\n'],
    ['---\ntags: [quick, "no oven"]\n---\n', '---\ntags: [quick, "no oven", recipe]\n---\n'],
    ['---\ntags: quick\n---\n', '---\ntags: [quick, recipe]\n---\n'],
  ];
  for (const index of range(count)) {
    const path = `/Vault/Recipes/${index % 4}/Dish ${index}.md`;
    const saved = (matter: string): string =>
      `${matter}# Dish ${index}\n\nStir for ${index} minutes.\n`.replaceAll('\n', index % 7 ? '\n' : '\r\n');
    const [was = '', is = ''] = matters[index % matters.length] ?? [];
    [before[path], after[path]] = [saved(was), saved(is)];
  }
  const prepend = { action: 'prepend', path: '/Vault/Recipes', glob: '**/*.md', content: '---\ntags: [recipe]\n---\n' };
  return { before, after, calls: [['nas_write', prepend]] };
}

function renameNote(count: number): Chore {
  const links = [
    ['[[Plan]]', '[[Raised beds (2027)]]'],
    ['[[plan|the plan]] and ![[Plan#Beds]]', '[[Raised beds (2027)|the plan]] and ![[Raised beds (2027)#Beds]]'],
    ['[beds](../Projects/Plan.md#beds "Beds")', '[beds](../Garden/Raised%20beds%20%282027%29.md#beds "Beds")'],
    ['[[Projects/Plan#^ab12]]', '[[Garden/Raised beds (2027)#^ab12]]'],
    ['[it][p]\n\n[p]: <../Projects/Plan.md>', '[it][p]\n\n[p]: <../Garden/Raised beds (2027).md>'],
    ['`[[Plan]]`, [[Plan B]] and the Plan', '`[[Plan]]`, [[Plan B]] and the Plan'],
  ];
  const others = {
    '/Vault/.obsidian/app.json': '{}',
    '/Vault/Projects/Plan B.md': 'Pave it.\n',
    '/Vault/Projects/beds.png': sample('media/photo.png'),
  };
  const before: Files = { ...others, '/Vault/Projects/Plan.md': '# Beds\n\n![](beds.png)\n' };
  const after: Files = { ...others, '/Vault/Garden/Raised beds (2027).md': '# Beds\n\n![](../Projects/beds.png)\n' };
  for (const index of range(count)) {
    const path = `/Vault/Daily/Day ${index}.md`;
    const [was, is] = links[index % links.length] ?? [];
    [before[path], after[path]] = [`Day ${index}: see ${was}\n`, `Day ${index}: see ${is}\n`];
  }
  const move = {
    action: 'move',
    from: '/Vault/Projects/Plan.md',
    to: '/Vault/Garden/Raised beds (2027).md',
    update_links: true,
  };
  return { before, after, calls: [['nas_write', move]], checks: ['links'] };
}

function removeDuplicates(count: number): Chore {
  const [before, after]: [Files, Files] = [{}, {}];
  for (const index of range(count)) {
    const [path, text] = [`/Papers/Bills/bill ${index}.txt`, `Bill ${index}: ${index * 7} EUR\n`];
    before[path] = after[path] = text;
    if (index % 4 === 0) before[`/Papers/Bills/bill ${index} (1).txt`] = text;
    if (index % 6 === 0) before[`/Papers/Downloads/b${index}.txt`] = text;
  }
  for (const path of ['/Papers/a/.keep', '/Papers/b/.keep']) before[path] = after[path] = '';
  const calls: Chore['calls'] = [
    ['nas_list', { path: '/Papers', duplicates: true }],
    ['nas_write', { action: 'delete', path: '/Papers', duplicates: true }],
  ];
  return { before, after, calls, gates: true };
}

export const CHORES: Record<string, () => Chore> = {
  'Sorting 2,000 photos into years and months': () => sortPhotos(2000),
  'Tagging 500 notes': () => tagNotes(500),
  'Renaming a note that 100 others link to': () => renameNote(120),
  'Removing 200 duplicates among 680 files': () => removeDuplicates(480),
};
