import { goto } from '$app/navigation';
import { page } from '$app/state';

/** A value after the `?` in the page's address, or ''. Reading it follows the address. */
export function inAddress(name: string): string {
  return new URLSearchParams(page.url.hash.split('?')[1]).get(name) ?? '';
}

/** Changes those values, and leaves the focus and the scroll alone. An empty one is taken out. Only a `step` is undone by Back. */
export function putInAddress(values: Record<string, string>, { step = false } = {}): Promise<void> {
  const [route = '', query] = page.url.hash.split('?');
  const all = new URLSearchParams(query);
  for (const [name, value] of Object.entries(values))
    if (value) all.set(name, value);
    else all.delete(name);
  return goto(all.size ? `${route}?${all.toString()}` : route, { replace: !step, reset: false });
}
