/** What programs expect of a file system, beyond what the box keeps. */
import { hash, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { connect } from 'node:net';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { createServer } from 'node:tls';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { issueCertificates } from '../../services/nasd/certificates.ts';
import { scratch, startBox, User } from '../support/box.ts';
import { eventually, mount } from '../support/mount.ts';

vi.setConfig({ testTimeout: 120_000 });

const files = { '/docs/a.md': 'a', '/docs/deep/d': 'd', '/other/o': 'o' };
/** Has the mount's process load macOS's adapter, which libfuse runs on Linux too. */
const AS_ON_MACOS = `import { registerHooks } from 'node:module';
  registerHooks({ resolve: (name, context, next) => next(name === './linux/mount.ts' ? './macos.ts' : name, context) })`;

async function mounted(adapter = 'Linux', ...flags) {
  const box = await startBox({ files });
  const agent = await box.agent();
  if (adapter === 'macOS')
    vi.stubEnv('NODE_OPTIONS', `--import=data:text/javascript,${encodeURIComponent(AS_ON_MACOS)}`);
  const work = await mount(agent, ...flags).finally(() => vi.unstubAllEnvs());
  return { box, agent, ...work, python: (code) => work.sh(`python3 - <<'END'\nimport os, socket, time\n${code}\nEND`) };
}

describe.each(['Linux', 'macOS'])("%s's adapter", (adapter) => {
  test("a folder's mtime moves with its names, and with nothing else", async () => {
    const { agent, sh } = await mounted(adapter);
    const moved = (change) => `before=$(stat -c %y docs other); ${change}
      stat -c '%n %y' docs other | { grep -vFf <(echo "$before") || true; } | cut -d' ' -f1 | xargs`;
    const changes = {
      'echo b >docs/b': 'docs',
      'echo more >>docs/b; chmod 600 docs/b; echo x >docs/deep/x; sleep 0.3': '',
      'mv docs/b docs/c': 'docs',
      'mv docs/c other/o': 'docs other',
      'rm other/o': 'other',
      'mkdir docs/e': 'docs',
      'rmdir docs/e': 'docs',
      'ln -s a.md docs/l': 'docs',
      'mkfifo docs/p': 'docs',
    };
    const outcomes = await sh(`${Object.keys(changes).map(moved).join('\n')}\necho end`);
    expect(outcomes.split('\n')).toEqual([...Object.values(changes), 'end']);
    expect(await agent.diff()).not.toContainEqual(expect.stringMatching(/ \/(docs|other)$/));
    expect(await sh('touch -d @1000.5 docs; stat -c %.1Y docs')).toBe('1000.5');
  });

  test('a change from elsewhere moves the mtime of its folder alone', async () => {
    const { agent, sh } = await mounted(adapter);
    const other = await sh('stat -c %y other');
    for (const change of [() => agent.write({ '/docs/new': 'new' }), () => agent.delete('/docs/new')]) {
      const before = await sh('stat -c %y docs');
      await change();
      await eventually(() => sh('stat -c %y docs')).not.toBe(before);
    }
    expect(await sh('stat -c %y other')).toBe(other);
  });

  test('a socket and a FIFO work within the mount, and never reach the branch', async () => {
    const { box, agent, sh, python, errno } = await mounted(adapter);
    const talk = `server = socket.socket(socket.AF_UNIX); server.bind('docs/s.new'); server.listen()
os.chmod('docs/s.new', 0o600); os.utime('docs/s.new'); os.rename('docs/s.new', 'docs/s')
client = socket.socket(socket.AF_UNIX); client.connect('docs/s'); client.send(b'hello')
print(server.accept()[0].recv(5).decode())`;
    expect(await python(talk)).toBe('hello');
    expect(await sh('mkdir run; mkfifo run/p; echo piped >run/p & cat run/p')).toBe('piped');
    expect(await errno("fs.rmdirSync('run')")).toBe('ENOTEMPTY');
    expect(await sh('mknod docs/null c 1 3 2>&1 || true')).toContain('not permitted');
    await sh('mv run ran; mkfifo p q; mv p other/o; echo file >f; mv f q');
    const changes = ['added /q', 'added /ran', 'deleted /other/o'];
    expect((await agent.diff()).sort()).toEqual(changes);
    await box.approve(await agent.gated());
    expect(await box.main()).toEqual({
      '/docs/a.md': 'a',
      '/docs/deep/d': 'd',
      '/other/': '',
      '/q': 'file\n',
      '/ran/': '',
    });
    await agent.write({ '/docs/new': 'new' });
    await eventually(() => sh("find . -type s,p -o -name new | sort | xargs stat -c '%n %F'")).toBe(
      './docs/new regular file\n./docs/s socket\n./other/o fifo\n./ran/p fifo',
    );
    await sh('rm docs/s other/o ran/p');
    expect(await agent.diff()).toEqual(['added /docs/new']);
  });

  test('atime and mtime stay as they were set, apart and to the nanosecond', async () => {
    const { agent, sh, python } = await mounted(adapter);
    const paths = ['docs/a.md', 'docs/deep', 'docs/l', 'docs/own'];
    await sh('ln -s a.md docs/l; echo own >docs/own');
    await python(`for path in ${JSON.stringify(paths)}:
  os.utime(path, ns=(1_000_000_000_123_456_789, 1_300_000_000_987_654_321), follow_symlinks=False)`);
    const times = (path) => sh(`sleep 0.3; stat -c '%.9X %.9Y' ${path} | uniq`);
    await agent.write({ '/docs/new': 'new' });
    await eventually(() => sh('cat docs/a.md docs/new')).toBe('anew');
    expect(await times(paths.join(' '))).toBe('1000000000.123456789 1300000000.987654321');
    expect((await agent.stat('/docs/own')).mtime).toBe('2011-03-13T07:06:40.987Z');

    await sh('touch -a -d @5.000000001 docs/own; touch -m -d @-1.25 docs/a.md; mv docs/own docs/moved');
    expect(await times('docs/moved docs/a.md')).toBe(
      '5.000000001 1300000000.987654321\n1000000000.123456789 -1.250000000',
    );
    expect(await sh('echo more >>docs/moved; find docs/moved -mmin -5 -printf %As')).toBe('5');
    const before = await sh('stat -c %y other/o');
    expect(await sh('touch -a other/o; stat -c %y other/o')).toBe(before);
    expect(await agent.diff()).not.toContain('modified /other/o');
  });

  test('an open file outlives its name, and a name that is not UTF-8 is refused', async () => {
    const { agent, sh } = await mounted(adapter);
    expect(await sh('{ rm docs/a.md; ls -A docs; cat; } <docs/a.md')).toBe('deep\na');
    expect(await sh('echo new >n; { mv n other/o; cat; cat other/o; } <other/o')).toBe('onew');
    const refused = await sh(String.raw`for make in touch 'mv other/o' 'ln -s x'; do $make $'\xff' 2>&1 || true; done`);
    expect(refused.match(/Invalid or incomplete multibyte/g)).toHaveLength(3);
    expect((await agent.diff()).sort()).toEqual(['deleted /docs/a.md', 'modified /other/o']);
  });
});

test('a file that is replaced from elsewhere while the kernel knows it reads as one version or the other', async () => {
  const { agent, sh } = await mounted();
  await agent.read('/docs/a.md');
  const reading = sh('cp docs/a.md started; while text=$(cat docs/a.md); echo "$text"; [ "$text" = a ]; do :; done');
  await eventually(() => agent.names('/')).toContain('started');
  await agent.write({ '/docs/a.md': 'a longer text' });
  expect(await reading).toMatch(/^(a\n)*a longer text$/);
});

test('a small file that was opened before it was replaced from elsewhere keeps its old bytes', async () => {
  const { agent, sh } = await mounted();
  await agent.read('/docs/a.md');
  const reading = sh(`cat docs/a.md; exec 3<docs/a.md; touch opened
    while [ "$(stat -c %s docs/a.md)" = 1 ]; do :; done; cat - docs/a.md <&3`);
  await eventually(() => agent.names('/')).toContain('opened');
  await agent.write({ '/docs/a.md': 'a longer text' });
  expect(await reading).toBe('aaa longer text');
});

test('streams that are read at once keep their own bytes, over HTTPS too', async () => {
  const { box, agent, sh } = await mounted();
  const source = scratch();
  const contents = [13e6, 2 ** 23].map((size) => randomBytes(size));
  for (const [at, bytes] of contents.entries()) await writeFile(join(source, `big${at}`), bytes);
  await sh(`cp ${source}/big? .`);
  const { key, byAddress } = await issueCertificates(source, { names: ['home-box.local'], addresses: ['127.0.0.1'] });
  const front = createServer({ key, cert: byAddress.get('127.0.0.1') }, (near) =>
    pipeline(near, connect(new URL(box.url()).port, '127.0.0.1'), near, () => undefined),
  ).listen(0, '127.0.0.1');
  await once(front, 'listening');
  onTestFinished(() => void front.close());
  vi.stubEnv('NODE_EXTRA_CA_CERTS', join(source, 'authority.pem'));
  const secure = await mount(new User(() => `https://127.0.0.1:${front.address().port}`, agent.token));
  vi.unstubAllEnvs();
  const sums = [sh, secure.sh].map((run) => Promise.all([0, 1].map((at) => run(`sha256sum <big${at} | head -c64`))));
  expect(await Promise.all(sums)).toEqual(Array(2).fill(contents.map((bytes) => hash('sha256', bytes))));
});

test('a long listing gives each name once, while names come and go', async () => {
  const { python } = await mounted();
  const listing = `os.mkdir('many'); names = [f'{n:0{1 + n % 200}}' for n in range(600)]
for name in names: open(f'many/{name}', 'w').close()
seen = []
for entry in os.scandir('many'):
  seen.append(entry.name); os.rename(entry.path, f'many/{entry.name}.done')
print(sorted(seen) == sorted(names), len(os.listdir('many')))`;
  expect(await python(listing)).toBe('True 600');
});

test("a share's mount opens an NFS handle that the kernel has forgotten, and keeps extended attributes", async () => {
  const { agent, python } = await mounted('Linux', '--serve-as', '65534', '--spool', scratch());
  const script = `import ctypes, errno
libc = ctypes.CDLL(None, use_errno=True)
def handle(path):
  found = ctypes.create_string_buffer((128).to_bytes(4, 'little'), 136)
  assert libc.name_to_handle_at(-100, path.encode(), found, ctypes.byref(ctypes.c_int()), 0) == 0
  return found
def reopen(found):
  fd = libc.open_by_handle_at(-100, found, os.O_RDONLY)
  return os.readlink(f'/proc/self/fd/{fd}').split('work')[-1] if fd >= 0 else errno.errorcode[ctypes.get_errno()]
folder, gone = handle('docs/deep'), handle('other/o')
os.remove('other/o'); os.rename('docs', 'papers')
# Remounting drops this file system's unused names, and with them its inodes.
assert libc.mount(None, os.getcwd().encode(), None, 32 | 2 | 4, None) == 0
time.sleep(0.3)
os.setxattr('papers/a.md', 'user.tag', b'red')
print(reopen(folder), reopen(gone), os.listxattr('papers/a.md'), os.getxattr('papers/a.md', 'user.tag'))`;
  expect(await python(script)).toBe("/papers/deep ESTALE ['user.tag'] b'red'");
  expect((await agent.diff()).sort()).toEqual(['deleted /other/o', 'renamed /docs /papers']);
});
