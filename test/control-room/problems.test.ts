/** Whatever the box refuses a person, the control room can say in their language. */
import { globSync } from 'node:fs';
import ts from 'typescript';
import { expect, test } from 'vitest';
import { ApiError } from '../../services/api/client.ts';
import { OPERATION_NAMES, OPERATIONS } from '../../services/api/table.ts';
import { ERRORS } from '../../services/core/base/errors.ts';
import { OBSTACLES } from '../../services/protocol/verbs.ts';
import { startBox } from '../support/box.ts';
import { CHECKOUT } from '../support/cli.ts';
import { en, read, valuesIn } from '../support/messages.ts';

const filesOf = (glob) => globSync(glob, { cwd: CHECKOUT }).filter((file) => !file.endsWith('.test.ts'));

const namesIn = (node) =>
  ts.isConditionalExpression(node)
    ? [node.whenTrue, node.whenFalse].flatMap(namesIn)
    : ts.isStringLiteral(node) && /^[a-z\d_]+$/.test(node.text)
      ? [node.text]
      : [];

/** Each object that is written with `problem: 'name'` or `stage: 'name'`, and the values written beside it. */
function declared(family, globs) {
  return filesOf(globs).flatMap((file) => {
    const text = read(file);
    if (!text.includes(`${family}:`)) return [];
    const scripts = file.endsWith('.svelte') ? (text.match(/\{\s*problem:[^}]*\}/g) ?? []) : [];
    const code = file.endsWith('.svelte') ? scripts.map((object) => `(${object});`).join('\n') : text;
    const found = [];
    const visit = (node) => {
      if (ts.isPropertyAssignment(node) && node.name.text === family) {
        const values = node.parent.properties.map(({ name }) => name?.text);
        found.push(...namesIn(node.initializer).map((name) => ({ file, key: `${family}.${name}`, values })));
      }
      ts.forEachChild(node, visit);
    };
    visit(ts.createSourceFile(file, code, ts.ScriptTarget.Latest, true));
    return found;
  });
}

test.each([
  ['problem', ['services/**/*.ts', 'ui/src/**/*.{ts,svelte}']],
  ['stage', ['services/{keeper,transfer}/**/*.ts']],
])('every %s has a message that uses only the values it carries, and no message is left over', (family, globs) => {
  const all = declared(family, globs);
  const faults = all.flatMap(({ file, key, values }) =>
    key in en
      ? valuesIn(en[key]).flatMap((name) => (values.includes(name) ? [] : `${file}: ${key} lacks ${name}`))
      : `${file}: ${key} has no message`,
  );
  const unused = Object.keys(en).filter((key) => key.startsWith(`${family}.`) && !all.some((each) => each.key === key));
  expect([...new Set(faults), ...unused.map((key) => `${key} is unused`)]).toEqual([]);
});

test('every code has a message', () => {
  const keys = [
    ...Object.keys(ERRORS).map((code) => `error.${code}`),
    ...OBSTACLES.map((code) => `disks.obstacle.${code}`),
    ...OPERATIONS['operator/alerts/list'].output.shape.alerts.element.shape.kind.options.map((kind) => `alert.${kind}`),
  ];
  expect(keys.filter((key) => !(key in en))).toEqual([]);
});

/** Well formed for some field, and naming nothing that the box has. None is an address that the box would call. */
const PLAUSIBLE = ['nothing', '/nothing', 1, '2d', true, ['nothing'], [{ path: '/nothing', actions: ['read'] }], {}];
const BAD = [undefined, '', ' ?* ', '../x', 'x'.repeat(5000), -1, 0.5, [], 'nothing'];

function requestsFor({ input: { shape } }) {
  const parses = (schema, value) => {
    try {
      return schema.safeParse(value).success;
    } catch {
      return false;
    }
  };
  const fields = Object.entries(shape).filter(([name]) => !['tree', 'idempotency_key'].includes(name));
  const base = Object.fromEntries(
    fields.map(([name, schema]) => [
      name,
      [undefined, ...(schema.options ?? []), ...PLAUSIBLE].find((value) => parses(schema, value)),
    ]),
  );
  return [base, ...fields.flatMap(([name]) => BAD.map((value) => ({ ...base, [name]: value })))];
}

test("each refusal of bad input on the operator's routes names a problem, with the values that its message needs", async () => {
  const box = await startBox();
  const faults = new Set();
  const problems = new Set();
  for (const name of OPERATION_NAMES.filter((each) => /^(operator|session|system)\//.test(each))) {
    for (const request of requestsFor(OPERATIONS[name])) {
      const error = await box.owner.client.call(name, request).catch((thrown) => thrown);
      if (!(error instanceof ApiError)) continue;
      const { details } = error.body;
      const key = `problem.${details.problem}`;
      problems.add(key);
      if (!(key in en) || valuesIn(en[key]).some((value) => details[value] === undefined))
        faults.add(`${name}: ${error.message.slice(0, 60)} (${key})`);
    }
  }
  expect([...faults]).toEqual([]);
  expect([...problems]).toEqual(
    expect.arrayContaining(
      ['required', 'text_long', 'number_low', 'path_dots', 'gate_gone'].map((name) => `problem.${name}`),
    ),
  );
});
