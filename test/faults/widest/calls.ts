/**
 * What a lease asks of each operation about one `path`. `last` has the latest reply or error of each operation, and
 * `OPEN` is a file that every lease here may read and write.
 */
export const OPEN = '/docs/open/plan.md';

const KEY = 'ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl';
const task = (id) => ({ id, status: { state: 'TASK_STATE_SUBMITTED' } });
const pointer = (path, last) => last['files/read']?.pointer?.replace(OPEN, path) ?? 'none';
const on = (path) => [{ path, actions: ['read'] }];

/** Each is taken by its own route, as a dry run, and in a batch. Moves come last, since they take the path away. */
export const STEPS = {
  write: (path) => [
    { path, content: 'begun\n' },
    { path: `${path}/new`, content: 'begun\n' },
  ],
  edit: (path) => [{ path, old_text: 'the garden shed', new_text: '' }],
  append: (path) => [
    { path, content: 'more\n' },
    { path, glob: '**', content: 'more\n' },
  ],
  prepend: (path) => [{ path, glob: '**', content: '---\ntags: [a]\n---\n' }],
  replace: (path) => [
    { path, old_text: 'nowhere', new_text: '' },
    { path, old_text: '\\w+', new_text: 'x', regex: true },
  ],
  mkdir: (path) => [{ path, exclusive: true }, { path: path.replace(/\w(?=[^/]*$)/, (first) => first.toUpperCase()) }],
  delete: (path) => [
    { path },
    { path, recursive: true },
    { path, glob: '**' },
    { path, glob: '*' },
    { path, duplicates: true },
  ],
  copy: (path) => [
    { from: path, to: '/docs/copy' },
    { from: path, to: '/docs/kinds/{ext}', glob: '**' },
    ...['refuse', 'keep_both', 'replace'].map((if_taken) => ({ from: OPEN, to: path, if_taken })),
  ],
  move: (path) => [
    { from: OPEN, to: path, if_taken: 'replace' },
    { from: OPEN, to: '/docs/open/beds.md', update_links: true },
    { from: path, to: '/docs/{year}', glob: '**', update_links: true },
    { from: path, to: '/docs/moved' },
  ],
};

export const CALLS = {
  'files/list': (path) => [
    { path },
    { path, recursive: true, sort: 'size' },
    { path, recursive: true, glob: '*.md', limit: 1 },
    { path, duplicates: true },
    { path, recursive: true, modified_after: '7d', fields: ['mime'] },
    { path, branch: 'other/work' },
  ],
  'files/stat': (path) => [{ paths: [path] }],
  'files/history': (path) => [{ path }, { path, limit: 1 }],
  'files/zip': (path) => [{ paths: [path] }],
  'files/read': (path) => [{ path }, { paths: [path, OPEN] }, { path, view: 'outline' }, { path: OPEN }],
  'files/search': (path) => [
    ...['words', 'exact', 'regex'].map((match) => ({ path, match, query: 'garden' })),
    { path, match: 'name', query: 'md', paths_only: true },
    { path, query: 'where is the zebra in the garden' },
    { path, query: 'zebra', include_quarantine: true },
  ],
  'evidence/resolve': (path, last) => [{ pointer: pointer(path, last) }],
  'memory/remember': (path, last) => [
    { content: 'The garden.', title: 'garden', sources: [path, pointer(path, last)] },
  ],
  'memory/recall': () => [{ query: 'zebra' }, { role: 'other' }],
  'tasks/submit': () => [{ task: task('one'), role: 'other' }],
  'tasks/deliver': () => [{ task: task('one') }],
  'tasks/handoff': (path, last) => [
    { role: 'next', notes: 'See.', pointers: [pointer(path, last)], grants: on('/docs') },
  ],
  'roles/card': () => [{ endpoint: 'https://agent.invalid/a2a', role: 'other' }],
  'branches/create': () => [
    { name: 'own/a', kind: 'personal' },
    { name: 'own/b', kind: 'import' },
    { name: 'mine/copy', from: 'other/work' },
    { name: 'mine/work' },
  ],
  'branches/list': () => [{}],
  'branches/switch': () => [{ branch: 'other/work' }],
  'branches/diff': (path) => [{ at: path, patch: true }, { branch: 'other/work' }],
  'branches/update': (path) => [{ resolve: [{ path, take: 'branch' }] }, { branch: 'main' }],
  'checkpoints/create': () => [{ name: 'before' }, { name: 'before', branch: 'main' }],
  'checkpoints/list': () => [{}, { branch: 'other/work' }],
  'checkpoints/restore': () => [{ name: 'before' }, { name: 'backup', branch: 'main' }],
  'checkpoints/delete': () => [{ name: 'before' }, { name: 'backup', branch: 'main' }],
  'proposals/create': () => [{ checks: ['links', 'schema'] }, { branch: 'other/work' }],
  'proposals/show': (path, last) => [
    { proposal_id: last['proposals/create']?.proposal_id ?? last.others, at: path },
    { proposal_id: last.others },
  ],
  'proposals/withdraw': (_, last) => [{ proposal_id: last.others }],
  'branches/discard': () => [{ branch: 'main' }, { branch: 'other/work' }, { branch: 'mine/work' }],
  'mounts/open': () => [{ branch: 'other/work' }, {}],
  'mounts/poll': (_, last) => [{ mount_id: last['mounts/open'].mount_id }],
  'mounts/report': (path, last) => [{ mount_id: last['mounts/open'].mount_id, refused: [{ path, action: 'read' }] }],
  'mounts/close': (_, last) => [{ mount_id: last['mounts/open'].mount_id }],
  'leases/show': () => [{}],
  'leases/attenuate': (path) => [{ grants: on(path) }, { grants: on('/docs'), exclude: [path] }],
  'leases/request': (path) => [
    { reason: 'To see.', grants: on(path) },
    { reason: 'Old.', forget: path },
  ],
  'leases/start_run': () => [{}],
  'leases/end_run': () => [{}],
  'leases/share': () => [{}],
  'leases/unshare': () => [{}],
  'leases/s3_credentials': () => [{ branch: 'other/work' }],
  'leases/add_key': () => [{ public_key: KEY }],
  'leases/remove_key': () => [{ fingerprint: 'SHA256:none' }],
};

/** What a mount sends, with the bytes that follow. `base` is the hash of a hidden file. */
export const MOUNT_STEPS = {
  file: (path, base) => [
    [{ path, size: 6 }, 'begun\n'],
    ...[path, OPEN, '/docs/guess'].map((each) => [
      { path: each, size: 40, patch: { base, kept: 40, ranges: [[0, 1]] } },
      '!',
    ]),
  ],
  symlink: (path) => [[{ path, target: OPEN }], [{ path: '/docs/link', target: path }]],
  directory: (path) => [[{ path }]],
  attributes: (path) => [[{ path, mode: 0o700 }]],
  remove: (path) => [[{ path }]],
  move: (path) => [[{ path, from: '/docs/bill.md' }], [{ path: '/docs/open/list.md', from: path }]],
};

/** What it asks without JSON: a method, and an address. */
export const STREAMS = (path) => [
  ...['data', 'media', 'thumbnails', 'zip'].map((route) => ['GET', `/${route}/home${path}`]),
  ...['GET', 'PROPFIND', 'DELETE', 'PUT'].map((method) => [method, `/dav/main${path}`]),
  ['PROPFIND', '/dav/proposals'],
  ['PUT', '/uploads/home'],
  ['PUT', `/uploads/home/pieces?path=${path}`],
  ['PUT', `/data/home${path}?branch=main`],
];
