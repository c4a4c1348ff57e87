/** Each parser of ours gets mangled copies of good input. It must answer, or refuse in its own words, within the test's time and heap. */
import { connect } from 'node:net';
import { join } from 'node:path';
import { buffer, json, text as textOf } from 'node:stream/consumers';
import { DOMParser, onErrorStopParsing } from '@xmldom/xmldom';
import * as fc from 'fast-check';
import { unzipSync } from 'fflate';
import { expect, onTestFinished, test } from 'vitest';
import { NasError } from '../../services/core/base/errors.ts';
import { parsePath } from '../../services/core/base/paths.ts';
import { extract } from '../../services/core/formats/extraction.ts';
import { formatPointer, parsePointer } from '../../services/core/view/pointers.ts';
import { unchunked } from '../../services/gateways/s3/body.ts';
import { S3Error } from '../../services/gateways/s3/errors.ts';
import { claimOf } from '../../services/gateways/s3/signature.ts';
import { multistatus } from '../../services/gateways/webdav/properties.ts';
import { parseStatus } from '../../services/keeper/care/pool-status.ts';
import { VERBS } from '../../services/protocol/verbs.ts';
import { serveKeeper } from '../../services/protocol/socket.ts';
import { lines, scratch, startBox } from '../support/box.ts';
import { revised, sample } from '../support/documents.ts';

const RUNS = process.env.NAS_LONG ? 20_000 : 1000;
const options = { timeout: RUNS * 30 };
const MARKS = [
  '',
  '/',
  '..',
  '%',
  '%00',
  '@',
  '#',
  '\0',
  '\r\n',
  ';',
  '=',
  ',',
  ':',
  '"',
  '<',
  '&',
  '-1',
  '1e999',
  '\ud800',
  '__proto__',
];
const piece = fc.oneof(
  fc.constantFrom(...MARKS),
  fc.string({ unit: 'binary', maxLength: 4 }),
  fc.constantFrom('9', 'f', '/', '@a', ' ', '<a>', '[').map((each) => each.repeat(5000)),
);

function mangled(...samples) {
  const splices = fc.array(fc.tuple(fc.noBias(fc.nat()), fc.nat(6), piece), { maxLength: 3 });
  return fc.tuple(fc.constantFrom(...samples), splices).map(([sample, edits]) =>
    edits.reduce((text, [place, cut, added]) => {
      const at = place % (text.length + 1);
      return text.slice(0, at) + added + text.slice(at + cut);
    }, sample),
  );
}

const fuzz = (input, check, numRuns = RUNS) =>
  fc.assert(
    fc.asyncProperty(input, async (value) => void (await check(value))),
    { seed: 9, numRuns },
  );
/** Undefined if it was refused with this kind of error. */
const unless = (Refusal, work) => Promise.try(work).catch((error) => void expect(error).toBeInstanceOf(Refusal));

test('a path that is accepted is absolute, stays inside, and parses to itself', options, () =>
  fuzz(mangled('/docs/café/plan.md', 'a//b/./c', '/.nas/pending'), async (text) => {
    const path = await unless(NasError, () => parsePath(text));
    if (path === undefined) return;
    expect(path).not.toMatch(/^[^/]|\/\.\.?(\/|$)|\/\/|\0|^\/\.nas(\/|$)/);
    expect(parsePath(path)).toBe(path);
  }),
);

test('a pointer that is accepted survives being written again', options, () =>
  fuzz(mangled('nas://box/docs/a%20b.md@9f2c1de#L1-L40', 'nas://box/a@b/c@00'), async (text) => {
    const pointer = await unless(NasError, () => parsePointer(text));
    if (pointer) expect(parsePointer(formatPointer('box', pointer))).toEqual(pointer);
  }),
);

