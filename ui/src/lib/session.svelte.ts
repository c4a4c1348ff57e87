import { call, client, hooks, type Reply, type Request } from './api.ts';

/** The owner's recovery code, or an encrypted pool's key. */
interface Recovery {
  code: string;
  ofPool?: boolean;
}

const RECOVERY = 'recovery';

class Session {
  box = $state.raw<Reply<'session/show'>>();
  error = $state.raw<unknown>();
  /** Keeps set-up on screen past the point at which the box no longer needs it. */
  settingUp = $state(false);
  /** The box gives it once, so it is all that this tab shows, through any reload, until it is acknowledged. */
  recovery = $state.raw(JSON.parse(sessionStorage.getItem(RECOVERY) ?? 'null') as Recovery | null);
  /** Whose files and drafts this page may hold. */
  #lastPerson: string | undefined;

  get isOwner(): boolean {
    return this.box?.person?.is_owner ?? false;
  }

  async refresh(): Promise<void> {
    try {
      this.#take(await call('session/show'));
    } catch (error) {
      this.error = error;
    }
  }

  async open(request: Request<'session/open'>): Promise<void> {
    this.#take(await call('session/open', request));
  }

  /** Loading the page afresh leaves nothing of this person's in memory. */
  async close(): Promise<void> {
    await call('operator/session/close');
    location.assign('/');
  }

  /** It is kept at once, and shown when `first` has ended, however it ends. */
  async showRecovery(recovery: Recovery, first?: () => Promise<unknown>): Promise<void> {
    try {
      sessionStorage.setItem(RECOVERY, JSON.stringify(recovery));
      await first?.();
    } finally {
      this.recovery = recovery;
    }
  }

  acknowledgeRecovery(): void {
    sessionStorage.removeItem(RECOVERY);
    this.recovery = null;
  }

  #take(box: Reply<'session/show'>): void {
    const name = box.person?.name;
    // Somebody else has signed in where a sign-in had ended.
    if (name && this.#lastPerson && name !== this.#lastPerson) return location.assign('/');
    this.#lastPerson ??= name;
    client.headers['x-nas-csrf'] = box.person?.csrf_token ?? '';
    if (JSON.stringify(box) !== JSON.stringify(this.box)) this.box = box;
    this.error = undefined;
  }
}

export const session = new Session();
hooks.changed = () => void session.refresh();
