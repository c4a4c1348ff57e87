/**
 * Checks the ledger, the storage, people's shares, the index and the audit chain against each other, while the box is in
 * use. It changes nothing. Whatever looks wrong is looked at again with its tree, branch or share held still, since it may
 * have been in motion.
 */
import { setImmediate } from 'node:timers/promises';
import type { Engine } from '../../../storage/engine.ts';
import type { Database } from '../../../storage/sqlite.ts';
import type { Layer, Catalog } from '../../catalog/catalog.ts';
import type { Entry } from '../../catalog/entry.ts';
import { childOf, keyOf } from '../../base/paths.ts';
import type { Ledger } from '../../ledger/ledger.ts';
import type { Audit } from '../../ledger/audit.ts';
import type { Mainline } from '../../history/mainline.ts';
import type { Branches } from '../../branches/branches.ts';
import type { Position, Survey } from '../../catalog/survey.ts';
import type { Past } from '../../catalog/past.ts';
import { present } from '../../base/errors.ts';
import { matches, straysOf, Volumes, type Place } from './outside.ts';

interface CheckedIndex {
  damage(): Promise<string[]>;
  /** How many of main's commits it has yet to take in. */
  waiting(tree: string): number;
  missed(tree: string, entry: Entry, since: number): boolean;
}

interface CheckedShares {
  check(after: number, reads: boolean): Promise<{ problems: string[]; next?: number }>;
}

interface Parts {
  ledger: Ledger;
  engine: Engine;
  catalog: Catalog;
  survey: Survey;
  past: Past;
  audit: Audit;
  mainline: Mainline;
  branches: Branches;
  indexer: CheckedIndex;
  checkouts: CheckedShares;
}

export const AREAS = ['ledger', 'storage', 'index', 'audit', 'share', 'outside'] as const;

export interface Problem {
  area: (typeof AREAS)[number];
  problem: string;
}

/** After the records come the versions, then the shares' rows, then the folders of each volume. */
export type Cursor = { version: Position } | { row: number } | { folder: Place };

interface Page {
  versions: number;
  problems: Problem[];
  next?: Cursor;
}

function column(database: Database, sql: string, parameters = {}): string[] {
  return database.all<Record<string, string>>(sql, parameters).flatMap(Object.values<string>);
}

const PAGE = { versions: 5000, time: 5000 };

export class Fsck {
  readonly #parts: Parts;
  readonly #volumes: Volumes;

  constructor(parts: Parts) {
    this.#parts = parts;
    this.#volumes = new Volumes(parts, (layer, work) => this.#heldStill(layer, work));
  }