test('a cursor that was tampered with is never a fault of the box', options, async () => {
  const box = await startBox({ files: { '/a.md': lines(200), '/b.md': lines(200), '/c.md': lines(200) } });
  await box.seed({ '/d': 'd' });
  const agent = await (await box.agent()).write({ '/e': 'e', '/f': 'f' });
  for (const [user, name, request] of [
    [agent, 'files/list', { limit: 1 }],
    [agent, 'files/read', { path: '/a.md', budget_tokens: 100 }],
    [agent, 'files/search', { query: 'line', limit: 1 }],
    [agent, 'branches/diff', { limit: 1 }],
    ...['commits/list', 'audit/list', 'leases/list'].map((each) => [box.owner, `operator/${each}`, { limit: 1 }]),
    [box.owner, 'operator/storage/check', {}],
  ]) {
    const position = Buffer.from((await user.call(name, request)).next_cursor, 'base64url').toString();
    const attempt = (text) =>
      user
        .call(name, { ...request, cursor: Buffer.from(text).toString('base64url') })
        .catch((error) => expect(error.status, `${name}: ${error.message}`).toBeLessThan(500));
    await fuzz(fc.oneof(mangled(position), fc.json()), attempt, RUNS / 10);
  }
});

test('a mangled document is refused with a cause, or gives sections that lie within its text', options, () => {
  const parts = {
    'lease.docx': ['word/document.xml', 'word/numbering.xml'],
    'income-2025.xlsx': ['xl/worksheets/sheet1.xml', 'xl/styles.xml'],
    'trip.pptx': ['ppt/slides/slide1.xml'],
    'income-2025.ods': ['content.xml'],
    'lease.odt': ['content.xml'],
    'lease.epub': ['OEBPS/content.opf'],
  };
  const packed = Object.entries(parts).flatMap(([name, names]) =>
    names.map((part) =>
      mangled(Buffer.from(unzipSync(sample(name))[part]).toString()).map((text) => [
        name,
        revised(name, { [part]: () => text }),
      ]),
    ),
  );
  const plain = Object.entries({
    'a.rtf': sample('lease.rtf').toString(),
    'a.eml':
      'Subject: =?utf-8?q?a?=\nContent-Type: multipart/mixed; boundary=b\n\n--b\nContent-Type: text/html\n\n<p>a\n--b--\n',
    'a.html': '<h1>a\n&amp;</h1><table><tr><td>b\n</table><h2>c</h2><ol start=2><li>d<pre>\n</pre>',
  }).map(([name, text]) => mangled(text).map((each) => [name, Buffer.from(each)]));
  const check = async ([name, bytes]) => {
    const refused = (error) => expect(error.message, error.cause?.stack).toMatch(/^(its?|the file) (?!is damaged$)/);
    const { text = '', sections = [] } =
      (await extract(name, bytes, false).catch((error) => void refused(error))) ?? {};
    const end = text.split('\n').length - 1;
    expect(sections.filter(({ first, last }) => !(first >= 1 && first <= last && last <= end))).toEqual([]);
  };
  return fuzz(fc.oneof(...packed, ...plain), check, RUNS / 4);
});

test('aws-chunked gives the same however it is cut up, and no more than it was sent', options, () => {
  const bodies = mangled('5\r\nhello\r\n3;chunk-signature=ab\r\nabc\r\n0\r\nx-amz-checksum-crc32:AAAA\r\n\r\n');
  return fuzz(fc.tuple(bodies, fc.nat(60)), async ([text, at]) => {
    const bytes = Buffer.from(text);
    const decode = (...parts) => unless(S3Error, () => buffer(unchunked(ReadableStream.from(parts), new Map())));
    const whole = await decode(bytes);
    expect(await decode(bytes.subarray(0, at), bytes.subarray(at))).toEqual(whole);
    expect(whole?.length ?? 0).toBeLessThanOrEqual(bytes.length);
  });
});

