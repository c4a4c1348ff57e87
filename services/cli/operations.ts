/** One command for each route: `operator/trash/list` is `nas trash list`. */
import { readFileSync } from 'node:fs';
import type { Command } from 'commander';
import { ApiError, type Client } from '../api/client.ts';
import { OPERATION_NAMES, OPERATIONS, type OperationName } from '../api/table.ts';
import { decodeText } from '../core/base/text.ts';
import type { Job } from '../protocol/verbs.ts';
import { connect, type GlobalOptions } from './connection.ts';
import { flagsOf, requestOf } from './flags.ts';
import { askSecret, SECRETS } from './prompts.ts';
import { plain, render } from './render.ts';

type Fields = Record<string, unknown>;

interface Style {
  /** Fields that may be given without their flag, in order. By default, the required ones. */
  positional?: string[];
  columns?: string[];
  /** A second name, at the top level. */
  shortcut?: string;
  /** Fields that only a program needs. */
  hide?: string[];
  /** The best come first, so the rest are not fetched. */
  onePage?: true;
  /** A list whose items are too rich for a table. */
  records?: string;
}

const DISK_HEALTH = {
  columns: [
    'name',
    'model',
    'serial',
    'role',
    'health',
    'causes',
    'temperature',
    'hours',
    'power',
    'read_at',
    'testing',
    'last_test',
  ],
};

/** Route group to command name, and what the group is for. */
const GROUPS: Record<string, [string, string]> = {
  files: ['file', 'Read and change files on a branch'],
  branches: ['branch', 'Create, compare, update and end branches'],
  checkpoints: ['checkpoint', 'Name a state of a branch, and return to it'],
  proposals: ['proposal', 'Ask to merge, and settle conflicts'],
  leases: ['lease', "Give, inspect and revoke agents' authority"],
  memory: ['memory', "Keep, find and forget a role's notes"],
  evidence: ['evidence', 'Verify pointers'],
  search: ['index', 'Look after the search index'],
  policy: ['policy', 'Decide which merges need a person'],
  pairing: ['pairing', 'The steps of nas connect'],
  gates: ['gate', 'Answer what waits for a person'],
  trash: ['trash', 'Bring back what was deleted from main'],
  commits: ['commit', "Browse and undo main's merges"],
  trees: ['tree', 'List and create trees'],
  labels: ['label', 'Label paths'],
  audit: ['audit', 'Read and verify the audit log'],
  snapshots: ['snapshot', 'Name, browse and restore snapshots of main'],
  storage: ['storage', 'See what holds the space'],
  system: ['system', 'Set up and run a box on ZFS'],
  alerts: ['alert', 'See what is wrong with shares, disks, backups and updates'],
  mail: ['mail', 'Get alerts by mail'],
  ping: ['ping', 'Have a monitor notice a dead box'],
  ups: ['ups', 'See and set up a UPS'],
  backups: ['backup', 'Back up to another disk or computer, and restore'],
  updates: ['update', "Update the box's system"],
  names: ['name', 'List, add and remove the names that the box answers to'],
  shares: ['share', 'Open and close SMB shares and NFS exports'],
  mounts: ['mount-state', 'The steps of nas mount'],
  uploads: ['upload-state', "The steps of the control room's uploads"],
  tasks: ['task', 'Keep A2A tasks, deliverables and handoffs'],
  roles: ['role', "Make a role's A2A Agent Card"],
  people: ['people', 'Give the household accounts and folders'],
  notifications: ['notifications', 'Get word of new gates and alerts'],
  session: ['session', 'Sign a browser in, and list and end sign-ins'],
  second_factor: ['second-factor', "Ask for an authenticator app's code after the password"],
  box: ['box', 'Ask the box about itself'],
};

