/** Samba, Ganesha or wsdd2, with whatever keeps it running. It reads its settings from the share host's folder. */
export interface Daemon {
  /** Says whether it had to start it. */
  start(): Promise<boolean>;
  isRunning(): Promise<boolean>;
  stop(): Promise<void>;
}

export interface ReloadingDaemon extends Daemon {
  /** Has it read its settings again, if it runs. */
  reload(): Promise<void>;
}
