import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { ApiError, Client, dataRoute } from '../../services/api/client.ts';
import { OPERATIONS } from '../../services/api/table.ts';
import { fsck } from '../../services/cli/fsck.ts';
import { sweep } from '../../services/core/upkeep.ts';
import { startNasd } from '../../services/nasd/nasd.ts';

export const HOUR = 3_600_000;
export const DAY = 24 * HOUR;
export const EVERYTHING = [{ path: '/', actions: ['write', 'propose'] }];

export function scratch() {
  const dir = mkdtempSync(join(tmpdir(), 'agent-nas-test-'));
  onTestFinished(() => rmSync(dir, { recursive: true, force: true }));
  return dir;
}

/** A token's holder, with shorthands. Every reply is checked against its declared schema. */
export class User {
  constructor(url, token) {
    this.url = url;
    this.token = token;
  }

  get client() {
    const client = new Client(this.url(), this.token);
    Object.assign(client.headers, this.headers);
    return client;
  }

  async call(name, request = {}) {
    const reply = await this.client.call(name, request);
    OPERATIONS[name].output.parse(reply);
    return reply;
  }

  /** The error that a call must give. */
  async fails(name, request, code) {
    const error = await this.call(name, request).then(
      (reply) => expect.unreachable(`${name} gave ${JSON.stringify(reply)}`),
      (thrown) => thrown,
    );
    if (!(error instanceof ApiError)) throw error;
    expect(error.body.code, error.message).toBe(code);
    return error.body;
  }

  async write(files, options = {}) {
    const steps = Object.entries(files).map(([path, content]) =>
      Buffer.isBuffer(content) ? { path, content: content.toString('base64'), encoding: 'base64' } : { path, content },
    );
    if (steps.length <= 100) for (const step of steps) await this.call('files/write', { ...step, ...options });
    else while (steps.length) await this.call('files/batch', { steps: steps.splice(0, 250), ...options });
    return this;
  }

  delete(path) {
    return this.call('files/delete', { path, recursive: true });
  }

  move(from, to) {
    return this.call('files/move', { from, to });
  }

  async read(path, options = {}) {
    return (await this.call('files/read', { path, ...options })).content;
  }

  async bytes(path, query = {}) {
    return Buffer.from(await (await this.client.send(dataRoute('home', path, query))).arrayBuffer());
  }

  async put(path, body, query = {}) {
    return (await this.client.send(dataRoute('home', path, query), { method: 'PUT', body })).json();
  }

  async names(path, options = {}) {
    return (await this.call('files/list', { path, ...options })).entries.map(({ name }) => name);
  }

  async stat(path, branch) {
    return (await this.call('files/stat', { paths: [path], branch })).entries[0];
  }

  /** Every file's text by path; an empty folder shows as "PATH/". */
  async tree(options = {}, path = '/') {
    const { entries } = await this.call('files/list', { path, limit: 10_000, ...options });
    const files = entries.length || path === '/' ? {} : { [`${path}/`]: '' };
    for (const entry of entries) {
      if (entry.type === 'directory') Object.assign(files, await this.tree(options, entry.path));
      else files[entry.path] = entry.target ?? (await this.bytes(entry.path, options)).toString();
    }
    return files;
  }

  async found(query, options = {}) {
    return (await this.call('files/search', { query, ...options })).hits.map(({ path }) => path);
  }

  async expectClean() {
    expect((await fsck(this.client)).problems).toEqual([]);
  }

  async diff() {
    const { changes } = await this.call('branches/diff');
    return changes.map(({ kind, path, from }) => [kind, from, path].filter(Boolean).join(' '));
  }

  propose(request = {}) {
    return this.call('proposals/create', request);
  }

  async gated(request = {}) {
    return (await this.fails('proposals/create', request, 'gate_required')).details;
  }

  async conflicted() {
    return (await this.fails('proposals/create', {}, 'merge_conflict')).details;
  }
}

