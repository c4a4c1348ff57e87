/** SvelteKit decodes the fragment once too often as it starts, which would break a name or a query with `%`, `?`, `#` or `&` in it. */
export function init(): void {
  history.replaceState(
    history.state,
    '',
    location.href.replace(/#.*/s, (fragment) => fragment.replaceAll('%', '%25')),
  );
}
