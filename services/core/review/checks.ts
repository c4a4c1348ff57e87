/** What a proposal's files are tested for, as they would be in main. A finding tells its lease nothing from outside. */
import { posix } from 'node:path';
import { unescape } from 'node:querystring';
import { buffer } from 'node:stream/consumers';
import { staysBehind, type Change } from '../catalog/changes.ts';
import type { Contents } from '../catalog/contents.ts';
import type { Entry } from '../catalog/entry.ts';
import type { TreeState } from '../catalog/tree.ts';
import { HEAD_BYTES, kindOf } from '../formats/kinds.ts';
import { LIMITS } from '../base/limits.ts';
import { keyOf, parentOf, repositoryOf, type PathKey, type TreePath } from '../base/paths.ts';
import { Unreadable, type Sandbox } from '../formats/sandbox/sandbox.ts';
import { decodeText } from '../base/text.ts';
import type { Scope } from '../trust/scope.ts';
import { LinkCheck } from './link-check.ts';
import { Carried } from './policy/carried.ts';
import { each } from '../../storage/slices.ts';

export const CHECKS = ['links', 'schema', 'secrets'] as const;
export type CheckName = (typeof CHECKS)[number];

export interface Finding {
  path: string;
  line?: number;
  message: string;
  /** With `values`, the same for a page to say in its reader's language. Earlier releases stored none. */
  code?: string;
  values?: Record<string, string>;
}

export interface CheckResult {
  name: CheckName;
  passed: boolean;
  required: boolean;
  /** The first few. */
  findings: Finding[];
}

export interface CheckInput {
  effects: Change[];
  /** Main as it is, and as the merge would leave it. */
  main: TreeState;
  merged: TreeState;
  scope: Scope;
  contents: Contents;
  sandbox: Sandbox;
  requested: CheckName[];
  /** What the policy demands of a path. */
  demands: (key: PathKey) => { checks: CheckName[]; schemas: TreePath[] };
}

type Problem = Omit<Finding, 'path'>;
type Check = (entry: Entry, before: Entry | undefined, input: CheckInput) => Promise<Problem[]>;

const MOST_FINDINGS = 20;
const UNTOLD = { message: "does not fit the owner's schema", rule: 'hidden', wanted: '' };

async function textOf(entry: Entry, contents: Contents): Promise<string> {
  if (entry.size > LIMITS.textBytes) throw new Unreadable(`it is over ${LIMITS.textBytes} bytes`);
  const bytes = await contents.load(entry);
  return decodeText(bytes)?.text ?? bytes.toString();
}

/** The entry that a reference in a file leads to, if the lease can see it. */
function referredTo(from: Entry, reference: string, { merged, scope }: CheckInput): Entry | undefined {
  const entry = merged.get(keyOf(posix.resolve(parentOf(from.path), unescape(reference)) as TreePath));
  return entry && scope.sees(entry) ? entry : undefined;
}

const schema: Check = async (entry, _before, input) => {
  const { sandbox, contents, scope, main } = input;
  if (!/\.(jsonc?|geojson|ya?ml|toml)$/i.test(entry.key)) return [];
  const dataOf = async (file: Entry): Promise<{ name: string; text: string }> => ({
    name: file.key.toLowerCase(),
    text: await textOf(file, contents),
  });
  const data = await dataOf(entry);
  const { error, line, schema: named } = await sandbox.run('syntax', () => [data]);
  const format = /\.ya?ml$/.test(data.name) ? 'YAML' : data.name.endsWith('.toml') ? 'TOML' : 'JSON';
  if (error) return [{ line, message: error, code: 'syntax', values: { format } }];
  // The policy's schemas are taken from main as it is, so that a proposal cannot loosen its own test.
  const schemas = input.demands(entry.key).schemas.map((path) => main.get(keyOf(path)));
  if (named && !URL.canParse(named)) {
    const own = referredTo(entry, named, input);
    schemas.push(own && scope.allows('read', own.key) ? own : undefined);
  }
  const problems: Problem[] = [];
  for (const file of schemas) {
    if (file?.type !== 'file') return [{ message: 'Its schema was not found.', code: 'no_schema' }];
    if (file.key === entry.key) continue;
    for (const misfit of await sandbox.run('validate', async () => [data, await dataOf(file)])) {
      const { message, rule, wanted } = scope.allows('read', file.key) ? misfit : UNTOLD;
      problems.push({ message: `${misfit.at} ${message}.`, code: 'schema', values: { at: misfit.at, rule, wanted } });
    }
  }
  return problems;
};

const secrets: Check = async (entry, before, { sandbox, contents }) => {
  const head = await (entry.size > LIMITS.textBytes
    ? buffer(await contents.open(entry, { start: 0, end: HEAD_BYTES - 1 }))
    : contents.load(entry));
  const { kind, textual } = await kindOf(entry.path, head.subarray(0, HEAD_BYTES));
  if (kind !== 'text' && !textual) return [];
  // What a file brings along to a new path is new there.
  const earlier =
    before?.key === entry.key && before.type === 'file' && before.size <= LIMITS.textBytes ? before : undefined;
  const found = await sandbox.run('secrets', async () => [
    await textOf(entry, contents),
    earlier ? await textOf(earlier, contents) : '',
    posix.extname(entry.key).toLowerCase(),
  ]);
  return found.map(({ kind, line }) => ({
    line,
    message: `This looks like a credential (${kind}).`,
    code: 'credential',
    values: { kind },
  }));
};

/** A requested check covers every changed file, and a required one those for which the policy requires it. Links are also followed into the files that go or move. */
export async function runChecks(input: CheckInput): Promise<CheckResult[]> {
  const results: CheckResult[] = [];
  const files: { before?: Entry; after: Entry; required: CheckName[] }[] = [];
  const departures: { before: Entry; required: CheckName[] }[] = [];
  const links = new LinkCheck(input);
  const run: Record<CheckName, Check> = { links: (after, before) => links.of(after, before), schema, secrets };
  const include = ({ before, after }: Change): boolean => {
    if (before && before.key !== after?.key) departures.push({ before, required: input.demands(before.key).checks });
    if (after?.type === 'file' && !repositoryOf(after.key))
      files.push({ before, after, required: input.demands(after.key).checks });
    return false;
  };
  await each(input.effects, (change) => staysBehind(change) || include(change));
  await (await Carried.by(input.effects, input.merged)).some(include);
  for (const name of CHECKS) {
    const requested = input.requested.includes(name);
    const left = name === 'links' ? departures : [];
    const required = [...files, ...left].some((file) => file.required.includes(name));
    if (!requested && !required) continue;
    const checked = files.filter((file) => requested || file.required.includes(name));
    const gone = left.flatMap((file) => (requested || file.required.includes(name) ? file.before : []));
    for await (const note of links.others(gone, checked)) checked.push({ ...note, required: [] });
    const findings: Finding[] = [];
    for (const { before, after } of checked) {
      if (findings.length >= MOST_FINDINGS) break;
      // The owner may have resolved a conflict by following a file to where this lease cannot see.
      const path = input.scope.sees(after) ? after.path : '(moved)';
      try {
        for (const problem of await run[name](after, before, input)) findings.push({ path, ...problem });
      } catch (error) {
        if (!(error instanceof Unreadable)) throw error;
        findings.push({ path, message: `It could not be checked: ${error.message}.`, code: 'unchecked' });
        // The check has failed already, and more such files would only hold the sandbox.
        if (error.pastLimit) break;
      }
    }
    results.push({ name, required, passed: findings.length === 0, findings: findings.slice(0, MOST_FINDINGS) });
  }
  return results;
}
