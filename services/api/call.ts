import type { Box } from '../core/box.ts';
import type { Branch } from '../core/branches/branches.ts';
import { invalid, NasError } from '../core/base/errors.ts';
import { keyOf, type TreePath } from '../core/base/paths.ts';
import { DEFAULTS } from '../core/base/limits.ts';
import type { Lease } from '../core/trust/leases.ts';
import { Ticket } from '../core/trust/ticket.ts';
import { strangerAt } from '../core/access/guessers.ts';
import type { Cookie, Origin, Session } from '../core/access/sessions.ts';
import { sha256 } from '../core/base/ids.ts';
import type { Guesser } from '../protocol/verbs.ts';
import { OWNER, unknownToken, type Caller } from '../core/trust/trust.ts';
import type { Reader } from '../core/view/reader.ts';
import type { Writer } from '../core/view/writer.ts';
import { accountOf, type PersonAccount } from './account-of.ts';
import type { Host, System } from './host.ts';
import { needsLedger, type Mounted } from '../core/access/authentication.ts';

/** The browser's side of a request that came over HTTP. */
export interface Browser extends Cookie {
  secure: boolean;
  /** The name or address by which it reached the box. */
  hostname: string;
  /** Sets the cookie, or with undefined clears it. */
  keep(cookie: string | undefined): void;
  /** A second cookie, which outlasts signing out. It opens nothing, and shows that the browser has signed in before. */
  mark?: string;
  keepMark(mark: string): void;
}

const TO_SEE_MAIN = 'Read, list or search with branch "main", or call branches/update to take main in.';

/** One request: who makes it, and the views that it may have. */
export class Call {
  readonly host: Host;
  readonly notices: string[] = [];
  /** As the request named it. */
  tree: string | undefined;
  readonly browser: Browser | undefined;
  origin: Origin | undefined;
  /** Its method and pattern, where it came to a route that a pass may open. */
  route: string | undefined;
  mounted: Mounted | undefined;
  /** Set for a client that keeps track of the branch's base itself, which a read must then not move. */
  keepsBase = false;
  readonly #token: string | undefined;
  #caller: Caller | undefined;
  #opened: Branch | undefined;
  #ticket: Ticket | undefined;

  constructor(host: Host, token: string | undefined, browser?: Browser) {
    this.host = host;
    this.browser = browser;
    this.#token = token;
  }

  get box(): Box {
    const box = this.host.box();
    if (box) return box;
    const { migration } = this.host.status();
    if (migration) {
      const message = `The box is migrating its records after an update, and is ${Math.floor(migration.progress * 100)}% done.`;
      const advice = migration.failed
        ? 'It is held up, and the owner should check its space and its log.'
        : 'Try again later.';
      throw new NasError('storage_unavailable', `${message} ${advice}`, { problem: 'box_migrating', migration });
    }
    if (this.host.system?.suspension()) {
      const message = 'The box has lost contact with its disks. Nothing that was saved is lost.';
      const advice = 'The owner should check their cables and power. Try again later.';
      throw new NasError('storage_unavailable', `${message} ${advice}`, { problem: 'pool_suspended' });
    }
    if (this.host.system?.status().pool === 'locked')
      throw new NasError('storage_unavailable', 'The box is locked. The owner must unlock it in the control room.', {
        problem: 'box_locked',
      });
    throw new NasError('storage_unavailable', "The box's pool is missing or not made yet. The owner must see to it.", {
      problem: 'pool_missing',
    });
  }

  get system(): System {
    const { system } = this.host;
    if (system) return { ...system, keeper: system.keeper.for(this.guesser()) };
    throw new NasError(
      'invalid_request',
      'This needs a box on ZFS. This one uses the embedded engine, and its token file.',
      { problem: 'needs_appliance' },
    );
  }

