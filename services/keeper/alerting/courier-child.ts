/** Takes one errand on its standard input, and prints the failure if there is one. */
import { json } from 'node:stream/consumers';
import type { Failure } from '../../protocol/verbs.ts';
import { failureOf, post, request } from '../../protocol/webhook.ts';
import type { Errand } from './courier.ts';

const NOBODY = 65_534;

function undelivered(error: unknown): Failure {
  const { cause, status } = failureOf(error);
  const problem = status ? { problem: 'trial_refused', status } : { problem: 'trial_unanswered' };
  return { message: cause, problem };
}

async function ping(url: string): Promise<Failure | undefined> {
  const start = (await (await request(url, {})).body?.getReader().read())?.value as Uint8Array | undefined;
  // Healthchecks answers 200 even then.
  const isUnknown = new TextDecoder().decode(start).startsWith('OK (not found)');
  return isUnknown ? { message: 'it has no such check', problem: { problem: 'ping_unknown' } } : undefined;
}

/** All that needs the box's files is done before the work that it gives. */
async function prepare(errand: Errand): Promise<() => Promise<Failure | undefined | void>> {
  if (errand.by === 'ping') return () => ping(errand.url).catch(undelivered);
  if (errand.by === 'endpoint') return () => post(errand.channel, errand.box, errand.posting).catch(undelivered);
  const [{ sendMail }, { compose }] = await Promise.all([import('./smtp.ts'), import('./wording.ts')]);
  const content = compose(errand);
  return () => sendMail(errand, content);
}

const work = await prepare((await json(process.stdin)) as Errand);
if (process.getuid?.() === 0) {
  process.setgroups?.([]);
  process.setgid?.(NOBODY);
  process.setuid?.(NOBODY);
}
const failure = await work();
process.stdout.write(failure ? JSON.stringify(failure) : '', () => process.exit());
