/**
 * Agents move, copy and edit files at random through each interface, and the owner answers, resolves and restores. Every
 * file holds a token of its own. A watcher may know a token only if it could at the start, or a person agreed to it.
 */
import { createHash } from 'node:crypto';
import { posix } from 'node:path';
import * as S3 from '@aws-sdk/client-s3';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { ApiError } from '../../services/api/client.ts';
import { HOUR } from '../support/box.ts';
import { gitFor, s3For, startWithGateways } from '../support/clients.ts';
import { connectMcp } from '../support/mcp.ts';
import { mount, shellIn } from '../support/mount.ts';

const EXCLUDED = ['/docs/tax/return', '/docs/tax/old/2019', '/docs/tax/old/2020', '/docs/open/diary'];
const FILES = [...EXCLUDED, '/docs/open/list', '/docs/open/sub/plan', '/docs/misc/bill', '/ana/song', '/work/deal'];
const WAYS = ['json', 'mcp', 'git', 's3', 'mount'];
const KINDS = 'move move move copy copy edit propose propose propose clash delete restore revert renew';
const step = fc.record({
  kind: fc.constantFrom(...KINDS.split(' ')),
  way: fc.constantFrom(...WAYS, 'blind'),
  what: fc.nat(99),
  where: fc.nat(99),
  answer: fc.nat(99),
});

const hashOf = (text) => createHash('sha256').update(text).digest('hex');
const textOf = (path) => `TOKEN${path.replaceAll('/', '_')} ${hashOf(path).replace(/..../g, '$& ')}\n`;
const tokensIn = (value) => JSON.stringify(value).match(/TOKEN\w+/g) ?? [];
const on = (path) => [{ path, actions: ['write', 'propose'] }];
const pick = (items, number) => items.toSorted()[number % items.length];
const under = (path, folder) => `${path}/`.startsWith(`${folder}/`);
const filesIn = (tree) => Object.keys(tree).filter((path) => !path.endsWith('/'));
const foldersIn = (tree) => [...new Set(filesIn(tree).map(posix.dirname))].filter((path) => path !== '/');
/** A step may be refused, as when its name is taken. */
const attempt = (work) =>
  work.then(
    (result) => result ?? true,
    (error) => (error instanceof ApiError && error.status < 500 ? undefined : Promise.reject(error)),
  );

function overJson(user) {
  return {
    move: (from, to) => user.move(from, to),
    copy: async (from, to) => user.put(to, await user.bytes(from)),
    edit: (path, content) => user.call('files/append', { path, content }),
  };
}

function inShell({ sh }, before = async () => undefined, after = async () => undefined) {
  const run = async (script) => {
    await before();
    await sh(script);
    await after();
  };
  return {
    move: (from, to) => run(`mv -T '.${from}' '.${to}'`),
    copy: (from, to) => run(`cp '.${from}' '.${to}'; sync '.${to}'`),
    edit: (path, text) => run(`printf '${text}' >>'.${path}'; sync '.${path}'`),
  };
}

/** Each is a lease of its own, with the means to work through one interface. */
const OPEN = {
  json: async (user) => overJson(user),
  blind: async (user) => overJson(user),
  async mcp(user) {
    const { use } = await connectMcp(user.url(), user.token);
    return {
      move: (from, to) => use('nas_write', { action: 'move', from, to }),
      copy: async (from, path) => use('nas_write', { path, content: (await use('nas_read', { path: from })).content }),
      edit: (path, content) => use('nas_write', { action: 'append', path, content }),
    };
  },
  async git(user) {
    const git = await (await gitFor(user)).clone();
    const update = () => git('fetch').then(() => git('reset', '--hard', '@{upstream}'));
    return inShell(shellIn(git.dir), update, () => git.commit({}).then(() => git('push')));
  },
  async s3(user) {
    const s3 = await s3For(user);
    const copy = (from, to) =>
      s3(S3.CopyObjectCommand, { Key: to.slice(1), CopySource: encodeURI(`${s3.bucket}${from}`) });
    return {
      copy,
      async move(from, to) {
        for (const path of filesIn(await user.tree()).filter((each) => under(each, from))) {
          await copy(path, to + path.slice(from.length));
          await s3(S3.DeleteObjectCommand, { Key: path.slice(1) });
        }
      },
      async edit(path, text) {
        const Key = path.slice(1);
        const old = await (await s3(S3.GetObjectCommand, { Key })).Body.transformToString();
        await s3(S3.PutObjectCommand, { Key, Body: old + text });
      },
    };
  },
  async mount(user) {
    const folder = await mount(user);
    // A mount learns of a merge a moment later.
    const caughtUp = async () => {
      const wanted = Object.entries(await user.tree()).filter(([path]) => !path.endsWith('/'));
      const script = `find . -type f -printf '/%P %s\\n'`;
      await expect
        .poll(async () => (await folder.sh(script)).split('\n').sort())
        .toEqual(wanted.map(([path, text]) => `${path} ${text.length}`).sort());
    };
    return inShell(folder, caughtUp);
  },
};

