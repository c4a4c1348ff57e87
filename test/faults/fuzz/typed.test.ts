/** What people and agents type: each field of each operation, the command's own input, and the control room's. */
import * as fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { z } from 'zod';
import { parseInput } from '../../../services/api/operation.ts';
import { OPERATIONS } from '../../../services/api/table.ts';
import { normalUrl } from '../../../services/cli/connection.ts';
import { withServer } from '../../../services/cli/settings-edit.ts';
import { NasError } from '../../../services/core/base/errors.ts';
import { parseTask } from '../../../services/core/features/a2a/tasks.ts';
import { CLIENTS, serverEntry } from '../../../services/gateways/discovery/clients.ts';
import { parseBody } from '../../../services/gateways/http/json.ts';
import { asTyped } from '../../../services/protocol/codes.ts';
import { newFactor, stepOf } from '../../../services/protocol/second-factor.ts';
import { roleOf } from '../../../ui/src/lib/agents/terms.ts';
import { piecesOf, rowsOf } from '../../../ui/src/lib/changes/rows.ts';
import { legible } from '../../../ui/src/lib/previews/legible.ts';
import { datesInAddress } from '../../../ui/src/lib/search/dates.ts';
import { fuzz, fuzzEach, inProportion, KiB, mangled, options, unless } from './mangling.ts';

const address = vi.hoisted(() => ({ query: '' }));
vi.mock('../../../ui/src/lib/address.ts', () => ({
  inAddress: (name) => new URLSearchParams(address.query).get(name) ?? '',
}));

const TYPED = [
  '1.5h, 2 days and 3s',
  '10.5 GiB',
  '2025-03-31T18:00:00.5+02:00',
  '7d ago',
  '/docs/café',
  'cleo/Año-1',
  'Ana María',
  'smtps://mail.example.com:465',
  'Ana <ana@example.com>; ben@example.com',
  'ana@attic.example.com',
  'https://example.com/a?b=c',
  'nas.example.com',
  '192.0.2.1/24',
  '192.0.2.1',
  'Europe/Madrid',
  '\\\\attic\\photos',
  'offdelay=60',
  'tank/backups',
  '9f2c1de0',
];

const LARGE = [' ', '9', '/', '.', '@', 'a.', '\u0301\u0323'].map((stretch) => `a${stretch.repeat(150_000)}!`);

/** A field that several operations share is tried once. */
const FIELDS = new Map(
  Object.entries(OPERATIONS).flatMap(([name, { input }]) =>
    Object.entries(input.shape).map(([field, schema]) => [schema, `${name} ${field}`]),
  ),
);

test('each field of each operation takes a value, or refuses it by name', options, async () => {
  for (const [schema, name] of FIELDS) {
    const holder = z.object({ [name]: schema });
    const parse = (value) => unless(NasError, () => parseInput(holder, { [name]: value }));
    await fuzz(fc.jsonValue({ maxDepth: 2 }), parse, 2);
    for (const shaped of [(text) => text, (text) => [text]]) {
      const taken = [];
      for (const text of TYPED) if (await parse(shaped(text))) taken.push(text);
      if (taken.length === 0) continue;
      // One that takes nearly anything has no grammar of its own.
      await fuzz(mangled(...taken).map(shaped), parse, taken.length > 12 ? 3 : 20);
      for (const text of LARGE) await inProportion(() => parse(shaped(text)), name);
    }
  }
});

const edited = (client) => (text) =>
  withServer(text, CLIENTS[client], 'nas', serverEntry(CLIENTS[client], { url: 'http://box.local', token: 'T' }));
const factor = newFactor();

fuzzEach({
  "a request's JSON is read as JSON.parse reads it": {
    samples: ['{"a":[1,{"b":"\\\\","c":"\\"[,"}],"d":null}'],
    refusal: NasError,
    parse(text) {
      const body = parseBody(Buffer.from(text));
      expect(JSON.stringify(body)).toBe(JSON.stringify(JSON.parse(text.toWellFormed().trim() || '{}')));
      return body;
    },
  },
  'an A2A task': {
    samples: [
      '{"id":"1","status":{"state":"TASK_STATE_WORKING"},"artifacts":[{"artifactId":"a","parts":[{"raw":"YQ=="},{"data":[1]}]}]}',
    ],
    refusal: NasError,
    parse: (text) => parseTask(parseBody(Buffer.from(text))),
  },
  'a code': { samples: ['123 456', 'abcd-O1IL'], size: 100, parse: (code) => [asTyped(code), stepOf(factor, code, 0)] },
  "a box's address": {
    samples: ['home-box.local:7420/', 'https://[::1]'],
    refusal: /is not a box's address/,
    size: 4 * KiB,
    parse: normalUrl,
  },
  "a client's settings in JSON": {
    samples: ['{\n  // mine\n  "servers": {"nas": {"command": "a", "timeout": [1]}, "git": {},},\n}\n'],
    refusal: /^it is not valid|is not an object|cannot be edited safely/,
    size: 8 * KiB,
    runs: 100,
    parse: edited('vscode'),
  },
  "a client's settings in TOML": {
    samples: [
      '# mine\nmodel = "a"\n[mcp_servers.nas]\nargs = [\n  "b",\n]\n[mcp_servers.nas.env]\nA = \'c\'\n[other]\nd = {e = 1}\n',
    ],
    refusal: /^it is not valid|is not an object|cannot be edited safely/,
    size: 8 * KiB,
    runs: 100,
    parse: edited('codex'),
  },
  "the control room's diff shows each side's lines whole": {
    samples: ['one two\nthree\r\n\\ four\n@@ -1 +1 @@\n--- five\n'],
    size: 16 * KiB,
    runs: 50,
    parse(text) {
      const [before, after] = [text.split('\n'), ['one 2', 'three']];
      const lines = [...before.map((line) => `-${line}`), ...after.map((line) => `+${line}`)];
      const rows = rowsOf(`--- /a\n+++ /a\n@@ -1,${before.length} +1,2 @@\n${lines.join('\n')}\n`);
      const shown = rows
        .filter((row) => row.before)
        .map((row) =>
          piecesOf(row, 'before')
            .map((each) => each.text)
            .join(''),
        );
      expect(shown.join('').replaceAll('\r', '')).toBe(text.replace(/[\r\n]/g, ''));
      return rows;
    },
  },
  "the control room's dates in an address": {
    samples: ['when=chosen&from=2025-01-31&to=2025-12-99', 'when=last_year'],
    parse: (query) => Object.assign(address, { query }) && datesInAddress(),
  },
  "the control room's text hides nothing, and an agent's name is one word": {
    samples: ['My agent\u202e 👩‍💻\r\n'],
    size: 8 * KiB,
    parse(text) {
      expect(legible(text)).not.toMatch(/[\0\r\u202a-\u202e\u2028]/);
      expect(roleOf(text)).not.toMatch(/\s|^[.-]|[.-]$/);
      return text;
    },
  },
});
