/**
 * Each parser gets mangled copies of good input, and copies in which one stretch is repeated until they are large. It
 * must answer, or refuse in its own words, in a capped heap and with processor time in proportion.
 */
import { inspect } from 'node:util';
import { createContext, Script } from 'node:vm';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';

export const KiB = 1024;
/** A table gives the number of its quick runs. */
const TIMES = process.env.NAS_LONG ? 20 : 1;
export const options = { timeout: TIMES * 120_000 };
/** Of the processor, so load does not count. A parser that is linear needs a tenth of it at most. */
const MOST_MS = 3000;
/** The heap's cap leaves buffers out. */
const MOST_RESIDENT_KIB = 1024 * KiB;

const MARKS = [
  ...'/ .. % %00 @ # ; = , : " \' < > & [ ] { } ( ) * ** \\ | ` - -1 0 1e999 __proto__ constructor'.split(' '),
  ...['', ' ', '\t', '\0', '\r', '\n', '\r\n', '\ud800', '\u2028', '\u0301\u0323', '😀', '4294967296', '9'.repeat(400)],
];
const place = fc.noBias(fc.nat());
const piece = fc.oneof(
  { weight: 6, arbitrary: fc.constantFrom(...MARKS) },
  { weight: 3, arbitrary: fc.string({ unit: 'binary', maxLength: 4 }) },
  { weight: 1, arbitrary: fc.constantFrom('9', 'f', '/', '@a', ' ', '<a>', '[').map((each) => each.repeat(5000)) },
);
const oneOf = (samples) => place.map((at) => samples[at % samples.length]);

export function mangled(...samples) {
  const splices = fc.array(fc.tuple(place, fc.nat(6), piece), { minLength: 1, maxLength: 3 });
  return fc.tuple(oneOf(samples), splices).map(([sample, edits]) =>
    edits.reduce((text, [where, cut, added]) => {
      const at = where % (text.length + 1);
      return text.slice(0, at) + added + text.slice(at + cut);
    }, sample),
  );
}

/** What is repeated is a mark, a few characters, or a few tags or lines. The copies may differ, and the rest may go. */
export function swollen(size, ...samples) {
  const ways = fc.noBias(fc.tuple(fc.nat(2), fc.integer({ min: 1, max: 4 }), fc.nat(3), fc.nat(3)));
  return fc.tuple(oneOf(samples), place, oneOf(MARKS), ways).map(([sample, where, mark, [way, count, same, keeps]]) => {
    const parts = way === 2 ? sample.split(/(?=[<{[])|(?<=\n)/) : [...sample];
    const at = where % parts.length;
    const stretch = (way === 0 && mark) || parts.slice(at, at + count).join('');
    const copies = [];
    for (let length = sample.length; length + stretch.length + 6 <= size; length += copies.at(-1).length)
      copies.push(same ? stretch : stretch.replace(/\w+/, (word) => word + copies.length));
    return parts.slice(0, at).join('') + copies.join('') + (keeps ? parts.slice(at).join('') : '');
  });
}

/** Lengths, counts and offsets are overwritten, half of the time near an end, where headers and directories are. */
export function damaged(bytes) {
  const value = fc.oneof(fc.constantFrom(0, 1, 0x7fffffff, 0xffffffff, 0xfffffffe, 0xffff, 0xff000000), place);
  const edits = fc.array(fc.tuple(place, fc.noBias(fc.nat(3)), value), { minLength: 1, maxLength: 4 });
  return fc.tuple(edits, place).map(([changes, cut]) => {
    const [copy, last] = [Buffer.from(bytes), bytes.length - 4];
    for (const [where, zone, number] of changes) {
      const near = where % Math.min(last, 600);
      copy.writeUInt32LE(number, [near, last - near][zone] ?? where % last);
    }
    return cut % 8 ? copy : copy.subarray(0, cut % copy.length);
  });
}

const [call, context] = [new Script('work()'), createContext()];

/** A pattern that backtracks never yields to the test's timer, and would hang the run with no word of where. */
export async function inProportion(work, what = 'it') {
  const before = process.threadCpuUsage();
  const result = await call.runInContext(Object.assign(context, { work }), { timeout: 20 * MOST_MS });
  const { user, system } = process.threadCpuUsage(before);
  expect((user + system) / 1000, `the milliseconds that ${what} takes`).toBeLessThan(MOST_MS);
  return result;
}

export async function fuzz(input, check, runs) {
  let last;
  const property = fc.asyncProperty(input, async (value) => void (await inProportion(() => check((last = value)))));
  await fc.assert(property, { seed: 9, numRuns: runs * TIMES, endOnFailure: true }).catch(({ cause }) => {
    const shown = inspect(last, { maxStringLength: null }).replace(/(.{1,80}?)\1{20,}/gs, '«$1»…');
    throw new Error(`It fails on ${shown.slice(0, 1500)}`, { cause });
  });
  expect(process.resourceUsage().maxRSS).toBeLessThan(MOST_RESIDENT_KIB);
}

/** Undefined if it was refused with this kind of error, or with a plain one that says this. */
export function unless(refusal, work) {
  return Promise.try(work).catch((error) => {
    const says = refusal instanceof RegExp && error.name === 'Error' && refusal.test(error.message);
    if (!says && !(typeof refusal === 'function' && error instanceof refusal)) throw error;
  });
}

/** `size` is of the largest input. Without a `refusal`, it may throw nothing. It must take each sample as it is. */
export function fuzzEach(table) {
  test.each(Object.entries(table))('%s', options, async (_, row) => {
    const { samples, parse, refusal, size = 128 * KiB, runs = 200 } = row;
    for (const sample of samples) expect(await parse(sample)).toBeDefined();
    const check = (text) => unless(refusal, () => parse(text));
    await fuzz(mangled(...samples), check, runs);
    await fuzz(swollen(size, ...samples), check, 3);
  });
}