test('no mangled SigV4 request passes for a signed one', options, () => {
  const [stamp, signature] = ['20260131T120000Z', '0'.repeat(64)];
  const credential = 'Credential=KEY/20260131/here/s3/aws4_request';
  const names = 'SignedHeaders=host;x-amz-date;x-amz-security-token';
  const fields = [
    credential,
    'SignedHeaders=host',
    `Signature=${signature}`,
    'Algorithm=AWS4-HMAC-SHA256',
    `Date=${stamp}`,
  ];
  const presigned = [...fields, 'Expires=60', 'Security-Token=t'].map((field) => `X-Amz-${field}`).join('&');
  const signed = fc.record({
    authorization: mangled(`AWS4-HMAC-SHA256 ${credential}, ${names}, Signature=${signature}`).map((each) => [each]),
    'x-amz-date': fc.oneof(fc.constant(stamp), mangled(stamp)).map((each) => [each]),
    'x-amz-security-token': fc.constant(['t']),
    'x-amz-content-sha256': fc.constant(['UNSIGNED-PAYLOAD']),
  });
  // Node reads a request's line as Latin-1.
  const path = mangled('/bucket/a%20b').map((text) => Buffer.from(text).toString('latin1'));
  const requests = fc.oneof(
    fc.tuple(path, mangled('a=b'), signed),
    fc.tuple(path, mangled(presigned), fc.constant({})),
  );
  return fuzz(requests, ([rawPath, query, headers]) => {
    const request = {
      method: 'GET',
      rawPath,
      query: new URLSearchParams(query),
      headers: { host: ['box'], ...headers },
    };
    expect(() => claimOf(request, Date.UTC(2026, 0, 31, 12)).verify('secret')).toThrow(S3Error);
  });
});

test('a PROPFIND is refused, or answered with well-formed XML', options, () => {
  const found = [{ place: { kind: 'text', name: 'a', mtime: 0, text: 'a' }, names: ['a'] }];
  const bodies = mangled(
    '<?xml version="1.0"?><D:propfind xmlns:D="DAV:"><D:prop><D:getetag/><x:own xmlns:x="urn:x"/></D:prop></D:propfind>',
    '<!DOCTYPE p [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]><propfind xmlns="DAV:"><allprop>&b;</allprop></propfind>',
  );
  return fuzz(bodies, async (text) => {
    const answer = multistatus(Buffer.from(text), found);
    const parser = new DOMParser({ onError: onErrorStopParsing });
    if (answer)
      expect(parser.parseFromString(await textOf(answer), 'text/xml').documentElement.localName).toBe('multistatus');
  });
});

test("whichever fields zpool's status leaves out, its figures are numbers", options, () => {
  const some = (model) => fc.record(model, { requiredKeys: [] });
  const figure = fc.oneof(fc.nat().map(String), fc.constantFrom('0', '-'));
  const figures = (...names) => Object.fromEntries(names.map((name) => [name, figure]));
  const disk = some({ devid: fc.string(), ...figures('read_errors', 'write_errors', 'checksum_errors') });
  const status = some({
    error_count: figure,
    scan_stats: some({
      function: fc.constantFrom('SCRUB', 'RESILVER', 'NONE'),
      state: fc.constantFrom('SCANNING', 'FINISHED', 'CANCELED'),
      ...figures('end_time', 'to_examine', 'skipped', 'issued', 'processed'),
    }),
    vdevs: some({ nas: some({ vdevs: some({ a: disk, b: disk }), ...figures('alloc_space', 'total_space') }) }),
  });
  return fuzz(status, (nas) => {
    const { damaged, usedShare, members, scan } = parseStatus('nas', JSON.stringify({ pools: { nas } }));
    const numbers = [
      damaged,
      usedShare,
      scan?.progress,
      scan?.repaired,
      scan?.endedAt,
      ...members.map(({ errors }) => errors),
    ];
    expect(numbers.filter((each) => each !== undefined && !(Number.isFinite(each) && each >= 0))).toEqual([]);
  });
});

test("the keeper's socket refuses what is malformed, and hands on only plain names", options, async () => {
  const path = join(scratch(), 'keeper.sock');
  const echo = Object.fromEntries(Object.keys(VERBS).map((verb) => [verb, (input) => input]));
  const server = await serveKeeper(path, process.getuid(), echo);
  onTestFinished(() => server.close());
  const input = { volume: 't0123456789abcdef', snapshot: '0123456789abcdef' };
  await fuzz(mangled(...['seal', 'destroySnapshot'].map((verb) => JSON.stringify({ verb, input }))), async (text) => {
    const { result, error } = await json(connect(path).end(text));
    if (error) expect(error.fault).toBe('invalid');
    else expect(`${result.volume}@${result.snapshot}`).toMatch(/^[tf][\da-f]+@\w+$/);
  });
});
