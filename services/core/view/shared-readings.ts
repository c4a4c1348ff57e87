/** `files/read` of several files, which share one budget. */
import { NasError } from '../base/errors.ts';
import { LIMITS } from '../base/limits.ts';
import { parsePath } from '../base/paths.ts';
import type { Documents } from '../formats/documents.ts';
import { combine, costOf, less, type Budget } from './budget.ts';
import { settle, type ReadRequest } from './read-request.ts';
import type { Located, Reader } from './reader.ts';
import { charge, look, type Reading } from './readings.ts';
import { tooSmall } from './tokens.ts';
import { RECOGNITION_WAIT } from './viewer.ts';

export const MOST_PATHS = 100;
/** Every file gets this many tokens, if the reply has room for that. */
const LEAST_SHARE = 64;
/** Otherwise some must wait for the next page anyway, and the first get enough to be of use. */
const USEFUL_SHARE = 500;
/** What the reply takes beside its files. */
const FIELDS = { tokens: 0, jsonTokens: 200, jsonCharacters: 600 };
/** What a file's item takes at most beside its content, its path and its pointer. */
const ITEM_FIELDS = { tokens: 0, jsonTokens: 500, jsonCharacters: 1600 };

/** A longer reading has larger numbers in its pointer and cursor, and may have one more notice. */
const SLACK = { tokens: 0, jsonTokens: 60, jsonCharacters: 200 };

export type Outcome = { path: string } & ({ reading: Reading } | { error: NasError });

export interface SharedRequest extends Omit<ReadRequest, 'cursor' | 'pictures'> {
  paths: string[];
  commit?: string;
  /** The paths are those that an earlier reply had no room for. */
  isLater: boolean;
  /** An outcome as the reply has it, to tell what it costs. */
  itemOf: (outcome: Outcome) => object;
}

interface Share {
  outcome: Outcome;
  file?: Located;
  cost: Budget;
}

/** Errors that are one file's, rather than the call's. */
const OWN = /^(not_found|forbidden|invalid_request|name_too_long|not_a_directory|too_large|evidence_expired)$/;

const holds = (left: Budget): boolean => Object.values(left).every((amount) => amount >= 0);
const readingOf = ({ outcome }: Share): Reading | undefined => ('reading' in outcome ? outcome.reading : undefined);

/** The outcomes of the first paths, in their order: of all, unless the reply has no room or time for them. */
export async function readShared(documents: Documents, reader: Reader, asked: SharedRequest): Promise<Outcome[]> {
  const { paths, commit, itemOf } = asked;
  const deadline = performance.now() + RECOGNITION_WAIT;
  const request = settle({ ...asked, deadline });
  const whole = less(
    { ...asked.budget, jsonCharacters: Math.min(asked.budget.jsonCharacters, LIMITS.pageBytes) },
    FIELDS,
  );
  const leftBy = (shares: Share[]): Budget => shares.reduce((left, { cost }) => less(left, cost), whole);

  const shareOf = async (path: string, budget: Budget, known?: Located): Promise<Share> => {
    let file = known;
    let outcome: Outcome;
    try {
      file ??= await reader.locate(parsePath(path), commit);
      outcome = { path: file.entry.path, reading: await look(documents, reader, file, { ...request, budget }) };
    } catch (error) {
      if (!(error instanceof NasError && OWN.test(error.code)) || error.details.field === 'budget_tokens') throw error;
      outcome = { path, error };
    }
    return {
      outcome,
      file,
      cost: await costOf(itemOf(outcome), 'reading' in outcome ? outcome.reading.tokens : 0, whole),
    };
  };

  const admit = async (tokens: number): Promise<Share[]> => {
    const shares: Share[] = [];
    const least = { tokens, jsonTokens: 2 * tokens + 8, jsonCharacters: 8 * tokens };
    for (const path of paths) {
      const share = await shareOf(path, combine(least, less(whole, ITEM_FIELDS), Math.min));
      if (shares.length > 0 && !holds(leftBy([...shares, share]))) break;
      shares.push(share);
      if (performance.now() > deadline) break;
    }
    return shares;
  };

  const even = Math.floor(whole.tokens / paths.length);
  let shares = asked.isLater ? [] : await admit(Math.min(LEAST_SHARE, Math.max(even, Math.min(whole.tokens, 8))));
  if (shares.length === 0 || (shares.length < paths.length && performance.now() < deadline))
    shares = await admit(Math.min(USEFUL_SHARE, whole.tokens));
  if (!holds(leftBy(shares))) throw tooSmall();

  // The smallest come first, so that what they leave goes to the rest. A document's size misleads, hence a second round.
  const sizeOf = (at: number): number => shares[at]?.file?.entry.size ?? 0;
  for (let round = 0; round < 2; round++) {
    const cut = [...shares.entries()]
      .filter(([, share]) => readingOf(share)?.truncated)
      .sort(([a], [b]) => sizeOf(a) - sizeOf(b));
    let hasFinishedOne = false;
    for (const [done, [at, share]] of cut.entries()) {
      const { content = '', tokens = 0 } = readingOf(share) ?? {};
      const more = (had: number, left: number): number => had + Math.floor(left / (cut.length - done));
      const budget = combine(await costOf(content, tokens, whole), less(leftBy(shares), SLACK), more);
      if (budget.tokens <= tokens) continue;
      const larger = await shareOf(share.outcome.path, budget, share.file).catch(unlessTooSmall);
      const reading = larger && readingOf(larger);
      if (!reading || reading.content.length < content.length || !holds(leftBy(shares.with(at, larger)))) continue;
      shares[at] = larger;
      hasFinishedOne ||= !reading.truncated;
    }
    if (!hasFinishedOne) break;
  }

  for (const share of shares) {
    const reading = readingOf(share);
    if (share.file && reading) charge(reader, share.file, reading);
  }
  return shares.map(({ outcome }) => outcome);
}

function unlessTooSmall(error: unknown): undefined {
  if (error instanceof NasError && error.details.field === 'budget_tokens') return undefined;
  throw error;
}
