import { Cancelled } from '#lib/dialogs.svelte.ts';
import { answerOf } from '#lib/files/dialog.ts';
import { uploadIntent } from '#lib/intents.ts';
import { Trouble } from '#lib/problems.ts';
import { mayPass, whenWorthTrying } from './connection.ts';
import { Courier, isLarge, loadsOf, type Progress } from './courier.ts';
import { skip, tallyOf, type Item } from './items.ts';
import Replace from './Replace.svelte';
import { tray } from './tray.svelte.ts';

type Phase = 'checking' | 'queued' | 'sending' | 'waiting' | 'failed' | 'cancelling' | 'cancelled' | 'done';

export interface Choice {
  take: 'replace' | 'keep_both' | 'skip';
  forAll: boolean;
}

/** Ends when the uploads that are sending, or queued to, have had their turns. */
let line: Promise<unknown> = Promise.resolve();

/** One pick or drop. It is checked at once, so that its questions come while the person is there, and then waits its turn. */
export class Upload {
  readonly folder: string;
  /** A backup of photos, which asks nothing and replaces nothing. */
  readonly isBackup: boolean;
  phase = $state<Phase>('checking');
  tally = $state.raw(tallyOf([]));
  flight = $state.raw<Parameters<Progress>[0]>();
  compared = $state<{ done: number; total: number }>();
  error = $state.raw<unknown>();
  /** False after a cancel when the box could not say which files had arrived. */
  isCounted = $state(true);
  readonly #abort = new AbortController();
  readonly #courier: Courier;
  #items: Item[] = [];
  /** Since the upload last got further. */
  #failures = 0;
  #furthest = 0;
  #wake: (() => void) | undefined;

