/** Wires the alerts' channels and the UPS to their verbs, and tends them. None of it touches the pool. */
import { repeat } from '../../plumbing/repeat.ts';
import type { Account } from '../../protocol/account.ts';
import type { ALERT_VERBS, Handlers } from '../../protocol/verbs.ts';
import { Nut } from '../ups/nut.ts';
import { Ups } from '../ups/ups.ts';
import { Alerting, type Parts } from './alerting.ts';

export type WatchVerb = keyof typeof ALERT_VERBS;

export interface Watch {
  handlers: Pick<Handlers, WatchVerb>;
  start(): AsyncDisposable;
}

export function openWatch({ owner, ...parts }: Parts & { owner: Account }, nut = new Nut(parts.state)): Watch {
  const alerting = new Alerting(parts);
  const ups = new Ups(parts.state, nut, parts.alerts);
  return {
    handlers: {
      checkIn: (input) => alerting.checkIn(input),
      channels: () => alerting.describe(),
      setMail: ({ mail, password }, from) => owner.check(password, from).then(() => alerting.setMail(mail)),
      testMail: () => alerting.testMail(),
      setPing: ({ url, password }, from) => owner.check(password, from).then(() => alerting.setPing(url)),
      ups: () => ups.describe(),
      setUps: ({ choice, password }, from) => owner.check(password, from).then(() => ups.choose(choice)),
      forgetUps: ({ password }, from) => owner.check(password, from).then(() => ups.forget()),
    },
    start() {
      const loops = new AsyncDisposableStack();
      Promise.try(() => ups.tellOfShutdown()).catch((error: Error) => console.error(error.message));
      loops.use(repeat(5000, () => alerting.deliver()));
      loops.use(repeat(10_000, () => alerting.watch()));
      loops.use(repeat(10_000, () => ups.tend()));
      return loops;
    },
  };
}
