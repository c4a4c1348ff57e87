import { get } from 'svelte/store';
import { t } from 'svelte-i18n';
import { ApiError, Client, dataRoute, errorOf } from '../../../services/api/client.ts';
import type { OperationName, Reply, Request } from '../../../services/api/table.ts';
import { ask, type Question } from './dialogs.svelte.ts';

export { ApiError, type Reply, type Request };

export const TREE = 'home';

export const client = new Client('');
/** `changed` is called when an error shows that who is signed in, or the box's state, is not what the page thinks. */
export const hooks = { changed: (): void => undefined };
const NO_STORAGE: unknown[] = ['pool_suspended', 'pool_missing', 'box_locked'];

/** Where the box wants the password again, this asks for it, until it is right or the person gives up. */
export async function call<Name extends OperationName>(name: Name, request?: Request<Name>): Promise<Reply<Name>> {
  try {
    return await client.call(name, request);
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    const { code, details } = error.body;
    if (code === 'unauthenticated' || details.csrf || NO_STORAGE.includes(details.problem)) hooks.changed();
    if (!details.password_required) throw error;
  }
  const say = get(t);
  const password = await askOwnPassword({
    title: say('password.title'),
    text: say('password.again'),
    action: say('continue'),
  });
  return call(name, { ...request, password } as Request<Name>);
}

/** Gives the password once `work` has taken it, which by default only checks the owner's. A wrong one is told beside the field. */
export function askOwnPassword(question: Omit<Question, 'input'>): Promise<string> {
  const say = get(t);
  const { work = (password) => call('operator/session/check_password', { password }) } = question;
  return ask({ ...question, work, input: { label: say('password'), name: 'password', type: 'password' } });
}

export async function pages<Name extends OperationName>(name: Name, request?: Request<Name>): Promise<Reply<Name>[]> {
  const all: Reply<Name>[] = [];
  for await (const page of client.pages(name, request)) all.push(page);
  return all;
}

export function downloadUrl(path: string, source: Source): string {
  return dataRoute(TREE, path, { ...source });
}

/** Main, a branch, or a commit. */
export interface Source {
  branch: string;
  commit?: string;
}

export const MAIN: Source = { branch: 'main' };

/** `fetch` reports no progress for what it sends. */
export function put<Answer>(
  route: string,
  body: Blob,
  onProgress: (bytes: number) => void,
  signal?: AbortSignal,
): Promise<Answer> {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const request = new XMLHttpRequest();
    request.open('PUT', route);
    for (const [name, value] of Object.entries(client.headers)) request.setRequestHeader(name, value);
    request.upload.onprogress = ({ loaded }) => onProgress(loaded);
    request.onload = () => {
      const { status, responseText } = request;
      if (status === 200) resolve(JSON.parse(responseText) as Answer);
      else reject(errorOf(status, responseText));
    };
    request.onerror = () => reject(new TypeError('The upload was cut off.'));
    request.onabort = () => reject(signal?.reason as Error);
    signal?.addEventListener('abort', () => request.abort());
    request.send(body);
  });
}
