import { call, client, hooks, type Reply } from './api.ts';

class Session {
  box = $state.raw<Reply<'session/show'>>();
  error = $state.raw<unknown>();
  /** Keeps set-up on screen past the point at which the box no longer needs it. */
  settingUp = $state(false);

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

  async open(request: { name?: string; password?: string; link_code?: string }): Promise<void> {
    this.#take(await call('session/open', request));
  }

  /** Loading the page afresh leaves nothing of this person's in memory. */
  async close(): Promise<void> {
    await call('operator/session/close');
    location.assign('/');
  }

  #take(box: Reply<'session/show'>): void {
    client.headers['x-nas-csrf'] = box.person?.csrf_token ?? '';
    if (JSON.stringify(box) !== JSON.stringify(this.box)) this.box = box;
    this.error = undefined;
  }
}

export const session = new Session();
hooks.signedOut = () => void session.refresh();
