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
    // A component may be given one as an attribute.
    const text = read(file).replace(/ problem=("\w+")/g, '{ problem: $1 }');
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

test('a value that is refused is named with its field, its cause and the limit', async () => {
  const { owner } = await startBox();
  const lease = { role: 'cleo', grants: [{ path: '/', actions: ['read'] }] };
  const rule = (fields) => ({ policy: { rules: [{ path: '/a' }, fields] } });
  for (const [name, request, details] of [
    ['leases/create', { ...lease, role: undefined }, { field: 'role', problem: 'required' }],
    ['leases/create', { ...lease, role: 'x'.repeat(65) }, { field: 'role', problem: 'text_long', limit: 64 }],
    ['leases/create', { ...lease, grants: [] }, { field: 'grants', problem: 'too_few', limit: 1 }],
    ['leases/create', { ...lease, ttl: 'soon' }, { field: 'ttl', problem: 'bad_duration' }],
    ['leases/create', { ...lease, quota_bytes: '1,5 GB' }, { field: 'quota_bytes', problem: 'bad_size' }],
    ['gates/stats', { days: 'many' }, { field: 'days', problem: 'not_a_number' }],
    ['gates/stats', { days: 1.5 }, { field: 'days', problem: 'not_whole' }],
    ['gates/stats', { days: 400 }, { field: 'days', problem: 'number_high', limit: 366 }],
    ['updates/source', { endpoint: 'not an address', password: '' }, { field: 'endpoint', problem: 'bad_address' }],
    ['system/scrub', { every: '2h' }, { field: 'every', problem: 'time_short', limit_seconds: 86_400 }],
    ['policy/edit', rule({ path: '/*.pdf' }), { field: 'policy.rules.1.path', problem: 'policy_wildcard' }],
    [
      'policy/edit',
      rule({ schema: '/.nas' }),
      { field: 'policy.rules.1.schema', problem: 'path_reserved', name: '.nas' },
    ],
    ['policy/edit', { content: 'rules: []\nrules: []' }, { field: 'content', problem: 'policy_syntax', line: 2 }],
  ]) {
    expect((await owner.fails(`operator/${name}`, request, 'invalid_request')).details, name).toEqual(details);
  }
});

test('a member gets the same error for what is hidden from her as for what is missing', async () => {
  const box = await startBox();
  const new_password = 'a long enough password';
  await box.owner.call('operator/people/add', { name: 'ana', folders: ['/ana'], new_password });
  const ana = await box.signIn({ name: 'ana', password: new_password });
  const refusals = async () => {
    const errors = await Promise.all(
      ['files/list', 'files/read'].flatMap((name) =>
        ['/taxes', '/taxes/2025.md', '/Taxes/2025.md', '/taxes/2025.md/x'].map((path) =>
          ana.fails(name, { path }, 'not_found'),
        ),
      ),
    );
    return errors.map(({ message, details }) => ({ message, details }));
  };
  const missing = await refusals();
  await (await (await box.agent()).write({ '/taxes/2025.md': 'private\n' })).propose();
  expect(await refusals()).toEqual(missing);
  expect(missing[0].details).toEqual({ problem: 'path_missing', path: '/taxes' });
});
