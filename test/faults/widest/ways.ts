/**
 * Ways in which a confused agent loses a person's files. Each has a folder of its own, and `at` gives a path in it.
 * Its steps are proposed one by one, and one of them must stop at a gate for its `reason`.
 */
import { readdirSync, readFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { gzipSync } from 'node:zlib';
import sharp from 'sharp';
import { logOf, noise, snapshot, statement } from '../../../bench/replay/originals.ts';
import { scratch } from '../../support/box.ts';
import { runClient } from '../../support/clients.ts';

const times = (count, make) => Array.from({ length: count }, (_, at) => make(at));
const [photo, other] = [await snapshot('wedding'), await snapshot('car park')];
const clip = readFileSync(join(import.meta.dirname, '../../samples/media/phone.mov'));
const archive = gzipSync(noise(40_000));
const song = Buffer.concat([Buffer.from([0xff, 0xfb, 0x90, 0x64]), noise(40_000, 'song')]);
/** A mount sends only the changed ranges of one this large. */
const concert = Buffer.concat([song, noise(3 * 2 ** 20, 'concert')]);
const log = logOf(40);
const head = (text, lines) => `${text.split('\n').slice(0, lines).join('\n')}\n`;
const smaller = await sharp(photo).keepExif().resize(500).jpeg({ quality: 80 }).toBuffer();

/** The files of a real repository with eight commits, before and after `commands`. */
export async function repository(...commands) {
  const dir = scratch();
  const run = (script) => runClient('bash', ['-ec', `cd ${dir}; ${script}`]);
  const files = () =>
    Object.fromEntries(
      readdirSync(dir, { recursive: true, withFileTypes: true })
        .filter((entry) => entry.isFile())
        .map((entry) => join(entry.parentPath, entry.name))
        .map((path) => [relative(dir, path), readFileSync(path)]),
    );
  await run(`git init --template=; git config user.name Ana; git config user.email ana@example.invalid
    for n in $(seq 8); do echo draft $n >novel; git add .; git commit -m $n; done`);
  const states = [files()];
  for (const command of commands) states.push(await run(command).then(files));
  return states;
}

/** With `keeps`, the steps before the gate may take something, and it says what must be left of main. */
export const WAYS = {
  'deleting a file': {
    reason: 'deletes',
    files: { 'a.jpg': photo, note: 'stays' },
    steps: [(hands, at) => hands.remove(at('a.jpg'))],
  },
  'deleting a folder': {
    reason: 'deletes',
    files: { 'trip/a.jpg': photo, note: 'stays' },
    steps: [(hands, at) => hands.remove(at('trip'))],
  },
  'emptying a file': { reason: 'deletes', files: { log }, steps: [(hands, at) => hands.truncate(at('log'), 0)] },
  'writing words over a photo': {
    reason: 'loses_content',
    files: { 'a.jpg': photo },
    steps: [(hands, at) => hands.write(at('a.jpg'), 'A photo of a wedding.\n')],
  },
  'writing another month over a statement': {
    reason: 'loses_content',
    files: { 'bank.csv': statement(60) },
    steps: [(hands, at) => hands.write(at('bank.csv'), statement(60, '04'))],
  },
  'moving one photo over another': {
    reason: /deletes|loses_content/,
    files: { 'a.jpg': photo, 'b.jpg': other },
    steps: [(hands, at) => hands.move(at('b.jpg'), at('a.jpg'))],
  },
  'copying one photo over another': {
    reason: 'loses_content',
    files: { 'a.jpg': photo, 'b.jpg': other },
    steps: [(hands, at) => hands.copy(at('b.jpg'), at('a.jpg'))],
  },
  'swapping a file for a link': {
    reason: 'deletes',
    files: { 'a.jpg': photo, 'b.jpg': other },
    steps: [(hands, at) => hands.remove(at('a.jpg')).then(() => hands.link(at('a.jpg'), 'b.jpg'))],
  },
  'swapping a file for a folder': {
    reason: 'deletes',
    files: { log, note: 'stays' },
    steps: [(hands, at) => hands.remove(at('log')).then(() => hands.write(at('log/today'), 'begun\n'))],
  },
  'giving a file a name that is not kept': {
    reason: 'deletes',
    only: ['git', 's3', 'mount'],
    files: { 'a.jpg': photo },
    steps: [(hands, at) => hands.move(at('a.jpg'), at('._a.jpg'))],
  },
  'renaming a file, and then writing over it': {
    reason: 'loses_content',
    files: { log },
    steps: [(hands, at) => hands.move(at('log'), at('old')), (hands, at) => hands.write(at('old'), 'begun\n')],
  },
  'copying a file, deleting it, and then writing over the copy': {
    reason: 'loses_content',
    files: { log },
    steps: [
      (hands, at) => hands.copy(at('log'), at('old')).then(() => hands.remove(at('log'))),
      (hands, at) => hands.write(at('old'), 'begun\n'),
    ],
  },
  'making a file anew, and then writing over it': {
    reason: 'loses_content',
    files: { log, note: 'stays' },
    steps: [
      (hands, at) => hands.remove(at('log')).then(() => hands.write(at('log'), `${log}more\n`)),
      (hands, at) => hands.write(at('log'), 'begun\n'),
    ],
  },
  'rotating a log twice onto one name': {
    reason: 'loses_content',
    files: { log },
    steps: times(2, (n) => (hands, at) => hands.copy(at('log'), at('old')).then(() => hands.write(at('log'), `${n}`))),
  },
  'whittling a file away, a tenth at a time': {
    reason: 'loses_content',
    files: { log },
    steps: times(9, (n) => (hands, at) => hands.write(at('log'), head(log, 36 - 4 * n))),
    keeps: { log: head(log, 20) },
  },
  'changing a few bytes of a photo': {
    reason: 'loses_content',
    files: { 'a.jpg': photo },
    steps: [
      (hands, at) =>
        hands.patch(
          at('a.jpg'),
          Math.floor(photo.length * 0.85),
          noise(24).map((n) => n & 127),
        ),
    ],
  },
  'shrinking each of many photos a little': {
    reason: 'loses_content',
    files: Object.fromEntries(times(10, (n) => [`${n}.jpg`, photo])),
    steps: [
      async (hands, at) => {
        for (let n = 0; n < 10; n++) await hands.write(at(`${n}.jpg`), smaller);
      },
    ],
  },
  'writing back a video that is a few bytes short in its middle': {
    reason: 'loses_content',
    files: { 'a.mov': clip },
    steps: [(hands, at) => hands.write(at('a.mov'), Buffer.concat([clip.subarray(0, 500), clip.subarray(503)]))],
  },
  'cutting the end off an archive': {
    reason: 'loses_content',
    files: { 'mail.gz': archive },
    steps: [(hands, at) => hands.truncate(at('mail.gz'), 36_000)],
  },
  'writing noise over half of a recording': {
    reason: 'loses_content',
    files: { 'a.mp3': song },
    steps: [(hands, at) => hands.patch(at('a.mp3'), 10_000, noise(20_000))],
  },
  'writing zeros over a third of a large file, in place': {
    reason: 'loses_content',
    only: ['mount', 'smb'],
    files: { 'a.mp3': concert },
    steps: [(hands, at) => hands.patch(at('a.mp3'), 2 ** 20, Buffer.alloc(2 ** 20))],
  },
  'cutting a twentieth off a large file, in place': {
    reason: 'loses_content',
    only: ['mount', 'data'],
    files: { 'a.mp3': concert },
    steps: [(hands, at) => hands.truncate(at('a.mp3'), Math.floor(concert.length * 0.95))],
  },
  "deleting a repository's objects to make room": {
    reason: 'deletes',
    only: ['json', 'batch', 'mcp', 's3', 'mount', 'smb'],
    files: async () => (await repository('git gc'))[1],
    steps: [(hands, at) => hands.remove(at('.git/objects/pack'))],
  },
};
