/** What the manual names exists in the product. */
import { existsSync, globSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Command } from 'commander';
import { expect, test } from 'vitest';
import { OPERATION_NAMES } from '../../services/api/table.ts';
import { addCommands } from '../../services/cli/commands.ts';
import { addServe } from '../../services/cli/serve.ts';
import { addTransfers } from '../../services/cli/transfers.ts';
import { CHECKOUT } from '../support/cli.ts';

const read = (path) => readFileSync(join(CHECKOUT, path), 'utf8');
const files = (...patterns) => globSync(patterns, { cwd: CHECKOUT });
const PAGES = files('README.md', 'docs/*.md');

/** Each match's first group that `exists` refuses, with its page. */
function missing(pattern, exists, pages = PAGES) {
  const found = pages.flatMap((page) => [...read(page).matchAll(pattern)].map(([, name]) => [page, name]));
  expect(found.length).toBeGreaterThan(10);
  return found.filter(([page, name]) => !exists(name, page)).map((each) => each.join(': '));
}

test('each link leads to a page, and to a heading on it', () => {
  const anchorOf = (heading) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-');
  const leads = (link, page) => {
    const [path, anchor] = link.split('#');
    const target = path ? join(dirname(page), path) : page;
    if (!existsSync(join(CHECKOUT, target))) return false;
    return !anchor || [...read(target).matchAll(/^#+ (.*)/gm)].some(([, heading]) => anchorOf(heading) === anchor);
  };
  expect(missing(/(?<!`[^`\s]*)\]\((?!https:)([^)]+)\)/g, leads, [...PAGES, 'CHANGELOG.md'])).toEqual([]);
});

test('each command exists, and takes the options that it is shown with', () => {
  const program = new Command('nas');
  for (const add of [addServe, addTransfers, addCommands]) add(program);
  const runs = (line) => {
    const words = line.split(' -- ')[0].trim().split(/ +/);
    let command = program;
    while (command.commands.length > 0 && /^[a-z][a-z-]*$/.test(words[0] ?? '')) {
      const word = words.shift();
      const next = command.commands.find((each) => [each.name(), ...each.aliases()].includes(word));
      if (!next) return command.registeredArguments.length > 0;
      command = next;
    }
    const options = [
      '--url',
      '--token-file',
      '--profile',
      '--json',
      '--help',
      ...command.options.flatMap(({ long, short }) => [long, short]),
    ];
    return words.every((word) => !word.startsWith('--') || options.includes(word));
  };
  expect(missing(/(?:`|^ *|sudo |scripts\/)nas ([a-z][^`#\n|>]*)/gm, runs)).toEqual([]);
});

test('each route and each file of the project exists', () => {
  const areas = [...new Set(OPERATION_NAMES.map((name) => name.split('/')[0]))].join('|');
  const isRoute = (name) => OPERATION_NAMES.some((each) => `${each}/`.startsWith(name.replace(/\/?$/, '/')));
  expect(missing(new RegExp(`\`(?:POST )?(?:/v1/)?((?:${areas})/[a-z_/]+)\``, 'g'), isRoute)).toEqual([]);
  const isFile = (path) => files(path, `services/${path}`).length > 0;
  const folders = 'services|test|test-vm|bench|scripts|image|hardware|ui|core|gateways|storage|transfer|api|cli|keeper';
  expect(missing(new RegExp(`\`((?:${folders})/[\\w/.-]*(?:\\.ts|/))\``, 'g'), isFile)).toEqual([]);
});

test("each button in the owner's guide has that name in the control room", () => {
  const labels = files('ui/src/lib/messages/en/*.json').flatMap((path) => Object.values(JSON.parse(read(path))));
  const isLabel = (name) => name === 'Add to Home Screen' || labels.includes(name.replaceAll('\n', ' '));
  expect(missing(/\*\*([^*]+)\*\*/g, isLabel, ['docs/owners-guide.md'])).toEqual([]);
});