const STYLES: Partial<Record<OperationName, Style>> = {
  'box/status': { shortcut: 'status' },
  'files/list': {
    positional: ['path'],
    shortcut: 'ls',
    columns: ['type', 'size', 'mtime', 'review_status', 'labels', 'name'],
  },
  'files/edit': { positional: ['path', 'old_text', 'new_text'] },
  'files/history': {
    positional: ['path'],
    onePage: true,
    columns: ['commit', 'time', 'role', 'count', 'intent', 'paths'],
  },
  'files/read': { positional: ['path'], shortcut: 'cat' },
  'files/search': { shortcut: 'search', columns: ['path', 'snippet'], onePage: true, hide: ['tokens', 'next_cursor'] },
  'operator/files/find': {
    positional: ['query'],
    columns: ['type', 'size', 'mtime', 'path', 'snippet'],
    onePage: true,
    hide: ['next_cursor'],
  },
  'operator/commits/show': { hide: ['intent_phrases'] },
  'memory/recall': { positional: ['query'], onePage: true, records: 'notes', hide: ['tokens', 'next_cursor'] },
  'operator/session/list': {
    columns: ['sign_in_id', 'current', 'kind', 'program', 'system', 'address', 'begun_at', 'used_at'],
  },
  'operator/session/end': { positional: ['sign_in_id'] },
  'operator/people/add': { positional: ['name'] },
  'operator/explain': { records: 'history' },
  'operator/gates/stats': { hide: ['days'] },
  'branches/list': { columns: ['current', 'branch', 'unmerged', 'base_commit', 'expires_at', 'quota_bytes'] },
  'branches/update': { positional: ['branch'] },
  'branches/discard': { positional: ['branch'] },
  'branches/diff': { positional: ['branch'], shortcut: 'diff' },
  'checkpoints/restore': { shortcut: 'restore' },
  'proposals/create': { shortcut: 'propose' },
  'operator/proposals/list': { columns: ['proposal_id', 'status', 'branch', 'created_at', 'intent'] },
  'operator/leases/create': { positional: ['role'] },
  'operator/leases/list': { columns: ['lease_id', 'role', 'state', 'expires_at', 'grants', 'exclude'] },
  'operator/gates/list': { columns: ['gate_id', 'kind', 'status', 'role', 'commit', 'reasons'] },
  'operator/gates/show': { hide: ['gates', 'reason_codes', 'reason_counts', 'intent_phrases', 'closing'] },
  'operator/commits/unasked': { columns: ['commit', 'time', 'role', 'totals', 'within', 'undone', 'intent'] },
  'operator/gates/approve': { positional: ['gate_id', 'commit'] },
  'operator/trash/list': { columns: ['entry_id', 'type', 'files', 'bytes', 'deleted_at', 'expires_at', 'path'] },
  'operator/trash/restore': { positional: ['path'] },
  'operator/storage/usage': { hide: ['trash_bytes', 'snapshot_bytes'] },
  'operator/trash/window': { positional: ['window'] },
  'operator/commits/list': {
    positional: ['path'],
    shortcut: 'log',
    columns: ['commit', 'time', 'run_id', 'approved_by', 'intent'],
  },
  'operator/snapshots/browse': { positional: ['name', 'path'], columns: ['type', 'size', 'mtime', 'name'] },
  'operator/snapshots/restore': { positional: ['name', 'path'] },
  'operator/system/disks': { columns: ['name', 'size', 'model', 'serial', 'contents', 'unusable', 'pool'] },
  'operator/system/disk_health': DISK_HEALTH,
  'operator/system/self_test': DISK_HEALTH,
  'operator/system/standby': DISK_HEALTH,
  'operator/system/hardware': { hide: ['disks', 'report'], columns: ['part', 'disk', 'status', 'detail', 'fix'] },
  'operator/system/import': { positional: ['into'] },
  'operator/system/metrics': { positional: ['turn'] },
  'operator/names/add': { positional: ['name'] },
  'operator/names/remove': { positional: ['name'] },
  'operator/system/address': { positional: ['address'] },
  'operator/updates/source': { positional: ['endpoint'] },
  'operator/backups/list': { records: 'backups' },
  'operator/backups/browse': { positional: ['backup_id', 'path'] },
  'operator/shares/list': { records: 'shares' },
  'operator/alerts/list': { columns: ['alert_id', 'since', 'message'] },
  'operator/mail/show': { hide: ['failure_details'] },
  'operator/ping/show': { hide: ['failure_details'] },
  'operator/ups/set': { positional: ['mode', 'driver', 'port'] },
  'operator/audit/list': { columns: ['id', 'time', 'actor', 'event', 'details'] },
};

/** Follows cursors to the end, unless the caller asked for one page. */
async function gather(client: Client, name: OperationName, request: Fields): Promise<Fields> {
  const onePage = STYLES[name]?.onePage ?? (request.view === 'head' || request.lines);
  if (onePage || (request.limit ?? request.cursor ?? request.budget_tokens)) return client.call(name, request);
  const whole: Fields = {};
  for await (const page of client.pages(name, request)) {
    const [into, from] =
      'proposal' in whole ? ([whole.proposal, (page as Fields).proposal] as [Fields, Fields]) : [whole, page];
    for (const [field, value] of Object.entries<unknown>(from)) {
      const earlier = into[field];
      if (earlier === undefined || field === 'truncated') into[field] = value;
      else if (field === 'content' || field === 'tokens') into[field] = (earlier as string) + (value as string);
      else if (
        Array.isArray(earlier) &&
        !/labels|left_out|conflicts|checks|unmerged|losses|reveals|not_landed/.test(field)
      )
        into[field] = earlier.concat(value);
    }
  }
  delete whole.next_cursor;
  return whole;
}

export function print({ notice, ...reply }: Fields, json: boolean | undefined, style: Style = {}): void {
  if (json) return console.log(JSON.stringify({ ...reply, notice }, null, 2));
  for (const field of style.hide ?? []) delete reply[field];
  const { [style.records ?? '']: records = [], ...rest } = reply;
  if (typeof reply.content !== 'string' || reply.files)
    console.log([rest, ...(records as Fields[])].map((each) => render(each, style.columns)).join('\n\n---\n'));
  else process.stdout.write(process.stdout.isTTY ? plain(reply.content, '\n\r\t') : reply.content);
  if (typeof notice === 'string') console.error(plain(notice));
}

