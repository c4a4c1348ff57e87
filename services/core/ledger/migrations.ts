/**
 * The ledger's formats. A released migration never changes: add the next one.
 *
 * `*_at` is wall time and `*_age` is the box's running time, both in milliseconds (see clock.ts).
 */
export const MIGRATIONS = [
  `CREATE TABLE settings (id TEXT PRIMARY KEY, value TEXT NOT NULL) STRICT;

   CREATE TABLE trees (
     id TEXT PRIMARY KEY, layer INTEGER NOT NULL, head TEXT NOT NULL, created_at INTEGER NOT NULL,
     intent TEXT -- the merge in progress
   ) STRICT;

   CREATE TABLE layers (
     id INTEGER PRIMARY KEY AUTOINCREMENT, tree TEXT NOT NULL, branch INTEGER, base TEXT, volume TEXT,
     seq INTEGER NOT NULL, dirty INTEGER NOT NULL DEFAULT 0, kept INTEGER NOT NULL DEFAULT 1,
     intent TEXT -- the write in progress
   ) STRICT;
   CREATE INDEX layers_by_branch ON layers (branch) WHERE kept;
   CREATE INDEX layers_by_base ON layers (base) WHERE kept;

   CREATE TABLE entries (
     layer INTEGER, parent TEXT, fold TEXT, name TEXT, since INTEGER, until INTEGER,
     path TEXT, node TEXT, type TEXT, hash TEXT, size INTEGER, mode INTEGER, mtime INTEGER, target TEXT,
     PRIMARY KEY (layer, parent, fold, name, since)
   ) STRICT, WITHOUT ROWID;
   CREATE INDEX entries_by_node ON entries (layer, node);
   CREATE INDEX entries_by_hash ON entries (layer, hash) WHERE hash IS NOT NULL;
   -- On an expression, or the planner prefers it to the primary key for every query with a bound on since.
   CREATE INDEX entries_by_since ON entries (layer, since + 0);

   CREATE TABLE bases (layer INTEGER, key TEXT, entry TEXT, PRIMARY KEY (layer, key)) STRICT, WITHOUT ROWID;

   CREATE TABLE commits (
     id TEXT PRIMARY KEY, tree TEXT NOT NULL, layer INTEGER NOT NULL, seq INTEGER NOT NULL, time INTEGER NOT NULL,
     kept INTEGER NOT NULL DEFAULT 1, cited INTEGER NOT NULL DEFAULT 0, superseded_at INTEGER, superseded_age INTEGER,
     run_id TEXT, lease_id TEXT, principal TEXT, intent TEXT, proposal_id TEXT, approved_by TEXT,
     UNIQUE (layer, seq)
   ) STRICT;
   CREATE INDEX commits_kept ON commits (layer, seq) WHERE kept;

   CREATE TABLE leases (
     id TEXT PRIMARY KEY, token_hash TEXT UNIQUE, parent TEXT REFERENCES leases, family TEXT NOT NULL,
     tree TEXT NOT NULL REFERENCES trees, role TEXT NOT NULL, run_id TEXT NOT NULL, principal TEXT NOT NULL,
     terms TEXT NOT NULL, granted_seq INTEGER NOT NULL, branch INTEGER, state TEXT NOT NULL,
     created_at INTEGER NOT NULL, expires_at INTEGER NOT NULL, expires_age INTEGER NOT NULL,
     period INTEGER NOT NULL DEFAULT 0, requests INTEGER NOT NULL DEFAULT 0,
     read_bytes INTEGER NOT NULL DEFAULT 0, write_bytes INTEGER NOT NULL DEFAULT 0
   ) STRICT;
   CREATE INDEX leases_active ON leases (family) WHERE state = 'active';
   CREATE INDEX leases_by_parent ON leases (parent);

   CREATE TABLE branches (
     id INTEGER PRIMARY KEY AUTOINCREMENT, tree TEXT NOT NULL, name TEXT NOT NULL,
     lease_id TEXT NOT NULL REFERENCES leases, run_id TEXT NOT NULL, kind TEXT NOT NULL, task TEXT, intent TEXT,
     layer INTEGER NOT NULL, state TEXT NOT NULL, quota_bytes INTEGER NOT NULL, used_bytes INTEGER NOT NULL,
     ttl INTEGER NOT NULL, touched_at INTEGER NOT NULL, expires_at INTEGER NOT NULL, expires_age INTEGER NOT NULL
   ) STRICT;
   CREATE UNIQUE INDEX branches_by_name ON branches (tree, name) WHERE state = 'active';
   CREATE INDEX branches_by_lease ON branches (lease_id, state);
   CREATE INDEX branches_by_state ON branches (state);

   CREATE TABLE checkpoints (
     branch INTEGER NOT NULL REFERENCES branches, name TEXT NOT NULL, commit_id TEXT NOT NULL REFERENCES commits,
     created_at INTEGER NOT NULL, UNIQUE (branch, name)
   ) STRICT;

   CREATE TABLE proposals (
     id TEXT PRIMARY KEY, branch INTEGER NOT NULL REFERENCES branches, lease_id TEXT NOT NULL REFERENCES leases,
     commit_id TEXT NOT NULL, status TEXT NOT NULL, created_at INTEGER NOT NULL, intent TEXT, reason TEXT,
     merged_commit TEXT, gate_id TEXT, conflicts TEXT NOT NULL, resolutions TEXT NOT NULL, summary TEXT NOT NULL
   ) STRICT;
   CREATE INDEX proposals_by_branch ON proposals (branch, status);
   CREATE TABLE proposal_changes (
     proposal TEXT NOT NULL REFERENCES proposals, position INTEGER NOT NULL,
     change TEXT NOT NULL, PRIMARY KEY (proposal, position)
   ) STRICT;
   CREATE TABLE frozen (branch INTEGER, key TEXT, gate_id TEXT, PRIMARY KEY (branch, key, gate_id)) STRICT, WITHOUT ROWID;

   CREATE TABLE gates (
     id TEXT PRIMARY KEY, kind TEXT NOT NULL, status TEXT NOT NULL, lease_id TEXT NOT NULL REFERENCES leases,
     proposal_id TEXT, commit_id TEXT, reasons TEXT NOT NULL, request TEXT NOT NULL, reason TEXT, decided_by TEXT,
     created_at INTEGER NOT NULL, created_age INTEGER NOT NULL, decided_at INTEGER
   ) STRICT;
   CREATE INDEX gates_by_lease ON gates (lease_id);
   CREATE INDEX gates_by_status ON gates (status);

   CREATE TABLE trash (
     id TEXT PRIMARY KEY, tree TEXT NOT NULL, key TEXT NOT NULL, path TEXT NOT NULL, type TEXT NOT NULL,
     files INTEGER NOT NULL, bytes INTEGER NOT NULL, held_in TEXT NOT NULL REFERENCES commits,
     deleted_by TEXT NOT NULL REFERENCES commits, deleted_at INTEGER NOT NULL,
     expires_at INTEGER NOT NULL, expires_age INTEGER NOT NULL
   ) STRICT;
   CREATE INDEX trash_by_key ON trash (tree, key);
   CREATE INDEX trash_by_commit ON trash (held_in);

   CREATE TABLE labels (tree TEXT, key TEXT, labels TEXT NOT NULL, PRIMARY KEY (tree, key)) STRICT, WITHOUT ROWID;
   CREATE TABLE taints (family TEXT, path TEXT, label TEXT, PRIMARY KEY (family, path)) STRICT;
   CREATE TABLE reads (
     lease_id TEXT, run_id TEXT, path TEXT, bytes INTEGER NOT NULL, PRIMARY KEY (lease_id, run_id, path)
   ) STRICT, WITHOUT ROWID;
   CREATE TABLE seen (lease_id TEXT, key TEXT, hash TEXT, PRIMARY KEY (lease_id, key, hash)) STRICT, WITHOUT ROWID;

   CREATE TABLE snapshots (
     tree TEXT NOT NULL, name TEXT NOT NULL, kind TEXT NOT NULL, commit_id TEXT NOT NULL REFERENCES commits,
     created_at INTEGER NOT NULL, UNIQUE (tree, name)
   ) STRICT;
   CREATE INDEX snapshots_by_commit ON snapshots (commit_id);

   CREATE TABLE idempotency (
     id TEXT PRIMARY KEY, request TEXT NOT NULL, outcome BLOB NOT NULL, created_age INTEGER NOT NULL
   ) STRICT;
   CREATE INDEX idempotency_by_age ON idempotency (created_age);

   CREATE TABLE audit (
     id INTEGER PRIMARY KEY, time INTEGER NOT NULL, actor TEXT NOT NULL, event TEXT NOT NULL, details TEXT NOT NULL,
     hash TEXT NOT NULL
   ) STRICT;
   CREATE TRIGGER audit_no_update BEFORE UPDATE ON audit BEGIN SELECT RAISE(ABORT, 'The audit log is append-only.'); END;
   CREATE TRIGGER audit_no_delete BEFORE DELETE ON audit BEGIN SELECT RAISE(ABORT, 'The audit log is append-only.'); END`,

  `ALTER TABLE leases ADD COLUMN circle TEXT NOT NULL DEFAULT '';
   UPDATE leases SET circle = family;
   ALTER TABLE taints RENAME COLUMN family TO circle;

   CREATE TABLE policies (
     tree TEXT NOT NULL, version INTEGER NOT NULL, document TEXT NOT NULL, author TEXT NOT NULL,
     created_at INTEGER NOT NULL, PRIMARY KEY (tree, version)
   ) STRICT;

   CREATE TABLE forgotten (tree TEXT, key TEXT, PRIMARY KEY (tree, key)) STRICT, WITHOUT ROWID;
   CREATE TABLE people (name TEXT PRIMARY KEY, folders TEXT NOT NULL, created_at INTEGER NOT NULL) STRICT;
   CREATE INDEX commits_by_run ON commits (run_id) WHERE run_id IS NOT NULL;
   CREATE INDEX commits_by_time ON commits (layer, time)`,

  `CREATE TABLE mounts (
     id TEXT PRIMARY KEY, lease_id TEXT NOT NULL REFERENCES leases, branch INTEGER, seen_age INTEGER NOT NULL,
     done INTEGER NOT NULL DEFAULT 0 -- the number of its last write that was applied
   ) STRICT;
   CREATE TABLE shares (
     id INTEGER PRIMARY KEY AUTOINCREMENT, lease_id TEXT NOT NULL REFERENCES leases, protocol TEXT NOT NULL,
     name TEXT NOT NULL, secret TEXT NOT NULL, nt_hash TEXT, clients TEXT NOT NULL, UNIQUE (lease_id, protocol)
   ) STRICT;

   CREATE TABLE git_repositories (
     lease_id TEXT PRIMARY KEY REFERENCES leases, seq INTEGER NOT NULL, scope TEXT NOT NULL, refs TEXT NOT NULL
   ) STRICT;
   CREATE TABLE git_commits (
     lease_id TEXT, seq INTEGER, oid TEXT NOT NULL, scope TEXT NOT NULL, PRIMARY KEY (lease_id, seq)
   ) STRICT, WITHOUT ROWID;
   CREATE TABLE git_branches (
     lease_id TEXT, branch INTEGER, oid TEXT NOT NULL, push_oid TEXT NOT NULL, base_oid TEXT, pushed TEXT,
     version TEXT NOT NULL, content TEXT NOT NULL, PRIMARY KEY (lease_id, branch)
   ) STRICT, WITHOUT ROWID;
   CREATE TABLE git_files (
     lease_id TEXT, key TEXT, hash TEXT, path TEXT NOT NULL, size INTEGER NOT NULL, oid TEXT NOT NULL, read_in TEXT,
     PRIMARY KEY (lease_id, key, hash)
   ) STRICT, WITHOUT ROWID;
   CREATE INDEX git_files_by_hash ON git_files (hash, lease_id);
   CREATE INDEX git_files_by_run ON git_files (lease_id, read_in);
   CREATE TABLE git_keys (
     id TEXT PRIMARY KEY, lease_id TEXT NOT NULL REFERENCES leases, public_key TEXT NOT NULL UNIQUE
   ) STRICT;

   CREATE TABLE s3_credentials (
     id TEXT PRIMARY KEY, lease_id TEXT NOT NULL REFERENCES leases, token_hash TEXT NOT NULL,
     expires_at INTEGER NOT NULL, expires_age INTEGER NOT NULL
   ) STRICT;
   CREATE TABLE s3_objects (
     lease_id TEXT, key TEXT, read TEXT, wrote TEXT, hash TEXT, facts TEXT, PRIMARY KEY (lease_id, key)
   ) STRICT, WITHOUT ROWID`,

  // This sets the old rows aside, and format-4/ converts them in slices, for as long as the table `conversion` exists. It
  // also swaps the indexes of `entries`.
  `CREATE TABLE conversion (step INTEGER NOT NULL, mark TEXT NOT NULL, done INTEGER NOT NULL, rows INTEGER) STRICT;
   INSERT INTO conversion VALUES (0, '{}', 0, NULL);

   ALTER TABLE entries RENAME TO old_entries;
   CREATE TABLE entries (
     layer INTEGER, parent TEXT, fold TEXT, name TEXT, since INTEGER, until INTEGER,
     spelled TEXT, node TEXT, type TEXT, hash TEXT, size INTEGER, mode INTEGER, mtime INTEGER, target TEXT,
     PRIMARY KEY (layer, parent, fold, name, since)
   ) STRICT, WITHOUT ROWID;
   CREATE TABLE depths (node TEXT PRIMARY KEY, bytes INTEGER NOT NULL) STRICT, WITHOUT ROWID;

   ALTER TABLE bases RENAME TO old_bases;
   CREATE TABLE bases (
     layer INTEGER, parent TEXT, name TEXT, batch INTEGER, entry TEXT, PRIMARY KEY (layer, parent, name, batch)
   ) STRICT, WITHOUT ROWID;
   ALTER TABLE layers ADD COLUMN bases INTEGER NOT NULL DEFAULT 0;
   ALTER TABLE layers ADD COLUMN doomed INTEGER NOT NULL DEFAULT 0;
   CREATE INDEX layers_doomed ON layers (doomed) WHERE doomed;

   CREATE TABLE anchors (
     id INTEGER PRIMARY KEY, anchor TEXT NOT NULL, tree TEXT NOT NULL, grip TEXT NOT NULL,
     key TEXT NOT NULL, path TEXT NOT NULL, since INTEGER NOT NULL, until INTEGER
   ) STRICT;
   CREATE INDEX anchors_by_anchor ON anchors (anchor);
   CREATE INDEX anchors_by_key ON anchors (tree, key) WHERE until IS NULL;
   CREATE INDEX anchors_clinging ON anchors (tree, anchor) WHERE grip = 'clings';
   ALTER TABLE labels RENAME TO old_labels;
   ALTER TABLE policies ADD COLUMN anchors TEXT NOT NULL DEFAULT '{}';

   CREATE TABLE freezes (gate_id TEXT PRIMARY KEY, branch INTEGER NOT NULL, active INTEGER NOT NULL) STRICT;
   CREATE INDEX freezes_by_branch ON freezes (branch);
   ALTER TABLE frozen ADD COLUMN beneath INTEGER NOT NULL DEFAULT 0;
   ALTER TABLE proposal_changes ADD COLUMN declined INTEGER NOT NULL DEFAULT 0;

   DROP INDEX trash_by_key;
   DROP INDEX trash_by_commit;
   ALTER TABLE trash RENAME TO old_trash;
   CREATE TABLE trash (
     id TEXT PRIMARY KEY, tree TEXT NOT NULL, key TEXT NOT NULL, path TEXT NOT NULL, type TEXT NOT NULL,
     files INTEGER NOT NULL, bytes INTEGER NOT NULL, held_in TEXT NOT NULL REFERENCES commits,
     deleted_by TEXT NOT NULL, deleted_at INTEGER NOT NULL, expires_at INTEGER NOT NULL, expires_age INTEGER NOT NULL
   ) STRICT;
   CREATE INDEX trash_by_key ON trash (tree, key);
   CREATE INDEX trash_by_commit ON trash (held_in)`,

  // This may run before that conversion, so it neither reads nor changes what the conversion does.
  `CREATE TABLE wear (
     family TEXT, node TEXT, time INTEGER NOT NULL, seq INTEGER NOT NULL, worn INTEGER NOT NULL, PRIMARY KEY (family, node)
   ) STRICT, WITHOUT ROWID;
   CREATE INDEX wear_by_time ON wear (time);
   CREATE TABLE settled (
     node TEXT PRIMARY KEY, time INTEGER NOT NULL, seq INTEGER NOT NULL, inherits INTEGER NOT NULL
   ) STRICT, WITHOUT ROWID;
   CREATE INDEX settled_by_time ON settled (time);
   CREATE TABLE note_sources (tree TEXT, key TEXT, sources TEXT NOT NULL, PRIMARY KEY (tree, key)) STRICT;
   CREATE TABLE undone (commit_id TEXT PRIMARY KEY, undone_by TEXT NOT NULL) STRICT, WITHOUT ROWID;
   CREATE INDEX undone_by ON undone (undone_by);
   CREATE INDEX leases_by_terms ON leases (tree, state, terms, principal);
   CREATE INDEX anchors_withholding ON anchors (tree) WHERE grip != 'moves';
   CREATE INDEX leases_by_circle ON leases (circle);
   CREATE INDEX leases_by_family ON leases (family);
   CREATE INDEX proposals_by_lease ON proposals (lease_id) WHERE reason IS NOT NULL OR resolutions != '[]';
   DROP TRIGGER audit_no_update;
   CREATE TRIGGER audit_no_update BEFORE UPDATE ON audit
     WHEN (NEW.id, NEW.time, NEW.actor, NEW.event, NEW.hash) != (OLD.id, OLD.time, OLD.actor, OLD.event, OLD.hash)
       OR (SELECT event = 'redaction' AND details ->> '$.entry' = OLD.id FROM audit ORDER BY id DESC LIMIT 1) IS NOT 1
     BEGIN SELECT RAISE(ABORT, 'The audit log is append-only.'); END`,

  // So may this.
  `ALTER TABLE shares ADD COLUMN encrypted INTEGER NOT NULL DEFAULT 1;
   CREATE TABLE checkouts (
     id INTEGER PRIMARY KEY AUTOINCREMENT, lease_id TEXT NOT NULL UNIQUE REFERENCES leases, volume TEXT NOT NULL,
     origin TEXT, marker TEXT, seq INTEGER NOT NULL DEFAULT 0, folders TEXT, filled INTEGER NOT NULL DEFAULT 0,
     unwanted INTEGER NOT NULL DEFAULT 0, stale_versions INTEGER NOT NULL DEFAULT 0
   ) STRICT;
   CREATE TABLE checkout_rows (
     id INTEGER PRIMARY KEY AUTOINCREMENT, checkout INTEGER NOT NULL, type TEXT NOT NULL, parent INTEGER, name TEXT NOT NULL,
     inode REAL NOT NULL, born REAL NOT NULL, size INTEGER NOT NULL, mtime REAL NOT NULL, ctime REAL NOT NULL, hash TEXT,
     node TEXT, base_parent INTEGER, base_name TEXT, base_hash TEXT, base_size INTEGER, unread TEXT,
     changed_age INTEGER, written INTEGER NOT NULL DEFAULT 0, harm TEXT, gated INTEGER NOT NULL DEFAULT 0,
     branch INTEGER, sent TEXT, trouble TEXT
   ) STRICT;
   CREATE INDEX checkout_rows_by_name ON checkout_rows (parent, name);
   CREATE INDEX checkout_rows_by_node ON checkout_rows (checkout, node);
   CREATE INDEX checkout_rows_by_inode ON checkout_rows (checkout, inode);
   CREATE INDEX checkout_rows_changed ON checkout_rows (checkout) WHERE changed_age IS NOT NULL;
   CREATE INDEX checkout_rows_by_base ON checkout_rows (base_parent) WHERE changed_age IS NOT NULL;
   CREATE INDEX checkout_rows_by_branch ON checkout_rows (branch) WHERE branch IS NOT NULL;
   CREATE TABLE checkout_owed (
     id INTEGER PRIMARY KEY, checkout INTEGER NOT NULL, node TEXT NOT NULL, since_age INTEGER NOT NULL, trouble TEXT,
     UNIQUE (checkout, node)
   ) STRICT;
   CREATE INDEX checkout_owed_in_order ON checkout_owed (checkout);
   CREATE TABLE checkout_swaps (
     id TEXT PRIMARY KEY, checkout INTEGER NOT NULL, swap TEXT NOT NULL, done INTEGER NOT NULL DEFAULT 0
   ) STRICT;
   CREATE TABLE time_machines (
     lease_id TEXT PRIMARY KEY REFERENCES leases, volume TEXT NOT NULL, quota_bytes INTEGER NOT NULL,
     served INTEGER NOT NULL DEFAULT 0
   ) STRICT`,
];