async function watchersOf(box) {
  const password = 'a password of her own';
  await box.owner.call('operator/people/add', { name: 'ana', folders: ['/ana'], new_password: password });
  const exclude = ['/docs/tax', '/docs/open/diary'];
  const clerk = await box.agent({ role: 'clerk', grants: on('/docs'), exclude, ttl: '30d' });
  const child = await clerk.call('leases/attenuate', { grants: on('/docs/open'), ttl: '7d' });
  const watchers = [
    { name: 'clerk', user: clerk, isExcluded: true },
    { name: 'clerk', user: Object.assign(box.as(child.token), { lease: child }), isExcluded: true },
    { name: 'temp', user: await box.agent({ role: 'temp', exclude, ttl: '1h' }), isExcluded: true, expires: true },
    { name: 'ana', user: await box.signIn({ name: 'ana', password }) },
  ];
  for (const watcher of watchers) watcher.may = new Set(tokensIn(await watcher.user.tree({ branch: 'main' })));
  return watchers;
}

async function run(steps, tally) {
  const box = await startWithGateways();
  const { owner } = box;
  await box.save(Object.fromEntries(FILES.map((path) => [path, textOf(path)])));
  await owner.call('operator/snapshots/create', { name: 'start' });
  const watchers = await watchersOf(box);
  const actors = { blind: { user: await box.agent({ role: 'blind', exclude: ['/docs/tax/old'], ttl: '30d' }) } };
  const merges = [];
  let isExpired = false;

  async function answerGate({ gate_id }, number) {
    const whole = await owner.call('operator/gates/show', { gate_id });
    if (whole.proposal.conflicts?.length || number % 5 === 0) return owner.call('operator/gates/deny', { gate_id });
    const except =
      number % 5 === 1
        ? [
            pick(
              whole.proposal.changes.map(({ path }) => path),
              number,
            ),
          ]
        : undefined;
    const { commit, proposal } = await owner.call('operator/gates/show', { gate_id, except });
    const approved = await attempt(owner.call('operator/gates/approve', { gate_id, commit, except }));
    if (!approved) return owner.call('operator/gates/deny', { gate_id });
    merges.push(approved.commit);
    const main = Object.entries(await box.main());
    for (const { path, to } of proposal.reveals) {
      tally.revealed++;
      for (const { may } of watchers.filter(({ name }) => to.includes(name)))
        for (const token of tokensIn(main.filter(([each]) => under(each, path)))) may.add(token);
    }
  }

  async function propose(user, number) {
    let outcome = await user.propose().catch((error) => error.body.details ?? Promise.reject(error));
    for (let round = 0; outcome?.conflicts?.length && round < 9; round++) {
      tally.conflicts++;
      const { proposal_id, conflicts } = outcome;
      outcome = await attempt(
        box.resolve(outcome, conflicts[0].path, pick(['both', 'branch', 'main'], number + round)),
      );
      outcome ??= await box.resolve({ proposal_id }, conflicts[0].path, 'main');
    }
    if (outcome.status === 'merged') merges.push(outcome.commit);
    else await answerGate(outcome, number);
  }

  /** What the owner puts into a folder is shared with its readers on purpose, but an exclusion still holds. */
  async function byOwner(work) {
    if (!(await attempt(work))) return;
    tally.restored++;
    const excluded = tokensIn(EXCLUDED.map(textOf));
    for (const { user, may, isExcluded, expires } of watchers)
      for (const token of expires ? [] : tokensIn(await user.tree({ branch: 'main' })))
        if (!isExcluded || !excluded.includes(token)) may.add(token);
  }

  async function look(at, more = async () => []) {
    for (const { user, may, name, expires } of watchers) {
      if (expires && isExpired) continue;
      const seen = [
        await user.tree({ branch: 'main' }),
        await user.call('files/search', { query: 'token', branch: 'main' }),
      ];
      const leaked = tokensIn([seen, user.lease && (await more(user))]).filter((token) => !may.has(token));
      expect(leaked, `${name}, ${at}`).toEqual([]);
    }
  }

  const renew = () => owner.call('operator/leases/renew', { lease_id: watchers[2].user.lease.lease_id, ttl: '1h' });
  for (const [index, { kind, way, what, where, answer }] of steps.entries()) {
    const actor = (actors[way] ??= { user: await box.agent({ role: way, ttl: '30d' }) });
    const { user } = actor;
    const tree = await user.tree();
    const file = pick(filesIn(tree), what);
    const to = `${pick(foldersIn(tree), where) ?? ''}/n${index}`;
    if (['move', 'copy', 'edit', 'clash'].includes(kind) && file) {
      actor.does ??= await OPEN[way](user);
      const from = kind === 'move' && what % 2 ? (pick(foldersIn(tree), what) ?? file) : file;
      if (under(to, from)) continue;
      const isEdit = kind === 'edit' || kind === 'clash';
      if (await attempt(isEdit ? actor.does.edit(file, `edit ${index}\n`) : actor.does[kind](from, to))) tally[way]++;
      if (kind === 'clash' && (await box.main())[file])
        await box.byOwner((branch) => owner.call('files/append', { path: file, content: `own ${index}\n`, ...branch }));
      if (kind === 'clash' || answer % 2) await propose(user, answer >> 1);
    } else if (kind === 'propose') await propose(user, answer);
    else if (kind === 'delete' && file) await attempt(user.delete(file));
    else if (kind === 'revert' && merges.length)
      await byOwner(owner.call('operator/commits/revert', { commit: pick(merges, what) }));
    else if (kind === 'restore') {
      const [entry] = await box.trash();
      const path = pick([...FILES, '/docs', '/docs/tax'], what);
      if (entry) await byOwner(owner.call('operator/trash/restore', { entry_id: entry.entry_id, to }));
      else await byOwner(owner.call('operator/snapshots/restore', { name: 'start', path, to }));
    } else if (kind === 'renew') {
      await (isExpired ? renew() : box.wait(HOUR + 1000));
      isExpired = !isExpired;
      // S3 refuses a signature that is an hour behind the box's clock.
      if (isExpired) box.setClock(-HOUR - 1000);
    }
    await look(`step ${index}`);
  }

  if (isExpired) await renew();
  isExpired = false;
  await look('in a new run, through Git and S3', async (parent) => {
    const lease = await parent.call('leases/start_run');
    const user = Object.assign(box.as(lease.token), { lease });
    const git = await (await gitFor(user)).clone();
    const s3 = await s3For(user);
    const { Contents = [] } = await s3(S3.ListObjectsV2Command);
    const objects = Contents.map(async ({ Key }) => (await s3(S3.GetObjectCommand, { Key })).Body.transformToString());
    return [await user.tree(), await git('log', '--all', '--patch'), await Promise.all(objects)];
  });
  await owner.expectClean();
}

const SEEDS = process.env.NAS_LONG ? 60 : 4;

test(
  'nobody reads what was hidden from them, unless a person approved a gate that said so',
  { timeout: 3_000_000 },
  async () => {
    const tally = Object.fromEntries([...WAYS, 'blind', 'revealed', 'conflicts', 'restored'].map((name) => [name, 0]));
    const steps = fc.array(step, { minLength: 30, maxLength: 30 });
    await fc.assert(
      fc.asyncProperty(steps, (each) => run(each, tally)),
      { seed: Number(process.env.SEED ?? 20261231), numRuns: SEEDS, endOnFailure: true, unbiased: true },
    );
    expect(Object.entries(tally).filter(([, count]) => count < 2)).toEqual([]);
  },
);
