/** The folders of services/, top to bottom. */
const SERVICES = ['cli', 'transfer', 'nasd', 'gateways', 'api', 'core', 'storage', 'keeper', 'protocol', 'plumbing'];

/** What is in services/core/, top to bottom. */
const CORE = [
  'upkeep.ts',
  'box.ts',
  'features',
  'view',
  'access',
  'review',
  'branches',
  'history',
  'merge',
  'formats',
  'trust',
  'catalog',
  'ledger',
  'base',
];

function within(root, names) {
  return `^${root}/(${names.join('|').replaceAll('.', '\\.')})(/|$)`;
}

function forbid(name, comment, from, to) {
  return { name, comment, severity: 'error', from, to };
}

function layered(root, layers) {
  const unlisted = { path: `^${root}/`, pathNot: within(root, layers) };
  const advice = `Put it in a layer of ${root}/, or give its layer a place in .dependency-cruiser.js.`;
  return [
    ...layers
      .slice(1)
      .map((layer, above) =>
        forbid(
          'upward',
          'A folder imports only itself and the layers below it.',
          { path: within(root, [layer]) },
          { path: within(root, layers.slice(0, above + 1)) },
        ),
      ),
    forbid('outside-the-layers', advice, unlisted, { path: '^services/' }),
    forbid('outside-the-layers', advice, { path: '^services/' }, unlisted),
  ];
}

/** @type {import('dependency-cruiser').IConfiguration} */
export default {
  forbidden: [
    ...layered('services', SERVICES),
    ...layered('services/core', CORE),
    forbid('circular', 'Move what both need into a file beneath them.', {}, { circular: true }),
    forbid(
      'between-features',
      'Declare the interface that the feature needs, and let box.ts hand it over.',
      { path: '^services/core/features/([^/]+)' },
      { path: '^services/core/features/', pathNot: '^services/core/features/$1/' },
    ),
    forbid(
      'into-the-keeper',
      'The keeper runs as root, in a process of its own. Ask it through protocol/.',
      { pathNot: within('services', ['cli', 'nasd', 'keeper']) },
      { path: '^services/keeper/' },
    ),
    forbid(
      'around-the-view',
      'A gateway that reached bytes directly would go around the view, and so around trust.',
      { path: '^services/gateways/' },
      { path: '^services/storage/' },
    ),
    forbid(
      'around-core',
      'A handler calls a part of core, which keeps the records.',
      { path: within('services', ['gateways', 'api']) },
      { path: '^services/core/ledger/' },
    ),
  ],
  options: {
    // Imports of types count too.
    tsPreCompilationDeps: true,
    includeOnly: '^services/',
    exclude: '\\.test\\.ts$',
  },
};