  constructor(folder: string, isBackup: boolean) {
    this.folder = folder;
    this.isBackup = isBackup;
    this.#courier = new Courier({
      anywhere: isBackup,
      intent: (count) => uploadIntent(count, isBackup),
      signal: this.#abort.signal,
    });
  }

  get hasEnded(): boolean {
    return this.phase === 'done' || this.phase === 'cancelled';
  }

  get sentBytes(): number {
    return this.tally.sentBytes + (this.flight?.bytes ?? 0);
  }

  async run(find: (signal: AbortSignal) => Promise<Item[]> | Item[]): Promise<void> {
    let outcome: Phase = 'done';
    try {
      this.#items = await find(this.#abort.signal);
      if (this.isBackup) for (const item of this.#items) item.keep_both = true;
      while (!(await this.#attempt())) await this.#pause();
    } catch (error) {
      if (!(error instanceof Cancelled)) throw error;
      outcome = 'cancelled';
      this.isCounted = await this.#courier.settle().then(
        () => !this.#having('ready', 'unchecked', 'needs_hash').some(({ mayHaveArrived }) => mayHaveArrived),
        () => false,
      );
    }
    this.#show(outcome);
    if (this.tally.skipped.length) tray.isOpen = true;
    await this.#courier.close(this.#items);
  }

  retry(): void {
    this.#wake?.();
  }

  cancel(): void {
    if (!this.hasEnded) this.phase = 'cancelling';
    this.#abort.abort(new Cancelled());
  }

  /** Says whether every item has ended. */
  async #attempt(): Promise<boolean> {
    try {
      this.#abort.signal.throwIfAborted();
      await this.#courier.settle();
      for (const item of this.#having('ready', 'taken')) item.status = 'unchecked';
      while (this.#having('unchecked', 'needs_hash', 'taken', 'ready').length) {
        await this.#survey();
        await this.#requireRoom();
        await this.#inTurn(() => this.#send());
      }
      this.error = undefined;
      return true;
    } catch (error) {
      if (error instanceof Cancelled) throw error;
      this.error = error;
      return false;
    }
  }

  /** Until each item is ready or has ended. */
  async #survey(): Promise<void> {
    while (this.#having('unchecked', 'needs_hash', 'taken').length) {
      await this.#courier.check(this.#having('unchecked'));
      this.error = undefined;
      this.#show('checking');
      const doubtful = this.#having('needs_hash');
      if (doubtful.length === 0) await this.#askAbout(this.#having('taken'));
      else await this.#compare(doubtful);
    }
  }

  async #compare(items: Item[]): Promise<void> {
    this.compared = { done: 0, total: items.length };
    const { compared } = this;
    await this.#courier.hash(items, () => compared.done++).finally(() => (this.compared = undefined));
  }

  async #askAbout(taken: Item[]): Promise<void> {
    let choice: Choice | undefined;
    for (const [at, item] of taken.entries()) {
      this.#abort.signal.throwIfAborted();
      if (!choice?.forAll) choice = await answerOf(Replace, { item, others: taken.length - at - 1 });
      item.status = 'unchecked';
      if (choice.take === 'skip') skip(item, 'declined');
      else if (choice.take === 'replace') item.replaces = item.existing?.sha256;
      else item.keep_both = true;
    }
  }

  /** What earlier uploads have yet to send counts as used. */
  async #requireRoom(): Promise<void> {
    const toSend = ({ tally }: Upload): number => tally.bytes - tally.sentBytes;
    const ahead = tray.uploads.filter(({ phase }) => phase === 'queued' || phase === 'sending');
    const promised = ahead.reduce((sum, each) => sum + (each === this ? 0 : toSend(each)), 0);
    const free_bytes = Math.max(0, this.#courier.freeBytes - promised);
    this.#show('checking');
    if (toSend(this) <= free_bytes) return;
    for (const item of this.#having('ready').filter(isLarge)) await this.#courier.findPieces(item);
    this.#show('checking');
    if (toSend(this) > free_bytes)
      throw new Trouble({ problem: 'upload_box_full', needed_bytes: toSend(this), free_bytes });
  }

  async #inTurn(work: () => Promise<void>): Promise<void> {
    if (this.#having('ready').length === 0) return;
    const [earlier, turn] = [line, Promise.withResolvers<void>()];
    line = Promise.all([earlier, turn.promise]);
    this.#show('queued');
    try {
      await this.#unlessCancelled(earlier);
      await work();
    } finally {
      turn.resolve();
    }
  }

  async #send(): Promise<void> {
    const progress: Progress = (flight) => {
      // A piece has arrived, or some from an earlier try were found.
      if (flight.item.pieces && flight.bytes === 0) this.#show('sending');
      if (this.tally.sentBytes > this.#furthest) [this.#furthest, this.#failures] = [this.tally.sentBytes, 0];
      this.flight = flight;
    };
    for (const load of loadsOf(this.#having('ready'))) {
      this.#show('sending');
      await this.#courier.send(load, progress);
    }
  }

  /** After a failure that will not pass by itself, only the person ends the pause. */
  async #pause(): Promise<void> {
    const isPassing = mayPass(this.error);
    const over = new AbortController();
    const woken = new Promise<void>((resolve) => (this.#wake = resolve));
    if (isPassing) whenWorthTrying(++this.#failures, over.signal, () => this.retry());
    else await this.#courier.settle().catch(() => undefined);
    this.#show(isPassing ? 'waiting' : 'failed');
    if (!isPassing) tray.isOpen = true;
    await this.#unlessCancelled(woken).finally(() => over.abort());
  }

  async #unlessCancelled(work: Promise<unknown>): Promise<void> {
    const { signal } = this.#abort;
    signal.throwIfAborted();
    await Promise.race([work, new Promise((resolve) => signal.addEventListener('abort', resolve))]);
    signal.throwIfAborted();
  }

  #having(...statuses: Item['status'][]): Item[] {
    return this.#items.filter(({ status }) => statuses.includes(status));
  }

  #show(phase: Phase): void {
    this.tally = tallyOf(this.#items);
    this.flight = undefined;
    if (this.phase !== 'cancelling' || phase === 'cancelled' || phase === 'done') this.phase = phase;
  }
}
