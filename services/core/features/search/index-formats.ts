import { TOKENIZER } from './words.ts';

/** A query must spell a condition as its partial index does, so a change to one of these needs a new format. */
export const UNREAD = `(problem IS NOT NULL OR hindrance != '')`;
export const UNSEARCHED = `(problem IS NOT NULL OR (todo IS NOT NULL AND kind != 'video')
  OR (kind = 'binary' AND substr(mime, 1, 5) NOT IN ('audio', 'font/')))`;

/** The migrations of the index's file. They run at start-up, so a large table is only set aside here, and dropped by the worker. */
export const FORMATS = [
  `CREATE TABLE contents (hash TEXT PRIMARY KEY, problem TEXT) STRICT, WITHOUT ROWID;
   CREATE TABLE parts (id INTEGER PRIMARY KEY AUTOINCREMENT, hash TEXT NOT NULL, line INTEGER NOT NULL, packed BLOB NOT NULL) STRICT;
   CREATE INDEX parts_by_hash ON parts (hash);
   CREATE TABLE places (id INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT NOT NULL, hash TEXT NOT NULL, part INTEGER) STRICT;
   CREATE INDEX places_by_hash ON places (hash, key);
   CREATE VIRTUAL TABLE words USING fts5(name, folder, body, content = '', contentless_delete = 1, tokenize = "${TOKENIZER}");
   CREATE TABLE vectors (
     hash TEXT NOT NULL, part INTEGER NOT NULL, start INTEGER NOT NULL, end INTEGER NOT NULL, embedding BLOB NOT NULL
   ) STRICT;
   CREATE INDEX vectors_by_hash ON vectors (hash);
   CREATE TABLE progress (id TEXT PRIMARY KEY, done INTEGER NOT NULL) STRICT`,
  // The summary is polled during an import, so it must not scan the files.
  `CREATE INDEX unreadable_contents ON contents (hash) WHERE problem IS NOT NULL;
   INSERT INTO progress SELECT 'files', count(*) FROM places WHERE part IS NULL;
   CREATE TRIGGER file_added AFTER INSERT ON places WHEN new.part IS NULL
     BEGIN UPDATE progress SET done = done + 1 WHERE id = 'files'; END;
   CREATE TRIGGER file_removed AFTER DELETE ON places WHEN old.part IS NULL
     BEGIN UPDATE progress SET done = done - 1 WHERE id = 'files'; END`,
  `DROP TRIGGER file_added;
   DROP TRIGGER file_removed;
   ALTER TABLE places RENAME TO retired_places;
   ALTER TABLE words RENAME TO retired_words;
   UPDATE progress SET done = 0 WHERE id != 'vectors';

   CREATE TABLE places (
     id INTEGER PRIMARY KEY AUTOINCREMENT, parent TEXT NOT NULL, name TEXT NOT NULL, hash TEXT NOT NULL, part INTEGER
   ) STRICT;
   CREATE INDEX places_by_version ON places (hash, parent, name);
   CREATE VIRTUAL TABLE words USING fts5(name, body, content = '', contentless_delete = 1, tokenize = "${TOKENIZER}");
   CREATE TABLE folders (id INTEGER PRIMARY KEY AUTOINCREMENT, parent TEXT NOT NULL, name TEXT NOT NULL, UNIQUE (parent, name)) STRICT;
   CREATE VIRTUAL TABLE folder_words USING fts5(name, content = '', contentless_delete = 1, tokenize = "${TOKENIZER}");
   CREATE TRIGGER file_added AFTER INSERT ON places WHEN new.part IS NULL
     BEGIN UPDATE progress SET done = done + 1 WHERE id = 'files'; END;
   CREATE TRIGGER file_removed AFTER DELETE ON places WHEN old.part IS NULL
     BEGIN UPDATE progress SET done = done - 1 WHERE id = 'files'; END`,
  // Every file is read again. Until then its parts have no `text`, and keep their vectors.
  `DROP TRIGGER file_added;
   DROP TRIGGER file_removed;
   ALTER TABLE places RENAME TO retired_places_3;
   ALTER TABLE words RENAME TO retired_words_3;
   ALTER TABLE folders RENAME TO retired_folders_3;
   ALTER TABLE folder_words RENAME TO retired_folder_words_3;
   ALTER TABLE contents RENAME TO retired_contents_3;
   UPDATE progress SET done = 0 WHERE id != 'vectors';
   ALTER TABLE parts ADD COLUMN text ANY;

   CREATE TABLE contents (
     hash TEXT PRIMARY KEY, kind TEXT NOT NULL, mime TEXT NOT NULL, size INTEGER NOT NULL, problem TEXT,
     recognised INTEGER NOT NULL DEFAULT 0, todo INTEGER, hindrance TEXT
   ) STRICT, WITHOUT ROWID;
   CREATE INDEX contents_unread ON contents (hash) WHERE ${UNREAD};
   CREATE INDEX contents_unsearched ON contents (hash) WHERE ${UNSEARCHED};
   CREATE INDEX contents_to_do ON contents (hindrance, todo) WHERE todo IS NOT NULL;
   CREATE TABLE markup (id INTEGER PRIMARY KEY, hash TEXT NOT NULL, line INTEGER NOT NULL, text TEXT NOT NULL) STRICT;
   CREATE INDEX markup_by_hash ON markup (hash);
   CREATE TABLE facts (hash TEXT PRIMARY KEY, mime TEXT NOT NULL, facts TEXT NOT NULL) STRICT, WITHOUT ROWID;
   CREATE TABLE refusals (hash TEXT PRIMARY KEY, problem TEXT NOT NULL) STRICT, WITHOUT ROWID;
   CREATE TABLE places (
     id INTEGER PRIMARY KEY AUTOINCREMENT, parent TEXT NOT NULL, name TEXT NOT NULL, hash TEXT NOT NULL, part INTEGER
   ) STRICT;
   CREATE INDEX places_of_version ON places (hash, parent, name);
   CREATE VIRTUAL TABLE words USING fts5(name, body, content = '', contentless_delete = 1, tokenize = "${TOKENIZER}");
   CREATE VIRTUAL TABLE name_pieces USING fts5(name, content = '', contentless_delete = 1, tokenize = 'trigram');
   CREATE TABLE folders (id INTEGER PRIMARY KEY AUTOINCREMENT, parent TEXT NOT NULL, name TEXT NOT NULL, UNIQUE (parent, name)) STRICT;
   CREATE VIRTUAL TABLE folder_words USING fts5(name, content = '', contentless_delete = 1, tokenize = "${TOKENIZER}");
   CREATE TRIGGER file_added AFTER INSERT ON places WHEN new.part IS NULL
     BEGIN UPDATE progress SET done = done + 1 WHERE id = 'files'; END;
   CREATE TRIGGER file_removed AFTER DELETE ON places WHEN old.part IS NULL
     BEGIN UPDATE progress SET done = done - 1 WHERE id = 'files'; END`,
  // Videos are looked into again, for their length.
  `DELETE FROM facts WHERE mime LIKE 'video/%';
   UPDATE contents SET todo = 1 WHERE kind = 'video'`,
];

export const RETIRED_TABLES = [
  'retired_words',
  'retired_places',
  'retired_words_3',
  'retired_places_3',
  'retired_folder_words_3',
  'retired_folders_3',
  'retired_contents_3',
];