  get caller(): Caller {
    return (this.#caller ??= this.#authenticate());
  }

  /** The caller's, unless it has ended, or the caller is a lease or holds the token file. */
  get signIn(): Session | undefined {
    return this.host.sessions.find(this.caller.token);
  }

  /** How the caller can reach the box. */
  get hostname(): string {
    return this.browser?.hostname ?? `${this.host.status().name}.local`;
  }

  accountOf(name: string): PersonAccount {
    return accountOf(this.host, () => this.box, name);
  }

  /** Against whom a wrong guess counts: the sign-in that makes it, a browser that has signed in as `name`, or an address. */
  guesser(name = OWNER): Guesser {
    const { known, browser, host } = this;
    const isSignedIn = known?.kind === 'operator' && known.id === name;
    const proof = isSignedIn ? known.token : host.sessions.knows(browser?.mark, name) && browser?.mark;
    return proof ? { id: sha256(`guesser ${proof}`), isKnown: true } : strangerAt(this.origin?.address ?? '');
  }

  /** Agents run on the owner's computer too, so a token from `nas login` alone cannot approve, destroy or lower a guard. */
  async confirmPerson(password: string | undefined): Promise<void> {
    if (this.caller.kind === 'operator' && this.caller.via === 'login') await this.requirePassword(password);
  }

  /** On the embedded engine, whoever has the token file has the data folder too, and is not asked. */
  async requirePassword(password: string | undefined): Promise<void> {
    const { caller, host } = this;
    const account = this.accountOf(OWNER);
    if (!host.system && ((caller.kind === 'operator' && caller.via === 'token') || !account.claimed)) return;
    if (password === undefined) {
      throw new NasError('forbidden', 'This needs the owner\'s password, as "password".', {
        problem: 'password_needed',
        password_required: true,
      });
    }
    await account.check(password, this.guesser());
  }

  /** The caller, if its token has been accepted. */
  get known(): Caller | undefined {
    return this.#caller;
  }

  /** The caller's lease or, for the operator, the owner lease of the tree. */
  get lease(): Lease {
    const { caller, box, tree } = this;
    if (caller.kind === 'operator')
      return box.leases.owner(box.mainline.tree(tree ?? DEFAULTS.tree).id, caller.principal);
    if (tree === undefined || tree === caller.lease.tree) return caller.lease;
    throw new NasError('not_found', `This lease has no tree named ${tree}. Leave "tree" out.`, {
      problem: 'no_such_tree',
      name: tree,
    });
  }

  /** For a gateway that has proved by its own means, a signature or a key, that the caller holds this lease. */
  actAs(lease: Lease): void {
    this.#caller = this.box.authentication.holderOf(lease);
    this.keepsBase = true;
  }

  /** Undefined for a stranger. `bytes` is what the request's body will take in memory. */
  joinLine(bytes = 0): Ticket | undefined {
    const { known } = this;
    const lines = this.host.box()?.lines;
    return (this.#ticket = known && lines && new Ticket(lines, known, bytes));
  }

  /** After a wait, in which the lease may have been revoked or narrowed. */
  authenticateAgain(): void {
    if (this.#token === undefined) this.actAs(this.lease);
    else this.#caller = this.#authenticate();
  }

  /** Runs `work` in the turn that the request has, or else waits for one. */
  async inTurn<Result>(work: () => Promise<Result>): Promise<Result> {
    const had = this.#ticket?.isOver ? undefined : this.#ticket?.hold();
    using ticket = had ?? this.joinLine();
    if (!had) await ticket?.waiting?.then(() => this.authenticateAgain());
    return await (ticket ? ticket.run(work) : work());
  }

  /** Checks the token, and counts the request. */
  admit(): void {
    const { caller } = this;
    if (caller.kind === 'lease') this.box.authentication.admit(caller.lease, this.mounted);
  }

  async reader(name: string | undefined): Promise<Reader> {
    return this.box.views.reader(this.lease, await this.#follow(await this.#open(name), 'read'));
  }

  /** Says how to get at a file that main has, where the error is that the caller's branch lacks it. */
  explained(error: NasError): NasError {
    const { code, details } = error;
    const box = this.host.box();
    if (code !== 'not_found' || typeof details.path !== 'string' || !this.#opened || !box) return error;
    const path = details.path as TreePath;
    const inMain = box.views.reader(this.lease, undefined).stat(path);
    const branch = box.branches.get(this.#opened.id);
    const { base } = box.workspace.state(branch);
    const isOwnDoing = base?.get(keyOf(path)) ?? box.unmerged.at(branch, keyOf(path));
    if (!inMain || isOwnDoing) return error;
    return new NasError(code, `${path} is in main, but is newer than this branch. ${TO_SEE_MAIN}`, details);
  }

  async writer(name: string | undefined): Promise<Writer> {
    return this.box.views.writer(this.lease, await this.#follow(await this.#open(name), 'write'));
  }

  /** A branch that the caller may look at, with all that its mounts have written. */
  async branch(name: string | undefined): Promise<Branch> {
    const branch = await this.#open(name);
    if (!branch)
      throw invalid('branch', 'this needs a branch, and main is not one. Name a branch, or create one.', {
        problem: 'needs_working_copy',
      });
    await this.box.mounts.settle(branch.id);
    return this.box.branches.get(branch.id);
  }

  /** Runs `work` in the queue of a branch that the caller may change. */
  async changing<Result>(
    name: string | undefined,
    work: (branch: Branch) => Promise<Result> | Result,
  ): Promise<Result> {
    const { trust, branches } = this.box;
    const { id } = trust.authorizeBranchWrite(this.lease, await this.#open(name));
    await this.box.mounts.settle(id);
    return branches.queue(id, (branch) => {
      trust.reconfirm(this.lease);
      return work(branches.requireActive(branch));
    });
  }

  #authenticate(): Caller {
    const token = this.#token;
    const person = this.host.sessions.callerOf(token, this.browser, this.origin, this.route);
    if (person) return person;
    // The operator's token is in the ledger too.
    if (!this.host.box() && !needsLedger(token) && !(token && this.host.status().migration)) throw unknownToken();
    return this.box.authentication.callerOf(token, this.mounted);
  }

  async #follow(opened: Branch | undefined, purpose: 'read' | 'write'): Promise<Branch | undefined> {
    if (!opened || this.keepsBase || this.mounted?.id) return opened;
    const { runs, mounts } = this.box;
    const isPinned = (): boolean => purpose === 'write' || mounts.isMounted(opened.id);
    const { branch, isBehind } = await runs.follow(this.lease, opened, isPinned);
    if (isBehind) this.notices.push(`A person has changed main in ways that this branch does not show. ${TO_SEE_MAIN}`);
    return branch;
  }

  async #open(name: string | undefined): Promise<Branch | undefined> {
    return (this.#opened = await this.box.runs.open(this.lease, name, (notice) => this.notices.push(notice)));
  }
}