/** A real server on loopback, in a folder of its own, with a clock that the test can move. */
export async function startBox(settings = {}) {
  const data = scratch();
  await settings.prepare?.(data);
  const shift = { wall: settings.now ? settings.now - Date.now() : 0, running: 0 };
  const time = { wall: () => Date.now() + shift.wall, monotonic: () => performance.now() + shift.running };
  const start = () =>
    startNasd({
      data,
      host: '127.0.0.1',
      port: Number(settings.keepsPort && running ? new URL(running.url).port : 0),
      smbPort: settings.smbPort,
      ...settings.ports,
      name: 'home-box',
      time,
      openEngine: settings.engine?.(data),
      sandboxLimits: settings.sandboxLimits,
    });
  let running = undefined;
  running = await start();
  let stopped;
  const stop = () => (stopped ??= running.stop());
  onTestFinished(stop);
  const url = () => running.url;
  const owner = new User(url, readFileSync(running.tokenFile, 'utf8').trim());

  const box = {
    data,
    owner,
    url,
    link: () => running.link,
    core: () => running.box,
    stop,
    as: (token) => new User(url, token),
    /** With a cookie and its CSRF token, as the control room calls. */
    async signIn(request) {
      const response = await new Client(url()).send('/v1/session/open', {
        method: 'POST',
        body: JSON.stringify(request),
      });
      const [cookie] = response.headers.get('set-cookie').split(';');
      return Object.assign(box.as(), { headers: { cookie, 'x-nas-csrf': (await response.json()).person.csrf_token } });
    },
    sweep: () => sweep(running.box),
    async restart(meanwhile) {
      await running.stop();
      await meanwhile?.();
      running = await start();
    },
    /** Time passes with the box running. */
    async wait(duration) {
      box.advance(duration);
      await box.sweep();
    },
    /** The same, with no sweep. */
    advance(duration) {
      shift.wall += duration;
      shift.running += duration;
    },
    setClock(by) {
      shift.wall += by;
    },
    async agent(request = {}) {
      const lease = await owner.call('operator/leases/create', { role: 'cleo', grants: EVERYTHING, ...request });
      return Object.assign(box.as(lease.token), { lease });
    },
    async approve({ gate_id }) {
      const { commit } = await owner.call('operator/gates/show', { gate_id });
      return owner.call('operator/gates/approve', { gate_id, commit });
    },
    /** Proposes, and approves if a gate opens. */
    async merge(agent) {
      try {
        return await agent.propose();
      } catch (error) {
        if (error.body?.code !== 'gate_required') throw error;
        return box.approve(error.body.details);
      }
    },
    /** Changes main through another agent. */
    async change(work) {
      const agent = await box.agent({ role: 'other' });
      await work(agent);
      return box.merge(agent);
    },
    /** Changes main as the owner does in the control room. `work` is given the branch, to pass with each call. */
    async byOwner(work, { kind = 'personal', intent } = {}) {
      const { branch } = await owner.call('branches/create', { name: `own/${crypto.randomUUID()}`, kind });
      await work({ branch });
      return owner.propose({ branch, intent });
    },
    save: (files) => box.byOwner((on) => owner.write(files, on)),
    import: (files) => box.byOwner((on) => owner.write(files, on), { kind: 'import' }),
    seed: (files) => box.change((agent) => agent.write(files)),
    main: () => owner.tree({ branch: 'main' }),
    trash: async () => (await owner.call('operator/trash/list')).entries,
    resolve: ({ proposal_id }, path, take, content) =>
      owner.call('operator/proposals/resolve', { proposal_id, path, take, content }),
  };
  if (settings.files) await box.seed(settings.files);
  return box;
}

export function lines(count, edits = {}) {
  return Array.from({ length: count }, (_, index) => `${edits[index + 1] ?? `line ${index + 1}`}\n`).join('');
}