/** A listing shows the fields that were asked for, and whole paths where it goes into folders. */
function columnsOf(
  { fields, compact, recursive, glob, duplicates }: Fields,
  usual: string[] = [],
): string[] | undefined {
  if (Array.isArray(fields)) return [...(fields as string[]).filter((name) => name !== 'path'), 'path'];
  if (compact) return undefined;
  if (duplicates) return ['group', 'size', 'mtime', 'path'];
  return recursive || glob ? [...usual.slice(0, -1), 'path'] : usual;
}

function define(command: Command, name: OperationName): void {
  const { summary, input, writes } = OPERATIONS[name];
  const style = STYLES[name] ?? {};
  const all = flagsOf(input).filter(({ field }) => writes || field[0] !== 'idempotency_key');
  // A secret on the command line would show in the process list and the shell's history, so it is asked for.
  const secrets = all.filter(({ field }) => field[0] && field[0] in SECRETS);
  const flags = all.filter((flag) => !secrets.includes(flag));
  const positional = style.positional ?? flags.filter(({ required }) => required).map(({ field }) => field[0] ?? '');
  const inOrder = positional.flatMap((field) => flags.find((flag) => flag.field[0] === field) ?? []);
  command.description(summary);
  for (const { field, option } of inOrder)
    command.argument(`[${field[0]}]`, option.description, option.parseArg ?? String);
  for (const flag of flags) command.addOption(flag.option.hideHelp(inOrder.includes(flag)));
  if ('content' in input.shape)
    command.option('--file <file>', 'Take the content from a local file, or from - for standard input');

  command.action(async () => {
    const options = command.optsWithGlobals<GlobalOptions & Fields>();
    inOrder.forEach(
      ({ option }, index) => (options[option.attributeName()] ??= command.processedArgs[index] as unknown),
    );
    const request = requestOf(flags, options);
    if (typeof options.file === 'string') {
      const bytes = readFileSync(options.file === '-' ? 0 : options.file);
      if ('encoding' in input.shape) Object.assign(request, { content: bytes.toString('base64'), encoding: 'base64' });
      else request.content = decodeText(bytes)?.text;
    }
    if (name === 'operator/trash/restore' && /^tr_[0-9a-f]{16}$/.test(String(request.path))) {
      Object.assign(request, { entry_id: request.path, path: undefined });
    }
    if ('patch' in input.shape && !options.json && !options.namesOnly) request.patch = true;
    for (const { field, required } of secrets) {
      const [secret = ''] = field;
      if (required || (secret === 'new_password' && options.resetPassword)) request[secret] = await askSecret(secret);
    }
    const client = connect(options);
    if (typeof options.bundle === 'string') {
      await (await import('./jobs.ts')).uploadBundle(client, options.bundle);
      request.from = 'upload';
    }
    const reply = await gather(client, name, request).catch(async (error: unknown) => {
      const { password_required, secret_required } = error instanceof ApiError ? error.body.details : ({} as Fields);
      const secret = password_required ? 'password' : secret_required;
      if (typeof secret !== 'string') throw error;
      return gather(client, name, { ...request, [secret]: await askSecret(secret) });
    });
    if (reply.job) reply.job = await (await import('./jobs.ts')).follow(client, reply.job as Job);
    if (name === 'operator/session/link' && !options.json) reply.link = client.url + String(reply.link);
    const columns = name !== 'files/list' ? style.columns : columnsOf(request, style.columns);
    print(reply, options.json, { ...style, columns });
  });
  if (name === 'operator/updates/install') command.option('--bundle <file>', 'Upload this .raucb file, and install it');
  if (name === 'operator/people/edit') command.option('--reset-password', 'Ask for a new password');
  if ('patch' in input.shape) command.option('--names-only', 'List the changes without their diffs');
}

export function addOperations(program: Command): void {
  const groups = new Map<string, Command>();
  for (const name of OPERATION_NAMES) {
    const [group = '', verb = ''] = name.replace(/^operator\//, '').split('/');
    if (verb === '') {
      define(program.command(group), name);
      continue;
    }
    const [noun, purpose] = GROUPS[group] ?? [group, ''];
    const parent =
      groups.get(group) ??
      program
        .command(noun)
        .aliases(group === noun || group === 'search' ? [] : [group])
        .description(purpose);
    groups.set(group, parent);
    define(parent.command(verb.replaceAll('_', '-')), name);
  }
  for (const name of OPERATION_NAMES) {
    const shortcut = STYLES[name]?.shortcut;
    if (shortcut) define(program.command(shortcut).helpGroup('Shortcuts:'), name);
  }
}
