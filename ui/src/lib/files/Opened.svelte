<!-- The viewer over a folder. It is a step in the history, at the file's own address, so Back closes it. -->
<script lang="ts" module>
  import { goto } from '$app/navigation';
  import { filesUrl } from '#lib/format.ts';

  export function view(path: string, index: number, place: string, replace = false): Promise<void> {
    return goto(filesUrl(path, place), { shallow: true, replace, state: { file: { path, index } } });
  }
</script>

<script lang="ts">
  import type { Source } from '#lib/api.ts';
  import { attempt } from '#lib/dialogs.svelte.ts';
  import type { Head, Listing } from './listing.svelte.ts';

  interface Props {
    file: { path: string; index: number };
    listing: Listing;
    head: Head;
    place: string;
    source: Source;
    onstep: (index: number) => void;
  }

  const { file, listing, head, place, source, onstep }: Props = $props();
  // Saving it, or an upload, may have moved it in the order.
  const index = $derived(listing.placeOf(file.path) ?? file.index);
  let isClosing = false;

  $effect(() => () => (isClosing = true));

  function stepTo(next: number): void {
    void attempt(async () => {
      const entry = await listing.fetchAt(next);
      if (!entry || isClosing) return;
      await view(entry.path, next, place, true);
      onstep(next);
    });
  }

  function close(): void {
    if (!isClosing) history.back();
    isClosing = true;
  }
</script>

{#await import('#lib/previews/Viewer.svelte') then { default: Viewer }}
  <Viewer
    path={file.path}
    {source}
    onclose={close}
    onprevious={index > head.folders ? () => stepTo(index - 1) : undefined}
    onnext={index < head.count - 1 ? () => stepTo(index + 1) : undefined}
  />
{/await}