  /** One page. With `reads`, files are read and hashed. */
  async check(after: Cursor | undefined, reads: boolean): Promise<Page> {
    const page = (area: Problem['area'], problems: string[], next: Cursor | undefined): Page => ({
      versions: 0,
      problems: problems.map((problem) => ({ area, problem })),
      next,
    });
    if (!after) return { versions: 0, problems: await this.#checkRecords(), next: { version: [0, '', '', '', 0] } };
    if ('version' in after) return this.#checkVersions(after.version, reads);
    if ('row' in after) {
      const { problems, next } = await this.#parts.checkouts.check(after.row, reads);
      return page('share', problems, next === undefined ? { folder: [0, ''] } : { row: next });
    }
    const { problems, next } = await this.#volumes.check(after.folder, reads, PAGE.time);
    return page(
      'outside',
      next ? problems : [...problems, ...(await straysOf(this.#parts.engine))],
      next && { folder: next },
    );
  }

  /** Everything but the files. */
  async #checkRecords(): Promise<Problem[]> {
    const problems: Problem[] = [];
    const add = (area: Problem['area'], words: string, subjects: string[]): void => {
      problems.push(...subjects.slice(0, 100).map((subject) => ({ area, problem: `${words} ${subject}` })));
    };
    add('ledger', 'Its file is damaged:', await this.#parts.ledger.damage());
    if (problems.length) return problems;
    add('index', 'Its file is damaged:', await this.#parts.indexer.damage());
    const { ledger, survey } = this.#parts;
    add(
      'ledger',
      'A row names one that is missing, in the table',
      column(ledger, 'SELECT DISTINCT "table" FROM pragma_foreign_key_check'),
    );
    add('ledger', 'The head is not the newest commit, in the tree', survey.strayHeads());
    const needed = column(ledger, 'SELECT held_in FROM trash UNION SELECT commit_id FROM snapshots');
    add(
      'ledger',
      'A head, a branch, the trash or a snapshot needs a commit that is no longer kept:',
      survey.lost(needed),
    );
    const merges = new Set(survey.merges());
    const audited = new Set(column(ledger, `SELECT details ->> 'commit' FROM audit WHERE event = 'merge'`));
    add('audit', 'The audit log lacks the merge', [...merges.difference(audited)]);
    add('audit', 'Main lacks the audited merge', [...audited.difference(merges)]);
    const { brokenAt } = await this.#parts.audit.verify();
    add('audit', 'The chain is broken at entry', brokenAt === undefined ? [] : [String(brokenAt)]);
    add('storage', 'A snapshot is missing:', await this.#missingSnapshots());
    const ahead = this.#parts.mainline.trees().flatMap(({ id }) => (this.#parts.indexer.waiting(id) < 0 ? id : []));
    add('index', 'It is ahead of the ledger, in the tree', ahead);
    return problems;
  }

  /** The next few versions that main, a snapshot or a branch still holds. */
  async #checkVersions(after: Position, reads: boolean): Promise<Page> {
    const page: Page = { versions: 0, problems: [], next: { row: 0 } };
    const start = performance.now();
    for (const position of this.#parts.survey.positionsAfter(after, PAGE.versions)) {
      page.next = { version: position };
      const check = (): Promise<Problem[]> => this.#checkVersion(position, reads);
      if ((await check()).length)
        page.problems.push(...(await this.#heldStill(this.#parts.catalog.layer(position[0]), check)));
      if (++page.versions % 50 === 0) await setImmediate();
      if (performance.now() - start > PAGE.time) break;
    }
    return page;
  }

  async #missingSnapshots(): Promise<string[]> {
    const { survey, engine } = this.#parts;
    const kept = (): string[] => survey.snapshots().map(({ volume, snapshot }) => `${volume}@${snapshot}`);
    // Storage makes a snapshot before the ledger knows it, and destroys it after the ledger lets go.
    const before = new Set(kept());
    for (const { volume, snapshots } of await engine.inventory())
      for (const snapshot of snapshots) before.delete(`${volume}@${snapshot}`);
    return kept().filter((name) => before.has(name));
  }

  async #checkVersion(position: Position, reads: boolean): Promise<Problem[]> {
    const { survey, past, branches, engine, indexer } = this.#parts;
    const sighting = survey.at(position);
    if (!sighting) return [];
    const { layer, commit, name, folder, entry, since } = sighting;
    const holder = commit ? `commit ${commit.id}` : `the branch ${branches.get(layer.branch ?? 0).name}`;
    if (!folder) return sighting.isDeletion ? [] : [{ area: 'ledger', problem: `${name} in ${holder} has no folder` }];
    const key = keyOf(childOf(folder.key, name));
    const where = `${key} in ${holder}`;
    if (entry && sighting.isCurrent && layer.branch === null && indexer.missed(layer.tree, entry, since))
      return [{ area: 'index', problem: `${where} is not indexed` }];
    // A forgotten note's bytes stay in the snapshots.
    if (!reads || (!entry && past.isForgotten(layer.tree, key))) return [];
    const fault = await engine
      .inspect({
        volume: present(layer.volume, 'volume'),
        snapshot: commit?.id,
        path: entry?.path ?? childOf(folder.path, name),
      })
      .then(
        (found) => !matches(entry, found) && (found ? 'is not as the ledger has it' : 'is missing'),
        (error: Error) => `cannot be read: ${error.message}`,
      );
    return fault ? [{ area: 'storage', problem: `${where} ${fault}` }] : [];
  }

  #heldStill<Result>({ tree, branch }: Layer, work: () => Promise<Result>): Promise<Result> {
    return branch === null ? this.#parts.mainline.queue(tree, work) : this.#parts.branches.queue(branch, work);
  }
}
