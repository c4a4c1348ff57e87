import { once } from 'node:events';
import { globSync, readFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { execa } from 'execa';
import * as fc from 'fast-check';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { HOUR, lines, scratch, startBox, User } from '../support/box.ts';
import { cli } from '../support/cli.ts';
import { eventually, mount, shellIn } from '../support/mount.ts';

vi.setConfig({ testTimeout: 120_000 });

const files = { '/docs/a.md': lines(20), '/docs/tax/t': 't', '/ref/r': 'r', '/names/n': 'n', '/secret/s': 's' };
const grants = [
  { path: '/docs', actions: ['write', 'propose'] },
  { path: '/ref', actions: ['read'] },
  { path: '/names', actions: ['list'] },
];

async function mounted(lease = {}, ...flags) {
  const box = await startBox({ files, keepsPort: true });
  const agent = await box.agent({ grants, exclude: ['/docs/tax'], ...lease });
  return { box, agent, ...(await mount(agent, ...flags)) };
}

/** A program that has a file open, and goes on when it is told to. Gives what the rest of its code threw. */
async function holding(path, flags, rest) {
  const script = `const fd = fs.openSync(process.argv[1], '${flags}'); if ('${flags}' === 'r') fs.readSync(fd, Buffer.alloc(1));
    console.log('open'); process.stdin.once('data', () => { try { ${rest}; console.log('ok') } catch (error) { console.log(error.errno) } })`;
  const child = execa(process.execPath, ['-e', script, path]);
  await once(child.stdout, 'data');
  return async () => {
    child.stdin.end('go');
    const last = (await child).stdout.split('\n').at(-1);
    return { '-116': 'ESTALE', '-5': 'EIO', '-107': 'ENOTCONN', '-103': 'ECONNABORTED' }[last] ?? last;
  };
}

describe('the errno table', () => {
  test('outside the lease is ENOENT, visible but denied is EACCES, and both are logged', async () => {
    const { box, sh, errno } = await mounted();
    expect(await sh('find . | sort | xargs')).toBe('. ./docs ./docs/a.md ./names ./names/n ./ref ./ref/r');
    for (const code of [
      "readFileSync('secret/s')",
      "statSync('docs/tax')",
      "writeFileSync('new', '')",
      "statSync('docs/none')",
      "writeFileSync('docs/tax', 'x')",
    ])
      expect(await errno(`fs.${code}`), code).toBe('ENOENT');
    for (const code of [
      "readFileSync('names/n')",
      "writeFileSync('ref/r', '')",
      "unlinkSync('ref/r')",
      "renameSync('docs/a.md', 'ref/a')",
    ])
      expect(await errno(`fs.${code}`), code).toBe('EACCES');
    const logged = async () =>
      (await box.owner.call('operator/audit/list', { event: 'refusal' })).entries.map(
        ({ details }) => `${details.code} ${details.path}`,
      );
    await eventually(logged).toEqual(
      expect.arrayContaining(['not_found /secret', 'not_found /docs/tax', 'forbidden /names/n', 'forbidden /ref/a']),
    );
    expect(await logged()).not.toContain('not_found /docs/none');
    expect([await errno("fs.linkSync('docs/a.md', 'docs/b')"), await errno("fs.rmdirSync('docs')")]).toEqual([
      'EPERM',
      'ENOTEMPTY',
    ]);
  });

  test('a spent quota or budget is EDQUOT', async () => {
    const { errno } = await mounted({ quota_bytes: 3000, budgets: { read_bytes: 10 } });
    const write = (name) => errno(`fs.writeFileSync('docs/${name}', Buffer.alloc(2000, crypto.randomUUID()))`);
    expect([await write('x'), await write('y'), await write('x')]).toEqual(['ok', 'EDQUOT', 'ok']);
    expect([await errno("fs.unlinkSync('docs/x')"), await write('y')]).toEqual(['ok', 'ok']);
    expect(await errno("fs.readFileSync('docs/a.md')")).toBe('EDQUOT');
  });

  test('a pending gate is EACCES on its paths, explained in /.nas/pending', async () => {
    const { box, agent, sh, errno } = await mounted();
    expect(await sh('rm docs/a.md; cat .nas/pending')).toBe('');
    const gate = await agent.gated();
    await eventually(() => sh('cat .nas/pending')).toMatch(new RegExp(`${gate.gate_id}.*deletes[^]*\n/docs/a.md$`));
    expect([await errno("fs.writeFileSync('docs/a.md', '')"), await errno("fs.writeFileSync('docs/b', '')")]).toEqual([
      'EACCES',
      'ok',
    ]);
    await box.owner.call('operator/gates/deny', { gate_id: gate.gate_id });
    await eventually(() => sh('ls docs; cat .nas/pending')).toBe('a.md\nb');
  });

  test('expiry is ESTALE, then read-only, then unmounted, and the branch lives on', async () => {
    const { box, agent, sh, errno, dir, child, isMounted } = await mounted({ ttl: '1h' });
    await sh('echo kept >docs/k');
    const resume = await holding(`${dir}/docs/k`, 'a', "fs.writeSync(fd, Buffer.from('late'))");
    await box.wait(HOUR);
    await eventually(() => errno("fs.chmodSync('docs/k', 0o644)")).toBe('ESTALE');
    await eventually(() => errno("fs.writeFileSync('docs/b', '')")).toBe('EROFS');
    expect(await resume()).toBe('ESTALE');
    expect(await sh('cat ref/r')).toBe('r');
    await agent.fails('files/list', {}, 'lease_expired');
    await box.wait(30_000);
    expect([(await child).stderr, isMounted()]).toEqual([expect.stringContaining('expired'), false]);
    expect(await box.owner.read('/docs/k', { branch: agent.lease.branch })).toBe('kept\n');
  });

  test('revocation has no grace, open files included', async () => {
    const { box, agent, dir, child, isMounted } = await mounted();
    const resume = await holding(`${dir}/docs/a.md`, 'r', 'fs.readSync(fd, Buffer.alloc(9))');
    await box.owner.call('operator/leases/revoke', { lease_id: agent.lease.lease_id });
    expect([(await child).exitCode, isMounted()]).toEqual([1, false]);
    await new Promise((resolve) => setTimeout(resolve, 300));
    expect(await resume()).toMatch(/^(ESTALE|ENOTCONN|ECONNABORTED)$/);
  });

  test('--read-only and main are EROFS, and a pause is EACCES while it lasts', async () => {
    const { box, errno } = await mounted({}, '--read-only');
    for (const each of [errno, (await mount(box.owner)).errno])
      expect(await each("fs.writeFileSync('docs/a.md', '')")).toBe('EROFS');
    const inside = await mount(await box.agent());
    const read = () => inside.sh('cat ref/r 2>&1 || true').catch(() => 'denied');
    await box.owner.call('operator/leases/pause');
    await eventually(read).toContain('denied');
    await box.owner.call('operator/leases/resume');
    await eventually(read).toBe('r');
  });
});

test('reads count for the manifest and taint; a merge, update or restore shows; fsync commits', async () => {
  const { box, agent, sh } = await mounted();
  await box.owner.call('operator/labels/set', { path: '/ref', labels: ['external'] });
  await agent.call('checkpoints/create', { name: 'start' });
  await sh('ls -l ref; echo x >docs/x; sync docs/x');
  const { layer } = box.core().branches.named('home', agent.lease.branch);
  await eventually(() => box.core().catalog.layer(layer).dirty, 3000).toBe(0);
  expect((await agent.call('leases/show')).tainted).toBe(false);
  await agent.call('checkpoints/restore', { name: 'start' });
  await box.seed({ '/docs/new': 'from main' });
  await agent.call('branches/update');
  await eventually(() => sh('ls docs; cat docs/new')).toBe('a.md\nnew\nfrom main');
  await sh('cp ref/r docs/copy');
  const { proposal_id } = await agent.gated();
  expect((await agent.call('proposals/show', { proposal_id })).provenance).toMatchObject({
    reads: { paths: ['/docs/new', '/ref/r'] },
    tainted: true,
  });
});

describe('field cases', () => {
  test.each([
    ['an editor', 'sed 2s/line/new/ a.md >.a.tmp; sync .a.tmp; mv .a.tmp a.md'],
    ['Office', 'sed 2s/line/new/ a.md >~WRD1.tmp; mv a.md ~WRL2.tmp; sleep 6; mv ~WRD1.tmp a.md; rm ~WRL2.tmp'],
  ])('a save by %s is one modification, and litter stays on the mount', async (_name, save) => {
    const { box, agent, sh } = await mounted();
    await sh(`cd docs; cat a.md; touch '.~lock.a.odt#' '~$b.docx' .DS_Store; ${save}`);
    expect(await agent.diff()).toEqual(['modified /docs/a.md']);
    await agent.propose();
    expect([await box.trash(), await box.owner.names('/docs')]).toEqual([[], ['a.md', 'tax']]);
    expect((await box.owner.call('operator/explain', { path: '/docs/a.md' })).history).toHaveLength(2);
    expect(await sh('sleep 0.5; ls -A docs | xargs')).toBe('.DS_Store .~lock.a.odt# a.md ~$b.docx');
  });

  test('a deletion outlasts a restart, and a date a merge, a deletion and a restore', async () => {
    const { box, agent, sh } = await mounted();
    const photo = `${scratch()}/p.jpg`;
    await sh(`echo p >${photo}; touch -d 2011-06-01T12:00:00Z ${photo}; cp -p ${photo} docs`);
    await agent.propose();
    await sh('rm docs/a.md');
    await box.restart();
    expect([await (await mount(agent)).sh('ls docs'), await sh('ls docs'), await agent.found('line')]).toEqual([
      'p.jpg',
      'p.jpg',
      [],
    ]);
    expect(await box.owner.found('line')).toEqual(['/docs/a.md']);
    await box.change((other) => other.delete('/docs/p.jpg'));
    await box.owner.call('operator/trash/restore', { path: '/docs/p.jpg' });
    expect((await box.owner.stat('/docs/p.jpg')).mtime).toBe('2011-06-01T12:00:00.000Z');
  });

  test('a stale save merges with main, and is refused over a change in its own branch', async () => {
    const { box, agent, sh, errno } = await mounted();
    const save = (text) => errno(`fs.writeFileSync('docs/a.md', ${JSON.stringify(text)})`);
    await sh('cat docs/a.md');
    await box.seed({ '/docs/a.md': lines(20, { 2: 'theirs' }) });
    await agent.call('branches/update');
    expect(await save(lines(20, { 18: 'mine' }))).toBe('ok');
    await agent.propose();
    expect(await box.owner.read('/docs/a.md')).toBe(lines(20, { 2: 'theirs', 18: 'mine' }));
    await eventually(() => sh('cat docs/a.md')).toContain('theirs');
    await agent.read('/docs/a.md');
    await agent.write({ '/docs/a.md': 'by a tool' });
    expect([await save('blind'), await agent.read('/docs/a.md')]).toEqual(['ESTALE', 'by a tool']);
  });
});

test('random operations leave the mount, the branch and an ordinary folder alike', async () => {
  const box = await startBox();
  const agent = await box.agent();
  const work = await mount(agent);
  const path = fc.array(fc.constantFrom('a', 'b', 'c'), { minLength: 1, maxLength: 2 }).map((names) => names.join('/'));
  const step = fc
    .tuple(fc.nat(10), path, path, fc.nat(99))
    .map(
      ([kind, one, two, n]) =>
        [
          `echo ${n} >${one}`,
          `echo ${n} >>${one}`,
          `mkdir ${one}`,
          `mv -T ${one} ${two}`,
          `rm -r ${one}`,
          `cp -T ${one} ${two}`,
          `truncate -s ${n * 15_000} ${one}`,
          `chmod 7${n % 8}0 ${one}`,
          `{ rm ${one}; cat; } <${one} | cksum`,
          `{ echo ${n}; mv -T ${one} ${two}; echo more; } >${one}`,
          `cksum <${one}`,
        ][kind],
    );
  const listing = "find . -type f -exec cksum {} + -printf '%p %m\\n' -o -printf '%p %m\\n' | sort";
  const scripts = await fc.sample(fc.array(step, { minLength: 40, maxLength: 40 }), { seed: 6, numRuns: 8 });
  const all = scripts
    .map(
      (steps, at) =>
        `mkdir ${at}; cd ${at}; ${steps.map((each) => `{ ${each}; } 2>/dev/null || echo no`).join('; ')}; cd ..`,
    )
    .join('; ');
  const plain = shellIn(scratch());
  const script = `chmod 755 . 2>/dev/null || true; ${all}; ${listing}`;
  expect(await work.sh(script)).toBe(await plain.sh(script));
  await agent.call('branches/diff');
  expect(await (await mount(agent)).sh(listing)).toBe(await plain.sh(listing));
});

describe('faults', () => {
  test('a restart of the box in mid-copy loses nothing', async () => {
    const { box, agent, sh } = await mounted();
    const copying = sh('cd docs; for n in $(seq 300); do echo $n >t; mv t f$n; sleep 0.005; done; sync .');
    await eventually(async () => (await agent.names('/docs')).length).toBeGreaterThan(20);
    await box.restart(() => new Promise((resolve) => setTimeout(resolve, 1500)));
    await copying;
    const expected = Array.from({ length: 300 }, (_, at) => [`/docs/f${at + 1}`, `${at + 1}\n`]);
    expect(await agent.tree({}, '/docs')).toEqual({ '/docs/a.md': lines(20), ...Object.fromEntries(expected) });
  });

  test('a silent network fails fsync, never hangs, and the mount recovers; what is undelivered at the end is kept', async () => {
    const box = await startBox({ files });
    const agent = await box.agent();
    const network = { up: true };
    const proxy = createServer((near) => {
      const far = connect(new URL(box.url()).port, '127.0.0.1');
      for (const [from, to] of [
        [near, far],
        [far, near],
      ])
        from
          .on('data', (bytes) => network.up && to.write(bytes))
          .on('close', () => to.destroy())
          .on('error', () => undefined);
    }).listen(0, '127.0.0.1');
    await once(proxy, 'listening');
    onTestFinished(() => void proxy.close());
    const { dir, sh, child, home, isMounted } = await mount(
      new User(() => `http://127.0.0.1:${proxy.address().port}`, agent.token),
    );
    const resume = await holding(`${dir}/docs/w`, 'w', "fs.writeSync(fd, 'written'); fs.fsyncSync(fd)");
    network.up = false;
    expect(await resume()).toBe('EIO');
    network.up = true;
    await eventually(() => agent.read('/docs/w').catch(() => ''), 40_000).toBe('written');
    await eventually(() => sh('cat ref/r').catch(() => '')).toBe('r');

    const writer = await holding(
      `${dir}/docs/last`,
      'w',
      "fs.writeSync(fd, 'rescued'); console.log('ok'); setTimeout(() => process.exit(), 3000)",
    );
    const written = writer();
    await new Promise((resolve) => setTimeout(resolve, 500));
    await box.owner.call('operator/leases/revoke', { lease_id: agent.lease.lease_id });
    expect([(await child).stderr, isMounted()]).toEqual([
      expect.stringContaining('/docs/last was not delivered'),
      false,
    ]);
    expect(readFileSync(globSync(`${home}/agent-nas/spool/undelivered/*/docs/last`)[0], 'utf8')).toBe('rescued');
    await written;
  });

  test('a killed mount leaves no dead mount point, and without FUSE the SMB way is given', async () => {
    const { box, agent, child, isMounted } = await mounted();
    child.kill('SIGKILL');
    await eventually(isMounted).toBe(false);
    const env = { NAS_URL: box.url(), NAS_TOKEN: agent.token, PATH: scratch() };
    expect((await cli().run(['mount', scratch()], { env })).stderr).toMatch(/cannot mount with FUSE.*nas lease share/);
  });
});
